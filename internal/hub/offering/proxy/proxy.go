// Package proxy holds the offerings that pass requests on to a provider's API, with the
// operator's key in the place of the tenant's. apis.go has a row for each.
package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/text/human"
)

// The limits.
const (
	MaxRequest = 25 << 20
	MaxReply   = 64 << 20 // of a JSON reply, or of one line of a stream
	MaxAtOnce  = 16       // requests of a tenant and its branches, on a replica
	MaxTime    = time.Hour

	maxRequests = 10_000 // of an ephemeral tenant
)

// A Provider is where requests go. A local server may need no key.
type Provider struct {
	URL *url.URL
	Key string
}

// An Offering serves one [API].
type Offering struct {
	offering.Leases
	api       API
	providers map[string]Provider
	ledger    *ledger
	transport *http.Transport
	routes    web.Routes
	log       *slog.Logger
}

// New returns the offering. The providers are by prefix, as [API.Makers] are.
func New(db *store.Store, api API, providers map[string]Provider, log *slog.Logger) *Offering {
	o := &Offering{api: api, providers: providers, ledger: newLedger(db, api), routes: web.Routes{}, log: log}
	o.transport = http.DefaultTransport.(*http.Transport).Clone()
	o.transport.MaxIdleConnsPerHost = MaxAtOnce
	o.transport.DisableCompression = true // which could hold a stream back
	for _, route := range api.routes {
		o.routes[route] = func(c *web.Call) (any, error) { return nil, o.pass(c, route) }
	}
	return o
}

// Name implements [offering.Offering].
func (o *Offering) Name() string { return o.api.Name }

// Terms implements [offering.Offering].
func (o *Offering) Terms() offering.Terms {
	terms := offering.Terms{Costly: true, Branch: offering.Withheld, Caps: offering.Caps{Requests: maxRequests}}
	if _, ok := o.providers[local]; ok {
		terms.Branch = offering.Blank
	}
	return terms
}

// Serve implements [offering.Offering].
func (o *Offering) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	return o.routes.Serve(w, r, res, path)
}

// Spent implements [offering.Metered].
func (o *Offering) Spent(ctx context.Context, res offering.Resource) (offering.Spending, error) {
	used, err := o.ledger.used(ctx, res.Family())
	return offering.Spending{Unit: o.api.Unit, Used: used, Limit: o.api.TenantCap}, err
}

// Work implements [offering.Working].
func (o *Offering) Work(ctx context.Context, _ offering.Finder) {
	save := func() {
		if err := o.ledger.save(context.WithoutCancel(ctx)); err != nil {
			o.log.ErrorContext(ctx, "cannot save what was spent", "resource", o.Name(), "error", err)
		}
	}
	offering.Repeat(ctx, time.Second, nil, save)
	save()
	o.transport.CloseIdleConnections()
}

func (o *Offering) prefixes() string {
	names := slices.Sorted(maps.Keys(o.providers))
	if len(names) > 0 && names[0] == "" {
		names = append(names[1:], "one that gets every other model")
	}
	return human.List(names)
}

// Manual implements [offering.Offering].
func (o *Offering) Manual(hubURL string) string {
	var notes string
	if o.api.Unit == "tokens" {
		notes = fmt.Sprintf("\nTenants share the provider's account, so nothing is stored there, "+
			"and nothing stored can be named: send the whole conversation each time. "+
			"Only function tools are allowed. An image counts as %d tokens.\n", imageTokens)
	}
	branch := "A branch cannot use it, since what it sent would leave the guard."
	if len(o.api.Makers) > 1 {
		notes += "\nThis hub's providers are " + o.prefixes() + ".\n"
		branch = "A branch can use only local/ models, from its parent's allowance."
	}
	return fmt.Sprintf(`# %s

%s

## Call it

Where the provider wants its key, send the application key. Bodies and replies are the provider's own.

~~~sh
%s
~~~

Only these routes are passed on:

- %s
%s
## Limits

Each day, in UTC, a tenant can use %d %s, and the whole hub %d. Past that the answer is 429. A call that the
provider refuses costs nothing. A tenant has up to %d calls at once, each of up to %s and %.0f minutes.

%s Replicas share the allowances, and may together run over them by a second's use.
`, o.api.Name, o.api.about, strings.Replace(o.api.example, "URL", hubURL+"/edge/"+o.api.Name, 1),
		strings.Join(o.api.routes, "\n- "), notes, o.api.TenantCap, o.api.Unit, o.api.HubCap,
		MaxAtOnce, human.Size(MaxRequest), MaxTime.Minutes(), branch)
}
