package egress

import (
	"context"
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"

	"drawbridge/internal/network"
)

// A stray is a packet to an address or a port at which the gateway does not listen. It
// goes nowhere whatever we do. A raw socket gets a copy, so that the review can tell of it.

// strayFilter keeps what is not for 127.0.0.0/8 and, of TCP, only what opens a connection.
func strayFilter() *unix.SockFprog {
	const (
		destination, protocol = 16, 9 // in the IP header
		tcpFlags, syn         = 13, 0x02
		loadByte              = unix.BPF_LD | unix.BPF_B
		ifEqual               = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	)
	filter := []unix.SockFilter{
		{Code: loadByte | unix.BPF_ABS, K: destination},
		{Code: ifEqual, K: 127, Jt: 7},
		{Code: loadByte | unix.BPF_ABS, K: protocol},
		{Code: ifEqual, K: unix.IPPROTO_TCP, Jf: 4},
		{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH}, // the length of the IP header
		{Code: loadByte | unix.BPF_IND, K: tcpFlags},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0x3f}, // without the flags for congestion
		{Code: ifEqual, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: strayHead},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	return &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
}

// strayHead holds the longest IP header, and the ports after it.
const strayHead = 64

func (g *Gateway) watchStrays(n *namespace, protocol int) error {
	file, err := n.socket(unix.AF_INET, unix.SOCK_RAW, protocol)
	if err != nil {
		return err
	}
	fd := int(file.Fd())
	if err := unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, strayFilter()); err != nil {
		file.Close()
		return err
	}
	// After a shutdown, reading gives what has arrived so far, and then ends.
	context.AfterFunc(g.ctx, func() { _ = unix.Shutdown(fd, unix.SHUT_RD) })
	g.tasks.Go(func() {
		defer file.Close()
		packet := make([]byte, strayHead)
		for {
			size, err := unix.Read(fd, packet)
			if size > 0 {
				g.noteStray(packet[:size])
			} else if !errors.Is(err, unix.EINTR) {
				<-g.ctx.Done()
				return
			}
		}
	})
	return nil
}

func (g *Gateway) noteStray(packet []byte) {
	header, err := ipv4.ParseHeader(packet)
	if err != nil || len(packet) < header.Len+4 {
		return
	}
	address, _ := netip.AddrFromSlice(header.Dst.To4())
	at := network.Endpoint{Host: g.hostAt(address), Port: binary.BigEndian.Uint16(packet[header.Len+2:])}
	switch {
	case address == ownAddress:
	case header.Protocol == unix.IPPROTO_UDP && at.Port != dnsPort:
		_ = g.deny(refusal(at, network.NotTCP))
	case header.Protocol == unix.IPPROTO_TCP && !g.listensAt(netip.AddrPortFrom(address, at.Port)):
		_, _ = g.admit(at)
	}
}

func (g *Gateway) listensAt(place netip.AddrPort) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.listeners[place]
}
