package login

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"drawbridge/internal/fault"
)

const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>%[1]s</title>
<body style="font: 1rem/1.5 system-ui, sans-serif; max-width: 28rem; margin: 4rem auto; padding: 0 1rem">
<h1>%[1]s</h1>
<p>%[2]s</p>
`

// A callback is where the hub sends the browser back to, on loopback.
type callback struct {
	hub, address, state string
	server              *http.Server
	answered            atomic.Bool
	answer              chan url.Values
	// The page waits for the outcome, so that it never claims a sign-in that then fails.
	signedIn bool
	// lastPage is the hub's own for that, if it has one. Ours could not be reloaded once this process has ended.
	lastPage string
	settled  chan struct{}
}

func listen(ctx context.Context, hubURL string) (*callback, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot listen for the browser's answer: %w", err).
			Then("sign in where loopback ports are allowed")
	}
	c := &callback{hub: hubURL, address: listener.Addr().String(), state: random(), answer: make(chan url.Values, 1), settled: make(chan struct{})}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(listener) }() // until close
	return c, nil
}

func (c *callback) url() string { return "http://" + c.address + "/callback" }

// close lets the page be sent, but does not wait for a browser's spare connections.
func (c *callback) close() {
	close(c.settled)
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	_ = c.server.Close()
}

func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	w.Header().Set("Cache-Control", "no-store")
	if !c.expects(r) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, page, "Not the sign-in that Drawbridge awaits", "Open the latest link in your terminal.")
		return
	}
	if !c.answered.Swap(true) { // a second click only waits for the outcome
		c.answer <- r.URL.Query()
	}
	<-c.settled
	switch {
	case !c.signedIn:
		fmt.Fprintf(w, page, "Not signed in", "Your terminal says why. You can close this tab.")
	case c.lastPage != "":
		http.Redirect(w, r, c.lastPage, http.StatusSeeOther)
	default:
		fmt.Fprintf(w, page, "Signed in", "Drawbridge will create new tenants in your account. You can close this tab.")
	}
}

// expects tells the hub's answer from a stray request, which must not end the wait.
func (c *callback) expects(r *http.Request) bool {
	query := r.URL.Query()
	return r.Method == http.MethodGet && r.Host == c.address && r.URL.Path == "/callback" &&
		len(query["state"]) == 1 && subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) == 1 &&
		len(query["code"])+len(query["error"]) == 1 && query.Get("code")+query.Get("error") != ""
}

// await returns the authorization code.
func (c *callback) await(ctx context.Context) (string, error) {
	const retry = "run `drawbridge login` to try again"
	var query url.Values
	select {
	case query = <-c.answer:
	case <-ctx.Done():
		return "", fault.New(fault.Cancelled, "the sign-in was interrupted").Then(retry)
	case <-time.After(Wait):
		return "", fault.New(fault.Timeout, "no answer came from the browser in %.0f minutes", Wait.Minutes()).
			Then(retry)
	}
	switch refusal := query.Get("error"); {
	case refusal == "access_denied":
		return "", fault.New(fault.AccessDenied, "the sign-in was denied in the browser").Then(retry)
	case refusal == "invalid_target", query.Has("iss") && query.Get("iss") != c.hub: // RFC 9207
		return "", fault.New(fault.AccessDenied, "the hub that answered does not call itself %s", c.hub).
			Then("set the hub's URL to exactly the one that `hub serve` prints")
	case refusal != "":
		return "", fault.New(fault.AccessDenied, "%s refused the sign-in with %.40q", c.hub, refusal).Then(retry)
	}
	return query.Get("code"), nil
}
