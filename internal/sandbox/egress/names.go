package egress

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv4"

	"drawbridge/internal/network"
)

// MaxNames is how many allowed names a turn can look up.
const MaxNames = 250

// invented returns the address of the name with this index. The range is reserved for tests, by RFC 2544.
func invented(index int) netip.Addr { return netip.AddrFrom4([4]byte{198, 18, 0, byte(index + 1)}) }

// hostAt returns the host that a command means by an address.
func (g *Gateway) hostAt(address netip.Addr) network.Host {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, name := range g.names {
		if invented(i) == address {
			return name
		}
	}
	return network.HostAt(address)
}

// addressFor returns the invented address of an allowed name, and listens there.
func (g *Gateway) addressFor(name network.Host) (netip.Addr, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(g.names, name); i >= 0 {
		return invented(i), true
	}
	if len(g.names) == MaxNames {
		return netip.Addr{}, false
	}
	g.names = append(g.names, name)
	g.listenForRules()
	return invented(len(g.names) - 1), true
}

// listenForRules listens inside wherever a command would connect to an allowed
// endpoint. Each connection is still judged. The caller holds the lock.
func (g *Gateway) listenForRules() {
	if g.inside == nil || g.closing || g.policy.Mode == network.Offline {
		return
	}
	for _, rule := range g.allRules() {
		for _, port := range rule.Ports() {
			for _, address := range rule.Host.Addresses() {
				g.listenAt(address, network.Endpoint{Host: rule.Host, Port: port})
			}
			for i, name := range g.names {
				if at := (network.Endpoint{Host: name, Port: port}); rule.Covers(at) {
					g.listenAt(invented(i), at)
				}
			}
		}
	}
}

func (g *Gateway) listenAt(address netip.Addr, at network.Endpoint) {
	place := netip.AddrPortFrom(address, at.Port)
	if g.listeners[place] {
		return
	}
	// If the command has taken the port, it stays the command's.
	if listener, err := g.inside.listen(place); err == nil {
		g.listeners[place] = true
		g.accept(g.ctx, listener, func(conn net.Conn) { g.serveDirect(conn, at) })
	}
}

// serveNames answers look-ups, whichever server they were meant for. None is passed on.
func (g *Gateway) serveNames(conn *ipv4.PacketConn) {
	query := make([]byte, 1500)
	for {
		size, control, from, err := conn.ReadFrom(query)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil || control == nil {
			continue
		}
		if reply := g.answer(query[:size]); reply != nil {
			_, _ = conn.WriteTo(reply, &ipv4.ControlMessage{Src: control.Dst}, from) // the client asks again
		} else {
			server, _ := netip.AddrFromSlice(control.Dst)
			_ = g.deny(refusal(network.Endpoint{Host: network.HostAt(server), Port: dnsPort}, network.NotTCP))
		}
	}
}

const dnsPort = 53

// answer returns nil for what is no look-up.
func (g *Gateway) answer(query []byte) []byte {
	var parser dnsmessage.Parser
	header, headerErr := parser.Start(query)
	question, err := parser.Question()
	if headerErr != nil || err != nil {
		return nil
	}
	address, code := g.resolve(question.Name.String())
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, RCode: code, RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	if address.IsValid() && question.Type == dnsmessage.TypeA {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}
	packed, _ := reply.Pack() // nil for a name that cannot be written
	return packed
}

func (g *Gateway) resolve(name string) (netip.Addr, dnsmessage.RCode) {
	host, err := network.ParseHost(name)
	at := network.Endpoint{Host: host}
	switch {
	case err != nil || !host.IsName() && host != network.Localhost:
		_ = g.denyMalformed()
		return netip.Addr{}, dnsmessage.RCodeNameError
	case strings.HasSuffix(string(host), ".arpa"): // servers ask who has connected, and that is no contact
		return netip.Addr{}, dnsmessage.RCodeNameError
	case host == network.Localhost, strings.HasSuffix(string(host), ".localhost") && g.judge(at).denial != "":
		return loopback, dnsmessage.RCodeSuccess
	}
	if _, err := g.admit(at); err != nil {
		return netip.Addr{}, dnsmessage.RCodeNameError
	}
	if address, ok := g.addressFor(host); ok {
		return address, dnsmessage.RCodeSuccess
	}
	return netip.Addr{}, dnsmessage.RCodeServerFailure
}

// NameFiles returns, by path, the files that a view needs in place of the system's, so that
// it looks names up through the gateway. They are made from the system's own nsswitch.conf.
func NameFiles(hostname, nsswitch string) map[string]string {
	services := slices.DeleteFunc(strings.Split(nsswitch, "\n"), func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), "hosts")
	})
	return map[string]string{
		"/etc/resolv.conf":   "nameserver 127.0.0.1\nsearch .\n",
		"/etc/hosts":         "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " + hostname + "\n",
		"/etc/nsswitch.conf": strings.Join(append(services, "hosts: files dns\n"), "\n"),
	}
}
