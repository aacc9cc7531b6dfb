package web

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"

	"drawbridge/internal/network"
)

// What a stranger's server can cost the hub.
const (
	publicTimeout    = 5 * time.Second
	maxPublicHeaders = 16 << 10 // bytes
)

var errNotPublic = errors.New("its address is not a public one")

// PublicClient reaches only public addresses, and this machine's loopback if that is allowed, since a
// stranger chooses the URL. The address is judged as it is dialled, and no redirect or proxy is followed.
func PublicClient(loopback bool) *http.Client {
	own := new(network.OwnAddresses)
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		at, err := netip.ParseAddrPort(address)
		if err == nil && (!own.IsInward(at.Addr()) || loopback && at.Addr().IsLoopback()) {
			return nil
		}
		return errNotPublic
	}}
	return &http.Client{
		Timeout: publicTimeout,
		Transport: &http.Transport{
			DialContext: dialer.DialContext, DisableKeepAlives: true,
			MaxResponseHeaderBytes: maxPublicHeaders,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
