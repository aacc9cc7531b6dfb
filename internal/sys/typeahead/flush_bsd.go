//go:build unix && !linux

package typeahead

import "golang.org/x/sys/unix"

func flush(fd int) error {
	const input = 1 // FREAD
	return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, input)
}
