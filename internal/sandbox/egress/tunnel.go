package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"drawbridge/internal/network"
)

// speaksHTTP reports whether each request to an endpoint can be, and so is, examined.
func (v verdict) speaksHTTP() bool { return v.downloads || v.Port == network.HTTP && v.Host.IsName() }

// tunnel carries bytes both ways until both sides have finished. The command's come from sent.
func (g *Gateway) tunnel(v verdict, inner net.Conn, sent io.Reader, outer net.Conn) {
	defer g.hold(outer)()
	done := make(chan struct{})
	g.send(func() {
		defer close(done)
		checked, named := namesHost(v.Endpoint, sent)
		if !named {
			_ = g.deny(refusal(v.Endpoint, network.OtherName))
			outer.Close()
			return
		}
		forward(meter{outer, g, v.Endpoint}, checked)
	})
	// Between two TCP connections, the kernel moves these bytes by itself.
	received := forward(inner, outer)
	g.record(network.Contact{Endpoint: v.Endpoint, BytesIn: received})
	<-done
}

// send runs a task that may finish after its command has ended.
func (g *Gateway) send(task func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing {
		go task()
	} else {
		g.senders.Go(task)
	}
}

// forward copies one direction of a connection, and passes on its end. A failure ends both directions.
func forward(to net.Conn, from io.Reader) int64 {
	copied, err := io.Copy(to, from)
	if m, metered := to.(meter); metered {
		to = m.Conn
	}
	half, canHalfClose := to.(interface{ CloseWrite() error })
	if err != nil || !canHalfClose || half.CloseWrite() != nil {
		to.Close()
	}
	return copied
}

// A meter counts what passes through a connection to an endpoint.
type meter struct {
	net.Conn
	gateway *Gateway
	at      network.Endpoint
}

func (m meter) Write(p []byte) (int, error) {
	n, err := m.Conn.Write(p)
	m.gateway.record(network.Contact{Endpoint: m.at, BytesOut: int64(n)})
	return n, err
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.gateway.record(network.Contact{Endpoint: m.at, BytesIn: int64(n)})
	return n, err
}

// handshakeRecord is the first byte of every TLS connection.
const handshakeRecord = 0x16

// namesHost reports whether a connection begins as one to its host should, and returns
// all of its bytes again. Many sites share an address, and TLS picks one by its name.
func namesHost(at network.Endpoint, sent io.Reader) (all io.Reader, named bool) {
	if !at.Host.IsName() {
		return sent, true
	}
	buffered := bufio.NewReader(sent)
	first, err := buffered.Peek(1)
	if err != nil {
		return buffered, true // it sends nothing
	}
	var hello bytes.Buffer
	name := ""
	if first[0] == handshakeRecord {
		name = serverName(io.TeeReader(buffered, &hello))
	}
	host, _ := network.ParseHost(name) // a name that is none matches none
	return io.MultiReader(&hello, buffered), host == at.Host || name == "" && at.Port != network.HTTPS
}

// serverName reads a client's first TLS message, and returns the name in it, if any.
func serverName(from io.Reader) (name string) {
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, errors.ErrUnsupported
	}}
	_ = tls.Server(eavesdropper{from: from}, config).Handshake() // which ends once it has the name
	return name
}

// An eavesdropper is a connection that only listens.
type eavesdropper struct {
	net.Conn
	from io.Reader
}

func (e eavesdropper) Read(p []byte) (int, error) { return e.from.Read(p) }

func (eavesdropper) Write(p []byte) (int, error) { return len(p), nil }
