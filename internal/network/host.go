// Package network holds the guard's terms: hosts, the rules that allow them, and
// the report of what a turn contacted. It does no I/O.
package network

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// A Host is a name in lower case, or an address in its shortest form. Each
// spelling of one host gives the same value, so hosts can be compared.
type Host string

// Localhost stands for 127.0.0.1 and ::1 too.
const Localhost Host = "localhost"

// The limits of a name in the DNS.
const maxName, maxLabel = 253, 63

var (
	errHost = errors.New("is not a host's name or address")
	errPort = errors.New("has no port from 1 to 65535")
)

// ParseHost is the one parser of hosts, whether a person or a sandboxed command
// wrote them. It refuses all that two programs could read in different ways, such
// as a zone, a NUL, or the addresses 127.1 and 0x7f000001.
func ParseHost(text string) (Host, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return HostAt(address), nil
	}
	name := strings.TrimSuffix(text, ".")
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || label[0] == '-' || len(label) > maxLabel || strings.ContainsFunc(label, isForeignToNames) {
			return "", errHost
		}
	}
	if len(name) > maxName || !isLetter(rune(labels[len(labels)-1][0])) {
		return "", errHost
	}
	return Host(strings.ToLower(name)), nil
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func isForeignToNames(r rune) bool {
	return !isLetter(r) && !strings.ContainsRune("0123456789-_", r)
}

// HostAt returns the host that an address is.
func HostAt(address netip.Addr) Host {
	text := address.Unmap().WithZone("").String()
	if text == "127.0.0.1" || text == "::1" {
		return Localhost
	}
	return Host(text)
}

// Addresses returns what the host stands for without a look-up. A name has none.
func (h Host) Addresses() []netip.Addr {
	if h == Localhost {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	if address, err := netip.ParseAddr(string(h)); err == nil {
		return []netip.Addr{address}
	}
	return nil
}

// IsName reports whether the host has to be looked up.
func (h Host) IsName() bool { return h.Addresses() == nil }

// An Endpoint is a port of a host. With port 0, it is the host as a whole.
type Endpoint struct {
	Host Host   `json:"host"`
	Port uint16 `json:"port"`
}

// The ports of the web, which a rule without a port allows.
const (
	HTTP  uint16 = 80
	HTTPS uint16 = 443
)

// ParseEndpoint reads HOST or HOST:PORT. Before a port, an IPv6 address is in brackets.
func ParseEndpoint(text string, defaultPort uint16) (Endpoint, error) {
	name, digits, err := net.SplitHostPort(text)
	if err != nil {
		name = text
		if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
			name = text[1 : len(text)-1]
		}
		host, err := ParseHost(name)
		return Endpoint{host, defaultPort}, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return Endpoint{}, errPort
	}
	host, err := ParseHost(name)
	return Endpoint{host, uint16(port)}, err
}

// EndpointOf returns where an http or https URL leads.
func EndpointOf(u *url.URL) (Endpoint, error) {
	port, known := map[string]uint16{"http": HTTP, "https": HTTPS}[u.Scheme]
	if !known {
		return Endpoint{}, errors.New("is not an http or https address")
	}
	return ParseEndpoint(u.Host, port)
}

func (e Endpoint) String() string {
	if e.Port == 0 {
		return string(e.Host)
	}
	return net.JoinHostPort(string(e.Host), strconv.Itoa(int(e.Port)))
}
