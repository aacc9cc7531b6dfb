package objects

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/fault"
)

// S3 names a bucket. Nothing is taken from the environment or a metadata service.
type S3 struct {
	Endpoint  string // such as https://s3.example.com; the bucket goes in the path
	Region    string // us-east-1 if empty
	Bucket    string // created if it is missing
	AccessKey string
	SecretKey string
}

// OnS3 keeps objects in a bucket. It does not connect until it is used.
func OnS3(config S3, o Options) (*Storage, error) {
	u, err := url.Parse(config.Endpoint)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" ||
		u.User != nil || strings.ContainsAny(config.Endpoint, "?#"):
		return nil, fault.New(fault.InvalidInput, "the S3 endpoint is not a plain http or https address").
			Then("give one like https://s3.example.com")
	case len(config.Bucket) < 3 || strings.Trim(config.Bucket, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "":
		return nil, fault.New(fault.InvalidInput, "%q is not the name of an S3 bucket", config.Bucket).
			Then("use three or more lower-case letters, digits, dots and dashes")
	case config.AccessKey == "" || config.SecretKey == "":
		return nil, fault.New(fault.InvalidInput, "S3 needs an access key and a secret key").
			Then("set both; the hub looks nowhere else for them")
	}
	config.Endpoint = strings.TrimRight(config.Endpoint, "/")
	config.Region = cmp.Or(config.Region, "us-east-1")
	return newStorage(&bucket{config, newClient()}, o), nil
}

type bucket struct {
	S3
	client *http.Client
}

func key(tenant, name string) string { return layout + "/" + tenant + "/" + name }

func (b *bucket) prepare(ctx context.Context, _ string) error {
	err := b.call(ctx, request{method: http.MethodHead})
	if !absent(err) {
		return err
	}
	create := request{method: http.MethodPut}
	if b.Region != "us-east-1" {
		body := "<CreateBucketConfiguration><LocationConstraint>" + b.Region +
			"</LocationConstraint></CreateBucketConfiguration>"
		create.body = io.NewSectionReader(strings.NewReader(body), 0, int64(len(body)))
		create.sum = sha256.Sum256([]byte(body))
	}
	// Another replica may be creating it too.
	if err := b.call(ctx, create); err != nil && b.call(ctx, request{method: http.MethodHead}) != nil {
		return err
	}
	return nil
}

// put goes through a file because S3 wants the length and the hash first. So an
// upload that fails never reaches the bucket.
func (b *bucket) put(ctx context.Context, tenant, name string, content io.Reader) error {
	spool, err := os.CreateTemp("", "drawbridge-upload-")
	if err != nil {
		return fault.New(fault.Unavailable, "no temporary file for an upload: %s", err.Error()).
			Then("set TMPDIR to a folder that the hub may write to")
	}
	// Without a name it cannot outlive a crash. Windows removes only closed files.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(spool, hash), content)
	if err != nil {
		return err
	}
	upload := request{method: http.MethodPut, key: key(tenant, name)}
	if size > 0 {
		upload.body = io.NewSectionReader(spool, 0, size)
		upload.sum = [sha256.Size]byte(hash.Sum(nil))
	}
	return b.call(ctx, upload)
}

func (b *bucket) open(ctx context.Context, tenant, name string) (io.ReadSeekCloser, error) {
	resp, err := b.send(ctx, request{method: http.MethodHead, key: key(tenant, name)})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return &remote{size: resp.ContentLength, from: func(offset int64) (io.ReadCloser, error) {
		resp, err := b.send(ctx, request{method: http.MethodGet, key: key(tenant, name), offset: offset})
		if err != nil {
			return nil, err
		}
		return resp.Body, nil
	}}, nil
}

func (b *bucket) remove(ctx context.Context, tenant, name string) error {
	if err := b.call(ctx, request{method: http.MethodDelete, key: key(tenant, name)}); !absent(err) {
		return err
	}
	return nil
}

func (b *bucket) removeAll(ctx context.Context, tenant string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	err := b.each(ctx, tenant, func(name string, _ int64) error {
		group.Go(func() error { return b.remove(ctx, tenant, name) })
		return nil
	})
	return cmp.Or(group.Wait(), err)
}

type listing struct {
	Contents []struct {
		Key  string `xml:"Key"`
		Size int64  `xml:"Size"`
	} `xml:"Contents"`
	Next string `xml:"NextContinuationToken"`
}

func (b *bucket) each(ctx context.Context, tenant string, visit func(string, int64) error) error {
	prefix := key(tenant, "")
	query := url.Values{"list-type": {"2"}, "prefix": {prefix}}
	for {
		resp, err := b.send(ctx, request{method: http.MethodGet, query: query})
		if absent(err) {
			return nil
		} else if err != nil {
			return err
		}
		var page listing
		err = xml.NewDecoder(resp.Body).Decode(&page)
		_ = resp.Body.Close()
		if err != nil {
			return fmt.Errorf("list the S3 bucket %s: %w", b.Bucket, err)
		}
		for _, object := range page.Contents {
			if name, ok := strings.CutPrefix(object.Key, prefix); ok && name != "" {
				if err := visit(name, object.Size); err != nil {
					return err
				}
			}
		}
		if page.Next == "" {
			return nil
		}
		query.Set("continuation-token", page.Next)
	}
}

func (b *bucket) ping(ctx context.Context) error {
	// A bucket that is missing is made for the first tenant.
	if err := b.call(ctx, request{method: http.MethodHead}); !absent(err) {
		return err
	}
	return nil
}

func (b *bucket) close() { b.client.CloseIdleConnections() }
