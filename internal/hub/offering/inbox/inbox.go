// Package inbox is the offering of that name: one mail address for each tenant. Mail comes in by
// SMTP, and goes out through the operator's relay. Without one, it is only kept.
package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/sys/loopback"
	"drawbridge/internal/text/human"
)

// Name is the offering's.
const Name = "inbox"

// The limits.
const (
	Capacity      = 128 << 20
	MaxMessage    = 10 << 20
	MaxRecipients = 10
	Retention     = 30 * 24 * time.Hour
	MaxPage       = 100
	// TenantCap and HubCap are how many recipients the relay gets in a day, by default.
	TenantCap = 100
	HubCap    = 1000
)

// Options are the operator's.
type Options struct {
	Domain   string       // of the tenants' addresses
	Listener net.Listener // for SMTP, or nil
	// Relay is an smtp or smtps URL, with any user and password, or nil.
	Relay             *url.URL
	TenantCap, HubCap int
	// Trusting lets a tenant without an owner use the relay and webhooks.
	Trusting bool
	// Local lets webhooks go to this machine's loopback.
	Local bool
	Log   *slog.Logger
}

// An Offering keeps each tenant's messages, and its webhooks that are due, on a shelf.
type Offering struct {
	*shelf.Shelves
	options Options
	db      *store.Store
	due     chan struct{} // wakes the outbox
}

// New returns the offering.
func New(db *store.Store, o Options) *Offering {
	o.Domain = strings.ToLower(cmp.Or(o.Domain, "inbox.localhost"))
	return &Offering{shelf.New(db, Name, Capacity), o, db, make(chan struct{}, 1)}
}

// Terms implements [offering.Offering]. A full inbox refuses mail, so strangers cannot pause its tenant.
func (*Offering) Terms() offering.Terms {
	return offering.Terms{Branch: offering.Blank, Caps: offering.Caps{StoredBytes: Capacity}}
}

func (o *Offering) addressOf(res offering.Resource) string {
	return res.Family() + "@" + o.options.Domain
}

// reachesOut reports whether a resource's mail and webhooks may leave the hub.
func (o *Offering) reachesOut(res offering.Resource) bool {
	return res.Parent == "" && (!res.Ephemeral || o.options.Trusting)
}

type config struct {
	Webhook string `json:"webhook_url"`
}

// Configure implements [offering.Configurable]. An empty webhook_url ends the webhooks.
func (o *Offering) Configure(res offering.Resource, asked json.RawMessage) (offering.Setup, error) {
	c := offering.ConfigOf[config](res)
	if err := offering.Decode(o, asked, &c, "webhook_url"); err != nil {
		return offering.Setup{}, err
	}
	if err := o.checkWebhook(res, c.Webhook); err != nil {
		return offering.Setup{}, err
	}
	text, _ := json.Marshal(c) // it is plain data
	setup := offering.Setup{
		Config: string(text), Address: o.addressOf(res), RetentionDays: int(Retention.Hours() / 24),
		MaxMessageBytes: MaxMessage, MaxRecipients: MaxRecipients, StorageLimit: Capacity,
	}
	setup.Message = o.whyCaptured(res)
	return setup, nil
}

func (o *Offering) checkWebhook(res offering.Resource, address string) error {
	u, err := url.Parse(address)
	switch {
	case address == "":
	case err != nil || len(address) > 2048 || u.User != nil || !loopback.OrHTTPS(u):
		return offering.Invalid("webhook_url must be an https URL of at most 2048 bytes, with no user")
	case loopback.Host(u.Hostname()) && !o.options.Local:
		return offering.Invalid("webhook_url must be at a public address")
	case !o.reachesOut(res):
		return offering.Refuse(http.StatusForbidden, "claim_required",
			"on this hub only a tenant that has an owner can have a webhook; claim the tenant first")
	}
	return nil
}

