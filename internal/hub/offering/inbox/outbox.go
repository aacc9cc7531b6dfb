package inbox

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/text/plainjson"
)

// A delivery is a webhook that its receiver has not taken yet.
type delivery struct {
	Message  summary   `json:"message"`
	Attempts int       `json:"attempts"`
	Next     time.Time `json:"next"`
}

// maxAttempts is how often a webhook is posted before it is given up.
const maxAttempts = 8

// retries has the pause after each attempt. Each is longer than an attempt can take.
var retries = [maxAttempts]time.Duration{
	6 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 8 * time.Hour, 14 * time.Hour,
	time.Minute,
}

// postsARound keeps one tenant's slow receiver from holding up the others for long.
const postsARound = 20

func (o *Offering) deliverDue(ctx context.Context, find offering.Finder) {
	tenants, err := o.TenantsWith(ctx, outboxPrefix)
	var group errgroup.Group
	group.SetLimit(8)
	for _, tenant := range tenants {
		group.Go(func() error {
			res, err := find(ctx, tenant)
			if _, stopped := errors.AsType[*offering.Refusal](err); stopped {
				return nil // its webhooks wait
			} else if err != nil {
				return err
			}
			return o.deliver(ctx, res)
		})
	}
	if err := errors.Join(err, group.Wait()); err != nil && ctx.Err() == nil {
		o.options.Log.ErrorContext(ctx, "cannot work off the outbox", "error", err)
	}
}

func (o *Offering) deliver(ctx context.Context, res offering.Resource) error {
	waiting, err := shelf.List[delivery](o.Of(ctx, res), shelf.Range{Prefix: outboxPrefix, Limit: 1000})
	waiting = slices.DeleteFunc(waiting, func(d delivery) bool { return time.Now().Before(d.Next) })
	if err != nil {
		return err
	}
	for _, d := range waiting[:min(len(waiting), postsARound)] {
		key := outboxPrefix + d.Message.ID
		if err := o.claim(ctx, res, key); errors.Is(err, shelf.ErrMissing) {
			continue
		} else if err != nil {
			return err
		}
		failure := o.post(ctx, res, d.Message)
		if failure == nil || d.Attempts+1 >= maxAttempts {
			err = o.Change(ctx, res, func(w *shelf.Writer) error { return w.Delete(key) })
		}
		if failure != nil {
			o.options.Log.InfoContext(ctx, "a webhook failed",
				"tenant", res.Tenant, "attempt", d.Attempts+1, "error", failure)
		}
		if failure != nil || err != nil {
			return err
		}
	}
	return nil
}

// claim sets the next attempt before this one is made. So no other replica makes it
// too, and a kill loses nothing. It gives [shelf.ErrMissing] if another was first.
func (o *Offering) claim(ctx context.Context, res offering.Resource, key string) error {
	return o.Change(ctx, res, func(w *shelf.Writer) error {
		var d delivery
		if err := w.Load(key, &d); err != nil {
			return err
		} else if time.Now().Before(d.Next) {
			return shelf.ErrMissing
		}
		d.Next = time.Now().Add(retries[min(d.Attempts, maxAttempts-1)])
		d.Attempts++
		return w.Save(key, d, Retention)
	})
}

const secretPurpose = "webhook"

func webhookSecret(res offering.Resource) string {
	return "whsec_" + base64.StdEncoding.EncodeToString(res.Derive(secretPurpose))
}

// post signs as the Standard Webhooks specification says.
func (o *Offering) post(ctx context.Context, res offering.Resource, s summary) error {
	address := offering.ConfigOf[config](res).Webhook
	if address == "" {
		return nil // it is no longer wanted
	}
	body, err := plainjson.Compact(map[string]any{"type": "message.received", "timestamp": s.At, "data": s})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, res.Derive(secretPurpose))
	fmt.Fprintf(mac, "%s.%s.%s", s.ID, now, body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Webhook-Id", s.ID)
	req.Header.Set("Webhook-Timestamp", now)
	req.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	resp, err := web.PublicClient(o.options.Local).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a secret
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered with status %d", resp.StatusCode)
	}
	return nil
}
