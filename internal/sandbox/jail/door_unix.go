//go:build unix

package jail

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"drawbridge/internal/sys/socket"
)

// A command comes through a door with one message: a letter for each of its three
// standard files, then the key, with the files attached. The answer carries the
// outer end of its terminal, if it needs one. From there on the connection is a [link].
//
// The supervisor opens the terminal and the null device itself, so that they are the sandbox's own.
const (
	givenFile    = 'f'
	terminalFile = 't'
	nullFile     = 'n'
)

// Run runs a command beside the supervisor's first, whose variables it inherits.
// If that one ends meanwhile, so does this, with [ErrEnded].
func (d Door) Run(ctx context.Context, c Command, files Files) (status int, err error) {
	conn, err := socket.Dial(d.Path)
	if err != nil {
		return 0, errors.Join(ErrEnded, err)
	}
	defer conn.Close()
	t := terminalIn(files)
	var kinds []byte
	var given []*os.File
	for i, f := range files {
		switch {
		case t != nil && t.replaces[i]:
			kinds = append(kinds, terminalFile)
		case isNull(f):
			kinds = append(kinds, nullFile)
		default:
			kinds = append(kinds, givenFile)
			given = append(given, f)
		}
	}
	if err := sendFiles(conn, append(kinds, d.Key...), given); err != nil {
		return 0, errors.Join(ErrEnded, err)
	}
	_, outer, err := receiveFiles(conn)
	if err != nil {
		return 0, errors.Join(ErrEnded, err)
	}
	if t != nil {
		t.master = outer[0]
		defer t.close()
	}
	defer t.relay()()
	return newLink(conn, conn).follow(ctx, c, t)
}

func isNull(f *os.File) bool {
	info, err := f.Stat()
	null, _ := os.Stat(os.DevNull)
	return err != nil || os.SameFile(info, null)
}

func (s *supervisor) keepDoor() {
	listener, err := net.FileListener(os.NewFile(doorFD, "door"))
	if err != nil {
		return
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, most likely
			continue
		}
		go s.admit(conn.(*net.UnixConn))
	}
}

// admit runs a command for whoever has the key. Anyone else finds the connection closed.
func (s *supervisor) admit(conn *net.UnixConn) {
	defer conn.Close()
	message, given, err := receiveFiles(conn)
	defer closeAll(given)
	kinds := message[:min(len(message), 3)]
	if err != nil || subtle.ConstantTimeCompare(message[len(kinds):], []byte(s.Spec.Door.Key)) != 1 {
		return
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	// A session of its own keeps it from the first command's terminal.
	j := &job{link: newLink(conn, conn), attrs: unix.SysProcAttr{Setsid: true}}
	var outer []*os.File
	var inner *os.File
	if at := bytes.IndexByte(kinds, terminalFile); at >= 0 {
		outer = make([]*os.File, 1)
		if outer[0], inner, err = pty.Open(); err != nil {
			return
		}
		defer inner.Close()
		j.attrs.Setctty = true
		j.attrs.Ctty = at
	}
	unused := given
	for _, kind := range kinds {
		file := null
		switch kind {
		case terminalFile:
			file = inner
		case givenFile:
			file = unused[0]
			unused = unused[1:]
		}
		j.files = append(j.files, file.Fd())
	}
	// Whoever reads the command's output waits until nobody else holds it.
	j.started = func() { closeAll(append(given, inner)) }
	err = sendFiles(conn, []byte{0}, outer)
	closeAll(outer)
	if err == nil {
		s.attend(j)
	}
}

func sendFiles(conn *net.UnixConn, message []byte, files []*os.File) error {
	var rights []byte
	if len(files) > 0 {
		var fds []int
		for _, f := range files {
			fds = append(fds, int(f.Fd()))
		}
		rights = unix.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix(message, rights, nil)
	return err
}

func receiveFiles(conn *net.UnixConn) (message []byte, files []*os.File, err error) {
	message = make([]byte, 256)
	rights := make([]byte, unix.CmsgSpace(3*4))
	size, rightsSize, _, _, err := conn.ReadMsgUnix(message, rights)
	if err != nil {
		return nil, nil, err
	}
	parts, _ := unix.ParseSocketControlMessage(rights[:rightsSize]) // the kernel wrote them
	for _, part := range parts {
		fds, _ := unix.ParseUnixRights(&part)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), fmt.Sprint("descriptor ", fd)))
		}
	}
	return message[:size], files, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