// whyCaptured is "" if the resource's mail is really sent.
func (o *Offering) whyCaptured(res offering.Resource) string {
	const captured = "mail is captured, and not sent, since "
	switch {
	case res.Parent != "":
		return captured + "this is a branch"
	case o.options.Relay == nil:
		return captured + "this hub has no relay; `drawbridge tenant open inbox` shows it"
	case !o.reachesOut(res):
		return captured + "the tenant has no owner; claim it"
	}
	return ""
}

// Work implements [offering.Working].
func (o *Offering) Work(ctx context.Context, find offering.Finder) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	if o.options.Listener != nil {
		tasks.Go(func() { o.serveSMTP(ctx, find) })
	}
	offering.Repeat(ctx, time.Second, o.due, func() { o.deliverDue(ctx, find) })
}

// Browse implements [offering.Browsable].
func (o *Offering) Browse(ctx context.Context, res offering.Resource, _ string) (offering.Listing, error) {
	l := offering.Listing{Columns: []string{"when", "status", "from", "to", "subject"}}
	messages, err := shelf.List[summary](o.Of(ctx, res),
		shelf.Range{Prefix: summaryPrefix, Backward: true, Limit: offering.MaxListed + 1})
	for _, m := range messages {
		// The text is not cut to a cell's length, since a link in it is what the owner has come for.
		if l.Add(offering.When(m.At), m.Status, m.From, strings.Join(m.To, ", "), m.Subject) {
			l.Texts = append(l.Texts, m.Preview)
		}
	}
	return l, err
}

// Manual implements [offering.Offering].
func (o *Offering) Manual(hubURL string) string {
	receiving := "This hub takes no mail from outside, until its operator sets DRAWBRIDGE_HUB_INBOX_LISTEN."
	if o.options.Listener != nil {
		receiving = "This hub takes mail by SMTP at " + o.options.Listener.Addr().String() +
			", and passes none of it on."
	}
	sending := "It has no relay, so what you send is captured: `drawbridge tenant open inbox` shows it."
	if o.options.Relay != nil {
		sending = "It sends through its operator's relay."
	}
	return fmt.Sprintf(`# inbox

One mail address for your app, TENANT_ID@%[2]s, which sends and receives.

%[3]s %[4]s

## Send and read

~~~sh
curl -sS "%[1]s/send?key=$APPLICATION_KEY" -d '{"to":"ada@example.com","subject":"Hello","text":"It works."}'
curl -sS "%[1]s/messages?limit=20&key=$APPLICATION_KEY"
~~~

| Route | Does |
|---|---|
| GET / | Gives the address, and the webhook's secret |
| POST /send | Sends to one address or a list, with a subject, and text or html. The status is sent or captured |
| GET /messages | Lists the latest first. For earlier ones, give the last one's id as before |
| GET /messages/ID | Gives the text, the html, and any attachments in base64 |
| POST /messages/ID/reply | Answers the sender, with text or html |
| DELETE /messages/ID | Deletes it |

Mail to your own address arrives at once, with or without a relay. Nobody checks who a sender claims to be.

## Webhooks

Provision it with a webhook_url, and each message that arrives is posted there as
{"type":"message.received","timestamp","data"}. It is signed as Standard Webhooks are, so their libraries verify it.
The secret changes with the tenant's keys. A post that gets no 2xx is tried %[5]d times in about a day, through restarts
too, with the same webhook-id. The URL must be at a public address, or on the embedded hub at localhost.

## Limits

A message has up to %[6]s and %[7]d recipients. It is kept for %.0[8]f days, and an inbox holds %[9]s. In a day, the
relay takes %[10]d recipients from a tenant, and %[11]d from the whole hub.

A branch has an empty inbox, which is never promoted. It captures all that it sends, and posts no webhooks.
Replicas share inboxes.
`, hubURL+"/edge/"+Name, o.options.Domain, receiving, sending, len(retries), human.Size(MaxMessage), MaxRecipients,
		Retention.Hours()/24, human.Size(Capacity), o.options.TenantCap, o.options.HubCap)
}
