package objects

import (
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"drawbridge/internal/fault"
)

func newClient() *http.Client {
	return &http.Client{
		// Signed requests go to the configured endpoint and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       time.Hour,
		Transport: &http.Transport{
			DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout:   10 * time.Second,
			ResponseHeaderTimeout: time.Minute,
			IdleConnTimeout:       15 * time.Second,
			MaxIdleConnsPerHost:   16,
			DisableCompression:    true,
		},
	}
}

type request struct {
	method string
	key    string // empty for the bucket itself
	query  url.Values
	offset int64
	body   *io.SectionReader
	sum    [sha256.Size]byte // of body, if there is one
}

// call is send for a request whose answer has no content.
func (b *bucket) call(ctx context.Context, r request) error {
	resp, err := b.send(ctx, r)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// send returns a successful response. Every request here is safe to repeat, and
// S3 services expect their clients to do so.
func (b *bucket) send(ctx context.Context, r request) (*http.Response, error) {
	resp, err := b.attempt(ctx, r)
	for pause := 100 * time.Millisecond; pause < time.Second && (err != nil || isPassing(resp)); pause *= 4 {
		wait := pause
		if err == nil {
			_ = resp.Body.Close()
			seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After")) // most answers have none
			wait = max(pause, time.Duration(min(seconds, maxRetryAfter))*time.Second)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
		resp, err = b.attempt(ctx, r)
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "S3 does not answer: %w", err).Then("check its endpoint")
	}
	if resp.StatusCode/100 == 2 && (r.offset == 0 || resp.StatusCode == http.StatusPartialContent) {
		return resp, nil
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("S3 %s/%s: %w", b.Bucket, r.key, fs.ErrNotExist)
	}
	var detail struct {
		Code string `xml:"Code"`
	}
	if xml.NewDecoder(io.LimitReader(resp.Body, 1<<16)).Decode(&detail) == nil {
		resp.Status += " (" + detail.Code + ")"
	}
	return nil, fault.New(fault.Unavailable, "S3 answered %s to %s in the bucket %s", resp.Status, r.method, b.Bucket).
		Then("check the endpoint, the region and the keys")
}

// maxRetryAfter is the longest wait that a service can ask for, in seconds.
const maxRetryAfter = 5

func isPassing(resp *http.Response) bool {
	return resp.StatusCode >= 500 || resp.StatusCode == http.StatusTooManyRequests
}

func (b *bucket) attempt(ctx context.Context, r request) (*http.Response, error) {
	address := b.Endpoint + "/" + b.Bucket
	if r.key != "" {
		address += "/" + r.key
	}
	req, err := http.NewRequestWithContext(ctx, r.method, address, nil)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	if r.body == nil {
		r.sum = sha256.Sum256(nil)
	} else {
		req.Body = io.NopCloser(io.NewSectionReader(r.body, 0, r.body.Size()))
		req.ContentLength = r.body.Size()
	}
	if r.offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
	}
	signer := sigv4.New(func(o *v4.SignerOptions) { o.DisableDoublePathEscape, o.AddPayloadHashHeader = true, true })
	err = signer.SignRequest(&sigv4.SignRequestInput{
		Request: req, PayloadHash: r.sum[:], Service: "s3", Region: b.Region,
		Credentials: credentials.Credentials{AccessKeyID: b.AccessKey, SecretAccessKey: b.SecretKey},
	})
	if err != nil {
		return nil, err
	}
	return b.client.Do(req)
}

// A remote is an object that is fetched from wherever it is first read.
type remote struct {
	from         func(offset int64) (io.ReadCloser, error)
	size, offset int64
	body         io.ReadCloser
}

func (r *remote) Read(p []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	if r.body == nil {
		body, err := r.from(r.offset)
		if err != nil {
			return 0, err
		}
		r.body = body
	}
	n, err := r.body.Read(p)
	r.offset += int64(n)
	return n, err
}

func (r *remote) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.size
	}
	r.offset = offset
	return offset, r.Close()
}

func (r *remote) Close() error {
	body := r.body
	if body == nil {
		return nil
	}
	r.body = nil
	return body.Close()
}
