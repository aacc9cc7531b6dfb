//go:build unix

package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"drawbridge/internal/sys/typeahead"
)

// A terminal is a private one that stands in for the person's. The command
// never holds the real one, so it cannot type into it or change its settings.
// A nil terminal does nothing.
type terminal struct {
	master   *os.File
	slave    *os.File // nil if the supervisor opened the terminal
	replaces [3]bool  // which of the standard files
	keyboard *os.File // the person's terminal, if it is the command's input
	screen   *os.File // the same, for output
	stopKeys func()
}

// terminalIn returns a terminal to stand in for each of files that is one, or nil.
func terminalIn(files Files) *terminal {
	t := &terminal{}
	for i, f := range files {
		if f != nil && term.IsTerminal(int(f.Fd())) {
			t.replaces[i] = true
			t.screen = f
		}
	}
	if t.screen == nil {
		return nil
	}
	if t.replaces[0] {
		t.keyboard = files[0]
	}
	return t
}

// open opens the terminal, and puts it in its places among files.
func (t *terminal) open(files *Files) (err error) {
	if t.master, t.slave, err = pty.Open(); err != nil {
		return fmt.Errorf("opening a terminal for the command: %w", err)
	}
	for i, replaced := range t.replaces {
		if replaced {
			files[i] = t.slave
		}
	}
	return nil
}

// first is the first of the standard files that it replaces.
func (t *terminal) first() int { return slices.Index(t.replaces[:], true) }

// takesEveryKey is false in a pipeline, whose other commands need the person's terminal as it is.
func (t *terminal) takesEveryKey() bool { return t != nil && t.replaces[0] && t.replaces[1] }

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
	wake, waker, err := os.Pipe()
	if err != nil {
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
	copying.Go(func() {
		defer wake.Close()
		pump(t.screen, t.master, wake, "")
	})
	t.inheritModes()
	t.relayKeys()
	return func() {
		signal.Stop(resized)
		close(resized)
		// The copy ends once it has drained the last holder's output. What a joined
		// command has left running would hold the terminal for as long as the view.
		t.slave.Close()
		if t.slave == nil {
			drained := time.AfterFunc(time.Second, func() { waker.Close() })
			defer drained.Stop()
		}
		copying.Wait()
		waker.Close()
		t.handBack()
	}
}

func (t *terminal) handBack() {
	_, _ = t.screen.WriteString(reset)
	t.stopKeys()
}

// pause gives the person's terminal back for as long as wait takes.
func (t *terminal) pause(wait func()) {
	if t == nil {
		wait()
		return
	}
	time.Sleep(50 * time.Millisecond) // for what the command wrote before it stopped
	t.handBack()
	wait()
	_ = pty.InheritSize(t.screen, t.master)
	t.relayKeys()
}

// relayKeys passes on what the person types, from when this job is in the foreground.
func (t *terminal) relayKeys() {
	t.stopKeys = func() {}
	if t.keyboard == nil {
		return
	}
	wake, waker, err := os.Pipe()
	if err != nil {
		return
	}
	keyboard := int(t.keyboard.Fd())
	var relaying sync.WaitGroup
	begun := make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	relaying.Go(func() {
		defer wake.Close()
		// No signal tells a running job that it has been brought to the foreground.
		for !inForeground(t.keyboard) {
			begin()
			if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(wake.Fd()), Events: unix.POLLIN}}, 100); n > 0 {
				return
			}
		}
		if t.takesEveryKey() {
			if saved, err := term.MakeRaw(keyboard); err == nil {
				defer func() { _ = term.Restore(keyboard, saved) }()
			}
		}
		begin()
		pump(t.master, t.keyboard, wake, "\x04") // Ctrl-D, which the person's terminal turned into an end of input
		_, _ = wake.Read(make([]byte, 1))
		typeahead.Discard(keyboard) // keys meant for the command must not answer our question
	})
	<-begun
	t.stopKeys = func() {
		waker.Close()
		relaying.Wait()
	}
}

// inheritModes carries over such settings as the erase key and UTF-8 editing.
func (t *terminal) inheritModes() {
	if t.keyboard == nil || !inForeground(t.keyboard) {
		return
	}
	modes, err := unix.IoctlGetTermios(int(t.keyboard.Fd()), getModes)
	if err != nil {
		return
	}
	if !t.takesEveryKey() {
		modes.Lflag &^= unix.ECHO // the person's terminal goes on echoing
	}
	_ = unix.IoctlSetTermios(int(cmp.Or(t.slave, t.master).Fd()), setModes, modes)
}

// pump copies from a terminal until it hangs up, or the other end of wake is closed.
// It polls, since a blocked read would swallow the first line that the person types
// after the command has ended. An empty read is passed on as endOfInput.
func pump(to, from, wake *os.File, endOfInput string) {
	for buf := make([]byte, 32<<10); ; {
		ready := []unix.PollFd{{Fd: int32(from.Fd()), Events: unix.POLLIN}, {Fd: int32(wake.Fd()), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[1].Revents != 0 || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		n, err := unix.Read(int(from.Fd()), buf)
		if err != nil || n == 0 && ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		if n == 0 {
			n = copy(buf, endOfInput)
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}
