package branch

import (
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/web"
)

// edge answers as the hub does, for the routes that an app or an agent needs. It sends
// the branch's key whatever it was given, so no other key can open the real data.
func (b *Branch) edge() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range map[string]web.Handler{
		"/edge/{name}":                  b.serveEdge,
		"/edge/{name}/{path...}":        b.serveEdge,
		"/edge/auth/{tenant}/{path...}": b.public("social-login", "/edge/auth/"),
		"POST /edge/session":            b.keyed(b.serveSession),
		"GET /files/{tenant}/{path...}": b.public("object-storage", "/files/"),
		"GET /api/status":               b.serveStatus,
		"GET /{page}":                   b.servePage,
		"GET /offerings/{page}":         b.servePage,
		"/": func(http.ResponseWriter, *http.Request) error {
			return errOutside
		},
	} {
		mux.Handle(pattern, handler)
	}
	return mux
}

var errOutside error = offering.Refuse(http.StatusForbidden, "not_in_a_view",
	"a view can use its branch, and read its status and the documentation; for anything else, ask the person")

func (b *Branch) isPass(given string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(b.StandIn.Pass)) == 1
}

func (b *Branch) keyed(serve web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !b.isPass(web.Key(r)) {
			return offering.Refuse(http.StatusUnauthorized, "invalid_key",
				"this view reaches only its own branch of the tenant; send the %s that its .env.local has",
				backend.KeySetting)
		}
		return serve(w, r)
	}
}

func (b *Branch) serveSession(w http.ResponseWriter, _ *http.Request) error {
	return web.JSON(w, http.StatusOK, map[string]any{"token": b.StandIn.Pass, "token_type": "Bearer", "expires_in": 60})
}

func (b *Branch) serveEdge(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Has("token") {
		return b.serveResource(w, r)
	}
	return b.keyed(b.serveResource)(w, r)
}

// serveResource refuses a ticket that is not the branch's, since the hub would serve that one's tenant.
func (b *Branch) serveResource(w http.ResponseWriter, r *http.Request) error {
	way, err := b.wayTo(r.Context(), r.PathValue("name"))
	if err != nil {
		return refusalOf(err)
	}
	if query := r.URL.Query(); query.Has("token") {
		if offering.TenantOfTicket(query.Get("token")) != way.TenantID {
			return offering.ErrBadTicket
		}
		way.ApplicationKey = "" // the ticket has to do
	}
	return relay(w, r, way, r.URL.Path)
}

// public serves a resource's routes that name the tenant, from the branch.
func (b *Branch) public(resource, prefix string) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.PathValue("tenant") != b.StandIn.Tenant {
			return errOutside
		}
		way, err := b.wayTo(r.Context(), resource)
		if err != nil {
			return refusalOf(err)
		}
		return relay(w, r, way, prefix+way.TenantID+"/"+r.PathValue("path"))
	}
}

var transport = &http.Transport{
	Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxIdleConnsPerHost: 16,
	IdleConnTimeout: 10 * time.Second,
}

func relay(w http.ResponseWriter, r *http.Request, to way, path string) error {
	target, err := url.Parse(to.hub)
	// A proxy in front of the hub could resolve these to another route.
	if err != nil || slices.Contains(strings.Split(path, "/"), "..") || strings.Contains(path, `\`) {
		return errOutside
	}
	query := r.URL.Query()
	for _, name := range web.KeyParameters {
		query.Del(name)
	}
	target.Path = path
	target.RawQuery = query.Encode()
	proxy := httputil.ReverseProxy{
		Transport: transport, ErrorLog: web.Silent,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL = target
			p.Out.Host = ""
			for _, name := range append([]string{"Cookie"}, web.KeyHeaders...) {
				p.Out.Header.Del(name)
			}
			p.Out.Header.Set("Authorization", "Bearer "+to.ApplicationKey)
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) {
			web.Fail(w, r, refusalOf(errors.New("the hub did not answer; try again")))
		},
	}
	proxy.ServeHTTP(w, r)
	return nil
}

func (b *Branch) serveStatus(w http.ResponseWriter, r *http.Request) error {
	hub, err := hubOf(r.Context(), b.root)
	if err != nil {
		return refusalOf(err)
	}
	status, err := hub.BranchStatus(r.Context(), b.view)
	if err != nil {
		return refusalOf(err)
	}
	b.answer(w, "application/json", hub.Hide(string(status)))
	return nil
}

func (b *Branch) servePage(w http.ResponseWriter, r *http.Request) error {
	if !backend.IsPage(r.URL.Path) {
		return errOutside
	}
	hub, err := hubOf(r.Context(), b.root)
	if err != nil {
		return refusalOf(err)
	}
	page, err := hub.Page(r.Context(), backend.Arguments{Page: r.URL.Path})
	if err != nil {
		return refusalOf(err)
	}
	b.answer(w, "text/markdown; charset=utf-8", strings.ReplaceAll(page, backend.ReadKeys, backend.ReadBranchKey))
	return nil
}

// answer passes on a hub's text, with addresses that work in the view.
func (b *Branch) answer(w http.ResponseWriter, kind, text string) {
	w.Header().Set("Content-Type", kind)
	_, _ = io.WriteString(w, strings.ReplaceAll(text, b.StandIn.Hub, b.StandIn.HubURL())) // the caller has gone
}

// refusalOf passes on the hub's refusal, unless that is of the real key, which is no fault of the caller's.
func refusalOf(err error) *offering.Refusal {
	failure, _ := errors.AsType[*backend.Failure](err)
	if failure != nil && failure.Refusal != "" && failure.HTTPStatus != http.StatusUnauthorized {
		return offering.Refuse(failure.HTTPStatus, failure.Refusal, "%s", failure.Message)
	}
	return offering.Refuse(http.StatusServiceUnavailable, "branch_unavailable",
		"this view cannot reach its branch: %v", err)
}
