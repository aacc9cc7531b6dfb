//go:build unix

package jail

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"drawbridge/internal/sys/typeahead"
)

// A terminal is a private one that stands in for the person's. The command
// never holds the real one, so it cannot type into it or change its settings.
// A nil terminal does nothing.
type terminal struct {
	master, slave *os.File
	keyboard      *os.File // the person's terminal, if it is the command's input
	screen        *os.File // the same, for output
	piped         bool     // standard output goes elsewhere
}

// replaceTerminal puts a private terminal in place of each of files that is one.
func replaceTerminal(files *Files) (*terminal, error) {
	var t *terminal
	for i, f := range files {
		if f == nil || !term.IsTerminal(int(f.Fd())) {
			continue
		}
		if t == nil {
			master, slave, err := pty.Open()
			if err != nil {
				return nil, fmt.Errorf("opening a terminal for the command: %w", err)
			}
			t = &terminal{master: master, slave: slave, piped: true}
		}
		if i == 0 {
			t.keyboard = f
		}
		t.screen = f
		t.piped = t.piped && i != 1
		files[i] = t.slave
	}
	return t, nil
}

func (t *terminal) name() string {
	if t == nil {
		return ""
	}
	return t.slave.Name()
}

func (t *terminal) close() {
	if t != nil {
		t.master.Close()
		t.slave.Close()
	}
}

// reset undoes what a command can leave behind to hide the diff that follows:
// an open control string, colours, another character set, lines that do not wrap.
const reset = "\x1b\\\x1b[0m\x1b(B\x0f\x1b[?7h\x1b[?25h"

// relay connects the two terminals until the function it returns is called.
// All of this is best effort: a terminal that fails has gone away.
func (t *terminal) relay() (stop func()) {
	if t == nil {
		return func() {}
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	_ = pty.InheritSize(t.screen, t.master)
	var copying sync.WaitGroup
	copying.Go(func() {
		for range resized {
			_ = pty.InheritSize(t.screen, t.master)
		}
	})
	copying.Go(func() { _, _ = io.Copy(t.screen, t.master) })
	stopKeys := t.relayKeys()
	return func() {
		signal.Stop(resized)
		close(resized)
		t.slave.Close() // the copy ends once it has drained the last holder's output
		copying.Wait()
		_, _ = t.screen.WriteString(reset)
		stopKeys()
	}
}

func (t *terminal) relayKeys() (stop func()) {
	if t.keyboard == nil || !inForeground(t.keyboard) {
		return func() {}
	}
	wake, waker, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	keyboard, restore := int(t.keyboard.Fd()), func() {}
	t.inheritModes(keyboard)
	// In a pipeline the other commands still need the terminal as it is.
	if !t.piped {
		if saved, err := term.MakeRaw(keyboard); err == nil {
			restore = func() { _ = term.Restore(keyboard, saved) }
		}
	}
	go func() {
		defer wake.Close()
		t.copyKeys(keyboard, int(wake.Fd()))
	}()
	return func() {
		waker.Close()
		typeahead.Discard(keyboard) // keys meant for the command must not answer our question
		restore()
	}
}

// inheritModes carries over such settings as the erase key and UTF-8 editing.
func (t *terminal) inheritModes(keyboard int) {
	modes, err := unix.IoctlGetTermios(keyboard, getModes)
	if err != nil {
		return
	}
	if t.piped {
		modes.Lflag &^= unix.ECHO // the person's terminal goes on echoing
	}
	_ = unix.IoctlSetTermios(int(t.slave.Fd()), setModes, modes)
}

// copyKeys polls, since a blocked read would swallow the first line that the
// person types after the command has ended.
func (t *terminal) copyKeys(keyboard, wake int) {
	for buf := make([]byte, 4096); ; {
		ready := []unix.PollFd{{Fd: int32(keyboard), Events: unix.POLLIN}, {Fd: int32(wake), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[1].Revents != 0 || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		n, err := unix.Read(keyboard, buf)
		if err != nil || ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		if n == 0 {
			n = copy(buf, "\x04") // Ctrl-D, which the person's terminal turned into an end of input
		}
		if _, err := t.master.Write(buf[:n]); err != nil {
			return
		}
	}
}

// inForeground is false for a background job, which reading would stop.
func inForeground(tty *os.File) bool {
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err != nil || int(int32(group)) == own
}
