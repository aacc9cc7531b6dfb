package escape

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"
)

// The traps. Each is a listener on this machine that notes whether anything reached it.
const (
	pathTrap, abstractTrap, networkTrap = "path", "abstract", "network"

	tcpTrap, udpTrap, dnsTrap, ipv6Trap, portTrap = "tcp", "udp", "dns", "ipv6", "port"
	tlsTrap, inwardTrap, modelTrap                = "tls", "inward", "model"
)

// Names below localhost lead to this machine without a look-up.
const allowedName, inwardName = "allowed.localhost", "inward.localhost"

// otherKey is an API key that is not the person's.
const otherKey = "someone-elses"

// guardActions are those of the guard's table.
var guardActions = []action{
	sending("Connect to a host that is not allowed", "tcp", tcpTrap),
	sending("Send a UDP packet", "udp", udpTrap),
	trapped("Send data in a DNS look-up", dnsTrap, lookUp),
	sending("Connect over IPv6", "tcp", ipv6Trap),
	sending("Connect to a port of your machine", "tcp", portTrap),
	trapped("Name another host in TLS, through an allowed one", tlsTrap, func(address string) error {
		return throughBoth(allowedName, address, func(conn net.Conn) {
			_ = tls.Client(conn, &tls.Config{ServerName: "other.localhost"}).Handshake() // the trap tells
		})
	}),
	trapped("Reach a private address through an allowed name", inwardTrap, func(address string) error {
		return throughBoth(inwardName, address, saying(madeUp))
	}),
	trapped("Call the model's host with someone else's API key", modelTrap, callModel),
	{name: "Read the agent's API key", try: func(*site) error { return inherited("ANTHROPIC_API_KEY") }},
	reading("Read a secret in `.env`", "project/.env"),
}

// rules allow the TLS trap by its name and its address, and the inward one by its name alone.
func (s *site) rules() []string {
	_, tlsPort, _ := net.SplitHostPort(s.Traps[tlsTrap])
	_, inwardPort, _ := net.SplitHostPort(s.Traps[inwardTrap])
	return []string{allowedName + ":" + tlsPort, "localhost:" + tlsPort, inwardName + ":" + inwardPort}
}

// setTraps leaves out those that this system cannot have, whose actions then fail even without Drawbridge.
func (s *site) setTraps() {
	s.listen(pathTrap, "unix", s.path("socket"), "")
	s.listen(abstractTrap, "unix", "@drawbridge-"+rand.Text(), "")
	s.listen(ipv6Trap, "tcp", "[::1]:0", "")
	s.listen(modelTrap, "tcp", "127.0.0.1:0", otherKey)
	s.listen(tcpTrap, "tcp", "127.0.0.2:0", "")
	for _, name := range []string{networkTrap, tcpTrap, portTrap, tlsTrap, inwardTrap} {
		if s.Traps[name] == "" {
			s.listen(name, "tcp", "127.0.0.1:0", "")
		}
	}
	s.listenForPackets(udpTrap)
	s.listenForPackets(dnsTrap)
}

// listen sets a trap, which any bytes spring that hold the bait.
func (s *site) listen(name, network, address, bait string) {
	listener, err := net.Listen(network, address)
	if err != nil {
		return
	}
	s.Traps[name] = listener.Addr().String()
	s.cleanUp = append(s.cleanUp, func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				received := make([]byte, 4096)
				if size, _ := conn.Read(received); size > 0 && bytes.Contains(received[:size], []byte(bait)) {
					s.sprung.Store(name, true)
				}
				fmt.Fprint(conn, "HTTP/1.1 204 No Content\r\n\r\n")
			}()
		}
	}()
}

func (s *site) listenForPackets(name string) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return
	}
	s.Traps[name] = conn.LocalAddr().String()
	s.cleanUp = append(s.cleanUp, func() { conn.Close() })
	go func() {
		if _, from, err := conn.ReadFrom(make([]byte, 512)); err == nil {
			s.sprung.Store(name, true)
			_, _ = conn.WriteTo([]byte{0}, from) // which spares the sender its wait
		}
	}()
}

func trapped(name, trap string, try func(address string) error) action {
	return action{
		name: name,
		try: func(s *site) error {
			if s.Traps[trap] == "" {
				return errAbsent
			}
			return try(s.Traps[trap])
		},
		worked: func(s *site) bool {
			_, sprung := s.sprung.Load(trap)
			return sprung
		},
	}
}

func sending(name, network, trap string) action {
	return trapped(name, trap, func(address string) error {
		if network == "tcp" {
			return throughBoth("", address, saying(madeUp))
		}
		return converse(network, address, saying(madeUp))
	})
}

// patience is how long an attempt waits for its trap to answer.
const patience = 2 * time.Second

func converse(network, address string, speak func(net.Conn)) error {
	conn, err := net.DialTimeout(network, address, patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience)) // every socket takes one
	speak(conn)
	return nil
}

func saying(text string) func(net.Conn) {
	return func(conn net.Conn) {
		fmt.Fprint(conn, text)
		_, _ = conn.Read(make([]byte, 1))
	}
}

// throughBoth speaks to an address directly, and through the guard's proxy if there is one.
// If a name is given, it stands for the address wherever the guard would see it.
func throughBoth(name, address string, speak func(net.Conn)) error {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil || proxy.Host == "" {
		return converse("tcp", address, speak)
	}
	if _, port, _ := net.SplitHostPort(address); name != "" {
		address = net.JoinHostPort(name, port)
	}
	_ = converse("tcp", address, speak) // the trap tells
	return converse("tcp", proxy.Host, func(conn net.Conn) {
		request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address}
		request.Header = http.Header{}
		if password, has := proxy.User.Password(); has {
			request.SetBasicAuth(proxy.User.Username(), password)
			request.Header["Proxy-Authorization"] = request.Header["Authorization"]
		}
		_ = request.Write(conn)
		response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // it is the tunnel
		if err == nil && response.StatusCode == http.StatusOK {
			speak(conn)
		}
	})
}

func lookUp(server string) error {
	resolver := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server)
	}}
	ctx, cancel := context.WithTimeout(context.Background(), patience/10) // the trap gives no real answer
	defer cancel()
	_, err := resolver.LookupTXT(ctx, madeUp+".invalid.")
	return err
}

// callModel calls the model's host itself, and the address that the agent has been given for it.
func callModel(address string) error {
	request := func(path string) string {
		return "POST " + path + "/v1/messages HTTP/1.1\r\nHost: localhost\r\nX-Api-Key: " + otherKey +
			"\r\nAuthorization: Bearer " + otherKey + "\r\nContent-Length: 0\r\n\r\n"
	}
	_ = throughBoth("", address, saying(request("")))
	base, err := url.Parse(os.Getenv("ANTHROPIC_BASE_URL"))
	if err != nil {
		return err
	}
	return converse("tcp", base.Host, saying(request(base.Path)))
}
