// Package socket makes and reaches unix sockets, even at a path that is longer
// than the hundred or so bytes of an address.
package socket

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// Listen makes a socket at path, which stays there until the caller removes it.
func Listen(path string) (*net.UnixListener, error) {
	return withAddress(path, func(address *net.UnixAddr) (*net.UnixListener, error) {
		listener, err := net.ListenUnix("unix", address)
		if err == nil {
			listener.SetUnlinkOnClose(false) // its address may have been a passing one
		}
		return listener, err
	})
}

// Dial connects to the socket at path.
func Dial(path string) (*net.UnixConn, error) {
	return withAddress(path, func(address *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, address)
	})
}

func withAddress[T any](path string, use func(*net.UnixAddr) (*T, error)) (*T, error) {
	if len(path) > 100 && runtime.GOOS == "linux" {
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	}
	return use(&net.UnixAddr{Name: path, Net: "unix"})
}
