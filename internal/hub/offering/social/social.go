// Package social is the social-login offering: an app's users sign in at the hub's
// OpenID Connect issuer, and the app gets tokens of the hub's own.
package social

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"drawbridge/internal/hub/issuer"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/hub/web"
	"drawbridge/internal/sys/loopback"
)

// Name is the offering's.
const Name = "social-login"

// The limits.
const (
	Capacity     = 128 << 20
	MaxCallbacks = 50
	MaxURL       = 2048
	AccessLife   = time.Hour
	RefreshLife  = 30 * 24 * time.Hour
	EventLife    = 30 * 24 * time.Hour
	MaxPage      = 100
)

// An Offering keeps each tenant's users, sessions and events on a shelf.
type Offering struct {
	*shelf.Shelves
	hubURL string
	issuer *issuer.Issuer
}

// New returns the offering. Without an issuer, it has a test sign-in that takes anyone's word.
func New(db *store.Store, hubURL string, at *issuer.Issuer) *Offering {
	return &Offering{shelf.New(db, Name, Capacity), hubURL, at}
}

// Terms implements [offering.Offering].
func (*Offering) Terms() offering.Terms {
	return offering.Terms{
		Branch: offering.Blank, Caps: offering.Caps{StoredBytes: Capacity},
		Example: `{"callback_urls":["http://localhost:3000/auth/callback"]}`,
	}
}

type config struct {
	Callbacks []string `json:"callback_urls"`
}

// Configure implements [offering.Configurable]. A list replaces the last one.
func (o *Offering) Configure(res offering.Resource, asked json.RawMessage) (offering.Setup, error) {
	var given struct {
		config
		One string `json:"callback_url"`
	}
	if err := offering.Decode(o, asked, &given, "callback_urls", "callback_url"); err != nil {
		return offering.Setup{}, err
	}
	c := given.config
	if given.One != "" {
		c.Callbacks = append(c.Callbacks, given.One)
	} else if c.Callbacks == nil {
		c = offering.ConfigOf[config](res)
	}
	if len(c.Callbacks) == 0 || len(c.Callbacks) > MaxCallbacks {
		return offering.Setup{}, offering.Invalid("%s needs 1 to %d callback_urls; give a configuration such as %s",
			Name, MaxCallbacks, o.Terms().Example)
	}
	if i := slices.IndexFunc(c.Callbacks, isUnfit); i >= 0 {
		return offering.Setup{}, offering.Invalid("callback URL %d will not do; each is an https URL, "+
			"or an http one on localhost, of at most %d bytes, with no wildcard, user or fragment", i+1, MaxURL)
	}
	text, _ := json.Marshal(c) // it is plain data
	setup := offering.Setup{
		Config: string(text), CallbackURLs: c.Callbacks,
		LoginURL:       o.hubURL + "/edge/auth/" + res.Tenant + "/google",
		EventsEndpoint: o.hubURL + "/edge/" + Name + "/events",
	}
	if o.issuer == nil {
		setup.Message = "this hub has no identity provider, so users get a test sign-in that takes any name and address"
	}
	return setup, nil
}

func isUnfit(callback string) bool {
	u, err := url.Parse(callback)
	if err != nil || len(callback) > MaxURL || u.User != nil || strings.ContainsAny(callback, `*#\ `) {
		return true
	}
	isPreview := u.Scheme == "http" && strings.HasSuffix(u.Hostname(), ".localhost")
	return !loopback.OrHTTPS(u) && !isPreview
}

// Serve implements [offering.Offering].
func (o *Offering) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	return web.Routes{"GET /events": func(c *web.Call) (any, error) {
		limit, err := c.Limit(MaxPage)
		if err != nil {
			return nil, err
		}
		events, err := shelf.List[event](o.Of(c.Context(), res),
			shelf.Range{Prefix: eventPrefix, Backward: true, Past: c.Query("before"), Limit: limit})
		return map[string][]event{"events": events}, err
	}}.Serve(w, r, res, path)
}

// ServePublic implements [offering.Public].
func (o *Offering) ServePublic(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	return web.Routes{
		"GET /google":   o.begin,
		"GET /callback": o.finish,
		"POST /test":    o.finishTest,
		"POST /verify":  o.verify,
		"POST /refresh": o.refresh,
		"POST /logout":  o.logout,
	}.Serve(w, r, res, path)
}

// Browse implements [offering.Browsable].
func (o *Offering) Browse(ctx context.Context, res offering.Resource, _ string) (offering.Listing, error) {
	l := offering.Listing{Columns: []string{"id", "email", "name"}}
	users, err := shelf.List[user](o.Of(ctx, res), shelf.Range{Prefix: userPrefix, Limit: offering.MaxListed + 1})
	for _, u := range users {
		l.AddText(strconv.Itoa(u.ID), u.Email, u.Name)
	}
	return l, err
}

// Manual implements [offering.Offering].
func (o *Offering) Manual(hubURL string) string {
	where := "This hub has no identity provider, so users get a test sign-in that takes any name and address."
	if o.issuer != nil {
		where = "On this hub, they sign in at " + o.issuer.Host() + "."
	}
	return fmt.Sprintf(`# social-login

Sign-in for your app's users. %[2]s

List every address that a sign-in may return to. Each must match exactly, since tokens are sent to it.
Provisioning again replaces the list, and keeps the users.

## Sign a user in

The routes are below %[1]s/edge/auth/TENANT_ID, and take no key. `+"`drawbridge tenant env`"+` writes that address as
DRAWBRIDGE_AUTH_URL.

| Route | Takes | Gives |
|---|---|---|
| GET /google | redirect_uri, and perhaps return_to | A visit to redirect_uri, with access_token, refresh_token and return_to, or with error |
| POST /verify | access_token | valid, and a user with id, email, name and picture; or 401 |
| POST /refresh | refresh_token | A new access_token and refresh_token; the old refresh token stops working |
| POST /logout | refresh_token | Both tokens stop working |

Send the browser to /google, whoever the provider is. Your callback verifies the token, keeps both in HttpOnly cookies,
and redirects, so that they leave the address bar. Put a random value in return_to and in a cookie, and compare the
two, so that no other site can sign your user in as someone else.

A user's id is a number that never changes. The email is empty unless the provider has verified it.

## See who signed in

~~~sh
curl -sS "%[1]s/edge/social-login/events?limit=20&key=$APPLICATION_KEY"
~~~

~~~json
{"events":[]}
~~~

## Limits

An access token lasts %.0[3]f minutes, and a refresh token %.0[4]f days. Events are kept for %.0[5]f days.
A tenant has up to %[6]d callback URLs.

A branch always has the test sign-in, and users of its own, who are never promoted. Replicas share users and tokens.
`, hubURL, where, AccessLife.Minutes(), RefreshLife.Hours()/24, EventLife.Hours()/24, MaxCallbacks)
}
