// Package loopback tells this computer from others, by name alone: it looks
// nothing up.
package loopback

import (
	"net/netip"
	"net/url"
	"strings"
)

// Host reports whether a host, without its port or brackets, is this computer.
func Host(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives the zero address, which is not loopback
	// Not EqualFold, which takes the long s of "localhoſt" for an s.
	return address.IsLoopback() || strings.ToLower(host) == "localhost"
}

// OrHTTPS reports whether a secret can travel to u unread: by https, or by http
// to this computer.
func OrHTTPS(u *url.URL) bool {
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && Host(u.Hostname())
}
