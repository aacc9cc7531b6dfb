package egress

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

// A command's faults are not for the person's terminal.
var silent = log.New(io.Discard, "", 0)

const maxHeader = 64 << 10

// serveHTTP serves the requests of one connection, and returns when that is closed.
func (g *Gateway) serveHTTP(conn net.Conn, handler http.HandlerFunc) {
	server := &http.Server{
		Handler: handler, ErrorLog: silent, MaxHeaderBytes: maxHeader,
		BaseContext: func(net.Listener) context.Context { return g.ctx },
	}
	next := make(chan net.Conn, 1)
	next <- closing{conn, sync.OnceFunc(func() { close(next) })}
	_ = server.Serve(single{next, conn.LocalAddr()}) // it ends as the listener does
}

// single is a listener that has one connection, and closes with it.
type single struct {
	next    chan net.Conn
	address net.Addr
}

func (s single) Accept() (net.Conn, error) {
	if conn, open := <-s.next; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (s single) Addr() net.Addr { return s.address }

func (single) Close() error { return nil }

// closing is a connection that tells when it is closed.
type closing struct {
	net.Conn
	tell func()
}

func (c closing) Close() error {
	defer c.tell()
	return c.Conn.Close()
}

// verdictKey finds, in a request's context, the verdict that let it out.
type verdictKey struct{}

func (g *Gateway) newTransport() *http.Transport {
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return g.policy.Proxy(r.URL) },
		DialContext: func(ctx context.Context, _, address string) (conn net.Conn, err error) {
			v := ctx.Value(verdictKey{}).(verdict)
			if address == v.String() {
				conn, err = g.dial(ctx, v)
			} else { // it is the person's own proxy
				conn, err = (&net.Dialer{Timeout: dialTime}).DialContext(ctx, "tcp", address)
			}
			g.count(v, err)
			if err != nil {
				return nil, err
			}
			return meter{conn, g, v.Endpoint}, nil
		},
		// A connection to a proxy is counted for one endpoint, so it must not serve the next.
		DisableKeepAlives:  g.hasPlainProxy(),
		DisableCompression: true, MaxIdleConnsPerHost: 16, MaxIdleConns: 64, IdleConnTimeout: time.Minute,
	}
}

func (g *Gateway) hasPlainProxy() bool {
	via, _ := g.policy.Proxy(&url.URL{Scheme: "http", Host: "host.invalid"}) // each request reports a fault
	return via != nil
}

// relay sends a request to the endpoint of a verdict, once prepare has changed it, and streams the answer back.
func (g *Gateway) relay(w http.ResponseWriter, r *http.Request, v verdict, prepare func(out *http.Request)) {
	proxy := httputil.ReverseProxy{
		Transport: g.transport, ErrorLog: silent, BufferPool: buffers{}, FlushInterval: -1,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Host = v.String()
			prepare(p.Out)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, err) },
	}
	// An answer may begin before the request's body has been sent whole.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), verdictKey{}, v)))
}

type buffer = [256 << 10]byte

var spareBuffers = sync.Pool{New: func() any { return new(buffer) }}

// buffers lends large ones, with which a download takes few system calls.
type buffers struct{}

func (buffers) Get() []byte { return spareBuffers.Get().(*buffer)[:] }

func (buffers) Put(b []byte) { spareBuffers.Put((*buffer)(b)) }
