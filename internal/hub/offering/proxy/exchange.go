package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/web"
)

// An exchange is one request to a provider, and its reply.
type exchange struct {
	*web.Call
	offering *Offering
	path     string
	query    url.Values
	body     []byte
	prefix   string // of the provider
	// estimate is charged if the provider accepts the request and does not say what it cost.
	estimate int64
	// hidesUsage is true if the stream's last event, with the usage, is one that only the hub asked for.
	hidesUsage bool
	// bytesASecond is set for a WebSocket of audio, which is the only kind.
	bytesASecond int64

	tab  *tab
	cost int64
}

func (o *Offering) pass(c *web.Call, route string) (err error) {
	_, general, _ := strings.Cut(route, " ")
	x := &exchange{Call: c, offering: o, query: c.R.URL.Query(), estimate: 1}
	x.path = strings.Replace(general, "ID", c.ID, 1)
	if x.path != path.Clean(x.path) || strings.ContainsAny(c.ID, `\%;`) {
		return offering.Invalid("%.100q is no ID", c.ID)
	}
	for _, name := range web.KeyParameters {
		x.query.Del(name)
	}
	if c.R.ContentLength > MaxRequest {
		return &http.MaxBytesError{Limit: MaxRequest}
	}
	if x.body, err = io.ReadAll(http.MaxBytesReader(c.W, c.R.Body, MaxRequest)); err != nil {
		return err
	}
	if o.api.prepare != nil {
		if err := o.api.prepare(x); err != nil {
			return err
		}
	}
	if c.Parent != "" && x.prefix != local {
		return offering.NotOnABranch("a model of " + o.Name() + " that is not local/")
	}
	if x.tab, err = o.ledger.open(c.Context(), c.Family(), x.estimate); err != nil {
		return err
	}
	defer func() { x.tab.close(x.cost) }()
	return x.relay()
}

func (x *exchange) relay() (err error) {
	ctx, release := x.offering.Lease(x.Context(), x.Resource)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, MaxTime)
	defer cancel()
	proxy := httputil.ReverseProxy{
		Transport: x.offering.transport, ErrorLog: web.Silent, Rewrite: x.rewrite, ModifyResponse: x.receive,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, failure error) { err = x.explain(ctx, failure) },
	}
	proxy.ServeHTTP(x.W, x.R.WithContext(ctx))
	return err
}

// The only headers that go out, and come back. Others could name the operator's account, or act on the hub's origin.
var (
	requestHeaders = []string{"Content-Type", "Accept"}
	socketHeaders  = []string{
		"Connection", "Upgrade", "Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Accept",
	}
	replyHeaders = append([]string{"Content-Type", "Retry-After", "X-Request-Id", "Dg-Request-Id"}, socketHeaders...)
)

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if values := from[name]; values != nil {
			to[name] = values
		}
	}
}

func (x *exchange) rewrite(p *httputil.ProxyRequest) {
	provider := x.offering.providers[x.prefix]
	target := *provider.URL
	route := x.path
	if strings.Contains(target.Path, "/v1") { // as a model server's address is often given
		route = strings.TrimPrefix(route, "/v1")
	}
	target.Path = strings.TrimSuffix(target.Path, "/") + route
	target.RawQuery = x.query.Encode()
	given := p.Out.Header
	p.Out.Header = http.Header{"User-Agent": {"drawbridge-hub"}}
	copyHeaders(p.Out.Header, given, requestHeaders)
	if x.bytesASecond > 0 {
		copyHeaders(p.Out.Header, given, socketHeaders)
	}
	p.Out.URL = &target
	p.Out.Host = ""
	p.Out.TransferEncoding = nil
	p.Out.ContentLength = int64(len(x.body))
	p.Out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
	p.Out.Body = nil
	if len(x.body) > 0 {
		p.Out.Body, _ = p.Out.GetBody()
	}
	if provider.Key != "" {
		x.offering.api.sign(p.Out, provider.Key)
	}
}

func providerFailed(format string, args ...any) error {
	return offering.Refuse(http.StatusBadGateway, "provider_failed", format, args...)
}

// explain charges for a request that was given up, since the provider may have done the work.
func (x *exchange) explain(ctx context.Context, err error) error {
	if _, shown := errors.AsType[*offering.Refusal](err); shown {
		return err
	}
	if ctx.Err() != nil {
		x.cost = cmp.Or(x.cost, x.estimate)
		return context.Cause(ctx)
	}
	x.offering.log.ErrorContext(ctx, "a provider does not answer", "resource", x.offering.Name(), "error", err)
	return providerFailed("the provider of %s did not answer, and the hub's log says why; try again", x.offering.Name())
}
