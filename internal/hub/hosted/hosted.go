// Package hosted is the hub's MCP endpoint. It keeps no sessions, in either era
// of the protocol, so any replica can answer any request.
package hosted

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/hub/manual"
	"drawbridge/internal/hub/oauth"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/tenancy"
	"drawbridge/internal/hub/web"
)

type endpoint struct {
	url     string
	tenants *tenancy.Service
	oauth   *oauth.Server
	manual  *manual.Manual
	sdk     http.Handler
	servers sync.Map // *mcp.Server by access
}

// A caller is who sent one request.
type caller struct {
	address string
	grant   *oauth.Grant // nil without a token
	answer  *answer
}

type callerKey struct{}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// account is "" for the public and for guests, who both prove themselves by key.
func (c caller) account() string {
	if c.grant == nil {
		return ""
	}
	return c.grant.AccountID
}

// Mount adds /mcp to mux, and the notice at /mcp/manage.
func Mount(mux *http.ServeMux, tenants *tenancy.Service, tokens *oauth.Server, pages *manual.Manual) {
	e := &endpoint{url: tenants.Config().URL, tenants: tenants, oauth: tokens, manual: pages}
	e.sdk = mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server { return e.server(callerOf(r.Context())) }, &mcp.StreamableHTTPOptions{
		Stateless:           true,
		JSONResponse:        true,
		MaxRequestBodyBytes: web.MaxJSON,
		// It would refuse a reverse proxy on the same host. The hub checks Host, and serve checks Origin.
		DisableLocalhostProtection: true,
	})
	mux.Handle("/mcp", web.Handler(e.serve))
	mux.Handle("/mcp/manage", web.Handler(func(http.ResponseWriter, *http.Request) error {
		return offering.Refuse(http.StatusGone, "endpoint_retired",
			"/mcp/manage is retired; change the client's URL to %s/mcp, and sign in again if it was signed in", e.url)
	}))
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request) error {
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, e.url) {
		return offering.Refuse(http.StatusForbidden, "forbidden_origin",
			"pages of other sites may not call this hub; connect from an MCP client")
	}
	from, err := e.identify(r)
	if errors.Is(err, oauth.ErrInvalidToken) {
		w.Header().Set("WWW-Authenticate", e.oauth.Challenge())
		return offering.Refuse(http.StatusUnauthorized, "invalid_token",
			"the access token is not valid; sign in again, or send no Authorization header for public access")
	} else if err != nil {
		return err
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", "POST, OPTIONS")
		if r.Method == http.MethodOptions {
			w.WriteHeader(http.StatusNoContent)
			return nil
		}
		return offering.Refuse(http.StatusMethodNotAllowed, "method_not_allowed",
			"this is an MCP endpoint, which takes POST; give its URL to an MCP client, or read %s/docs", e.url)
	}
	from.answer = &answer{ResponseWriter: w}
	r = r.Clone(context.WithValue(r.Context(), callerKey{}, from))
	// Calls are answered in JSON, so a script need not claim to read event streams.
	if accept := r.Header.Get("Accept"); accept == "" || strings.Contains(accept, "application/json") {
		r.Header.Set("Accept", "application/json, text/event-stream")
	}
	e.sdk.ServeHTTP(from.answer, r)
	return nil
}

// An answer adds the headers that the SDK gives a tool no way to set. A limited
// call keeps status 200, since clients hide the result of any other.
type answer struct {
	http.ResponseWriter
	retryAfter atomic.Int64 // seconds
	// challenge is set for a call that lacks a scope, which a client can ask for only after status 403.
	challenge atomic.Pointer[string]
	begun     bool
}

func (a *answer) Write(p []byte) (int, error) {
	if !a.begun {
		a.WriteHeader(http.StatusOK)
	}
	return a.ResponseWriter.Write(p)
}

func (a *answer) WriteHeader(status int) {
	a.begun = true
	a.Header().Set("Cache-Control", "no-store, no-transform") // it may hold keys
	if seconds := a.retryAfter.Load(); seconds > 0 {
		a.Header().Set("Retry-After", strconv.FormatInt(seconds, 10))
	}
	if challenge := a.challenge.Load(); challenge != nil {
		a.Header().Set("WWW-Authenticate", *challenge)
		status = http.StatusForbidden
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// identify treats any Authorization header as an attempt to sign in, so that a
// malformed one never passes for a public call.
func (e *endpoint) identify(r *http.Request) (caller, error) {
	from := caller{address: web.Address(r)}
	switch headers := r.Header.Values("Authorization"); {
	case len(headers) == 0:
		return from, nil
	case len(headers) > 1 || web.Bearer(r) == "":
		return from, oauth.ErrInvalidToken
	}
	grant, err := e.oauth.Verify(r.Context(), web.Bearer(r))
	from.grant = &grant
	return from, err
}
