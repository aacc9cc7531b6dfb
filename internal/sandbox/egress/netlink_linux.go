package egress

import (
	"encoding/binary"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// askKernel sends a netlink request that is made of parts, and returns the body of each answer.
func askKernel(socket *os.File, kind, flags uint16, parts ...any) (answers [][]byte, err error) {
	var body []byte
	for _, part := range parts {
		if body, err = binary.Append(body, binary.NativeEndian, part); err != nil {
			return nil, err
		}
	}
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | flags}
	request, _ := binary.Append(nil, binary.NativeEndian, header) // its size is fixed
	if _, err := socket.Write(append(request, body...)); err != nil {
		return nil, err
	}
	for {
		received := make([]byte, 8<<10)
		size, err := socket.Read(received)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(received[:size])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			if m.Header.Type != unix.NLMSG_DONE && m.Header.Type != unix.NLMSG_ERROR {
				answers = append(answers, m.Data)
			} else if code := int32(binary.NativeEndian.Uint32(m.Data)); code != 0 {
				return nil, syscall.Errno(-code)
			} else {
				return answers, nil
			}
		}
	}
}

// These are the structures of sock_diag(7), as far as they are needed.
type (
	socketQuery struct {
		Family, Protocol uint8
		_                uint16
		States           uint32
		_                [48]byte
	}
	socketInfo struct {
		Family  uint8
		_       [3]byte
		Port    uint16
		_       uint16
		Address [16]byte
	}
)

// listening lists where TCP sockets listen. The same from /proc would take a hundred times as long.
func (n *namespace) listening() (places []netip.AddrPort, err error) {
	const listenState = 10
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		query := socketQuery{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << listenState}
		answers, err := askKernel(n.diagnostics, unix.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP, query)
		if err != nil {
			return nil, err
		}
		for _, answer := range answers {
			var info socketInfo
			if _, err := binary.Decode(answer, binary.BigEndian, &info); err != nil {
				return nil, err
			}
			address := netip.AddrFrom16(info.Address).Unmap()
			if info.Family == unix.AF_INET {
				address = netip.AddrFrom4([4]byte(info.Address[:]))
			}
			places = append(places, netip.AddrPortFrom(address, info.Port))
		}
	}
	return places, nil
}
