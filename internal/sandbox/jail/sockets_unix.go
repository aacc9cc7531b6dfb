//go:build unix

package jail

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
)

// No process can enter another's network namespace without privilege, but a socket stays
// in the one in which it was made. So the supervisor makes sockets to order. An order is
// a byte for each argument of socket(2), and the answer is its errno, with the socket attached.

func (s Spec) hasOwnNetwork() bool { return s.NoNetwork && s.Namespaces }

type socketOrders struct {
	mu   sync.Mutex
	conn *net.UnixConn
}

// open returns the supervisor's end.
func (o *socketOrders) open() (theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	theirs = os.NewFile(uintptr(pair[1]), "sockets")
	if o.conn, err = connOf(pair[0]); err != nil {
		theirs.Close()
	}
	return theirs, err
}

func connOf(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "sockets")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func (o *socketOrders) close() {
	if o.conn != nil {
		o.conn.Close()
	}
}

// Socket makes a socket in the network of a command that has [Spec.NoNetwork].
func (p *Process) Socket(family, kind, protocol int) (*os.File, error) {
	p.sockets.mu.Lock()
	defer p.sockets.mu.Unlock()
	if err := sendFiles(p.sockets.conn, []byte{byte(family), byte(kind), byte(protocol)}, nil); err != nil {
		return nil, err
	}
	answer, files, err := receiveFiles(p.sockets.conn)
	switch {
	case err != nil:
		return nil, err
	case len(files) == 1:
		return files[0], nil
	case len(answer) == 1 && answer[0] != 0:
		return nil, syscall.Errno(answer[0])
	}
	return nil, syscall.EMFILE // the kernel had no room to hand it over
}

func serveSockets() {
	conn, err := connOf(socketsFD)
	if err != nil {
		return
	}
	defer conn.Close()
	for {
		order, _, err := receiveFiles(conn)
		if err != nil || len(order) != 3 {
			return
		}
		files, err := makeSocket(int(order[0]), int(order[1]), int(order[2]))
		errno, _ := errors.AsType[syscall.Errno](err)
		err = sendFiles(conn, []byte{byte(errno)}, files)
		closeAll(files)
		if err != nil {
			return
		}
	}
}

// makeSocket keeps a command that starts meanwhile from inheriting the socket.
func makeSocket(family, kind, protocol int) ([]*os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(family, kind, protocol)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	return []*os.File{os.NewFile(uintptr(fd), "socket")}, nil
}
