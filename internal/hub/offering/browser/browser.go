// Package browser is the steel-browser offering: Steel's sessions and scrape, each on a
// Chromium of its own. Whoever drives a browser can run anything in it, so the runner holds it.
package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/runner"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/text/human"
)

// Name is the offering's.
const Name = "steel-browser"

// The limits.
const (
	MaxAtOnce      = 3 // browsers of a tenant
	MaxRemembered  = 20
	DefaultTimeout = 5 * time.Minute
	MaxTimeout     = 30 * time.Minute
	ScrapeTime     = 90 * time.Second
	MaxDelay       = 30 * time.Second
	MaxPage        = 16 << 20
	maxRequests    = 10_000 // of an ephemeral tenant
)

// An Offering keeps its sessions in memory, and nothing of them afterwards.
type Offering struct {
	offering.Leases
	runner   *runner.Runner
	chromium runner.Program
	edgeURL  string
	running  sync.WaitGroup

	mu       sync.Mutex
	sessions map[string][]*session // by tenant, the oldest first
	open     map[string]int        // browsers, by tenant
}

// New returns the offering.
func New(r *runner.Runner, chromium runner.Program, hubURL string) *Offering {
	return &Offering{
		runner: r, chromium: chromium, edgeURL: hubURL + "/edge/" + Name,
		sessions: map[string][]*session{}, open: map[string]int{},
	}
}

// Name implements [offering.Offering].
func (*Offering) Name() string { return Name }

// Terms implements [offering.Offering].
func (*Offering) Terms() offering.Terms {
	return offering.Terms{Costly: true, Branch: offering.Withheld, Caps: offering.Caps{Requests: maxRequests}}
}

// Configure implements [offering.Configurable].
func (o *Offering) Configure(_ offering.Resource, asked json.RawMessage) (offering.Setup, error) {
	return offering.Setup{
		SessionsURL: o.edgeURL + "/v1/sessions", ToolsURL: o.edgeURL + "/v1/scrape",
		SessionLimits: map[string]int{"concurrent": MaxAtOnce, "max_timeout_ms": int(MaxTimeout.Milliseconds())},
	}, offering.Decode(o, asked, new(struct{}))
}

// Serve implements [offering.Offering].
func (o *Offering) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	return web.Routes{
		"POST /v1/sessions":            o.create,
		"GET /v1/sessions":             o.list,
		"GET /v1/sessions/ID":          o.show,
		"POST /v1/sessions/ID/release": o.release,
		"POST /v1/sessions/release":    o.releaseAll,
		"POST /v1/scrape":              o.scrape,
	}.Serve(w, r, res, path)
}

// Work implements [offering.Working]. It forgets old sessions, and at the end waits for the browsers.
func (o *Offering) Work(ctx context.Context, _ offering.Finder) {
	offering.Repeat(ctx, time.Minute, nil, o.forget)
	o.EndLeases(func(offering.Resource) error { return errors.New("the hub has stopped") })
	o.running.Wait()
}

// Manual implements [offering.Offering].
func (o *Offering) Manual(string) string {
	return fmt.Sprintf(`# steel-browser

A Chromium to drive or to read pages with, through Steel's API. It is for previews on one machine, and not
for production.

Give Steel's client this resource's URL as its baseURL, and the application key as its steelAPIKey.

## Drive a browser

~~~sh
curl -sS "%[1]s/v1/sessions?key=$APPLICATION_KEY" -d '{"timeout":60000}'
curl -sS -X POST "%[1]s/v1/sessions/release?key=$APPLICATION_KEY"
~~~

Connect Playwright or Puppeteer to the session's websocketUrl. That needs no key, so keep it secret.

~~~js
const session = await steel.sessions.create()
const browser = await chromium.connectOverCDP(session.websocketUrl)
~~~

| Route | Does |
|---|---|
| POST /v1/sessions | Starts one, perhaps with a timeout in milliseconds, a userAgent and dimensions |
| GET /v1/sessions, /v1/sessions/ID | Shows them, as live, released or failed |
| POST /v1/sessions/ID/release, /v1/sessions/release | Ends one, or all |
| POST /v1/scrape | Reads a url, perhaps after a delay, and gives its content, links and metadata |

A scrape's format lists any of html, cleaned_html, markdown and readability, which is the page's article or main
element. Take screenshots and PDFs in a session. There are no profiles, proxies, CAPTCHA solving, files or viewer.

## Limits

A browser reaches only public addresses, on ports 80 and 443, and sees none of the hub's files. A tenant has %[2]d at
once. A session lasts %.0[3]f minutes, or up to %.0[4]f if you ask, and ends with the hub. A scrape has %.0[5]f seconds,
and a page %[6]s.

A branch cannot use it, since its requests would leave the guard. A hub with several replicas does not offer it.
`, o.edgeURL, MaxAtOnce, DefaultTimeout.Minutes(), MaxTimeout.Minutes(), ScrapeTime.Seconds(), human.Size(MaxPage))
}
