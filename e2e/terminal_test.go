//go:build linux

package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"drawbridge/internal/testkit"
)

// A terminal is the person's, played by the test.
type terminal struct {
	t           *testing.T
	site        *site
	master, tty *os.File
	cmd         *exec.Cmd
	shown       string
	matched     int // how much of shown has been waited for
}

func newTerminal(t *testing.T, s *site) *terminal {
	t.Helper()
	master, tty, err := pty.Open()
	testkit.Must(t, err)
	t.Cleanup(func() { _ = errors.Join(master.Close(), tty.Close()) })
	s.give(t, tty.Name())
	testkit.Must(t, pty.Setsize(master, &pty.Winsize{Rows: 31, Cols: 97}))
	return &terminal{t: t, site: s, master: master, tty: tty}
}

func (m *terminal) start(argv ...string) {
	m.t.Helper()
	m.cmd = m.site.command(m.t, argv...)
	m.cmd.Stdin, m.cmd.Stdout, m.cmd.Stderr, m.cmd.SysProcAttr.Setctty = m.tty, m.tty, m.tty, true
	testkit.Must(m.t, m.cmd.Start())
	m.tty.Close() // so that the output ends with the command
}

func (m *terminal) readMore() bool {
	ready := []unix.PollFd{{Fd: int32(m.master.Fd()), Events: unix.POLLIN}}
	if n, err := unix.Poll(ready, int(patience/time.Millisecond)); n <= 0 {
		return errors.Is(err, unix.EINTR)
	}
	buf := make([]byte, 4096)
	n, err := m.master.Read(buf)
	m.shown += string(buf[:n])
	return err == nil
}

func (m *terminal) await(text string) {
	m.t.Helper()
	for !strings.Contains(m.shown[m.matched:], text) {
		if !m.readMore() {
			m.t.Fatalf("the terminal never showed %q:\n%s", text, m.shown)
		}
	}
	m.matched += strings.Index(m.shown[m.matched:], text) + len(text)
}

func (m *terminal) press(keys string) {
	m.t.Helper()
	_, err := m.master.WriteString(keys)
	testkit.Must(m.t, err)
}

func (m *terminal) finish() (ok bool, shown string) {
	for more := true; more; {
		more = m.readMore()
	}
	return m.cmd.Wait() == nil, m.shown
}

func (m *terminal) modes() unix.Termios {
	m.t.Helper()
	modes, err := unix.IoctlGetTermios(int(m.master.Fd()), unix.TCGETS)
	testkit.Must(m.t, err)
	return *modes
}

const applyQuestion = "[y/N/d]"

func TestInteractiveCommands(t *testing.T) {
	tools := sandboxTools(t)
	for _, c := range []struct {
		name, script string
		play         func(*terminal)
		ok           bool
		want         string // a.txt in the end
	}{
		{
			name: "typed input reaches the command", script: `echo ready; read line; echo "$line" > a.txt`,
			play: func(m *terminal) { m.press("typed\r"); m.await("+typed") }, ok: true, want: "typed\n",
		},
		{
			name: "Ctrl-D ends its input", script: `echo ready; cat /dev/tty > a.txt`,
			play: func(m *terminal) { m.press("typed\r\x04") }, ok: true, want: "typed\n",
		},
		{
			name: "the person's erase key works", script: `echo ready; read line; echo "$line" > a.txt`,
			play: func(m *terminal) { m.press("typo\bed\r") }, ok: true, want: "typed\n",
		},
		{
			name:   "it knows the window's size, and hears of a new one",
			script: `stty size > a.txt; trap 'stty size >> a.txt; exit' WINCH; echo ready > /dev/stdout; while sleep 0.02; do :; done`,
			play:   func(m *terminal) { testkit.Must(m.t, pty.Setsize(m.master, &pty.Winsize{Rows: 40, Cols: 120})) },
			ok:     true, want: "31 97\n40 120\n",
		},
		{
			name: "Ctrl-C ends it, and its work so far is offered", script: `echo half > a.txt; echo ready; read line; echo whole > a.txt`,
			play: func(m *terminal) { m.press("\x03"); m.await("status 130") }, want: "half\n",
		},
		{
			name:   "Ctrl-C is the command's to handle",
			script: `trap 'echo caught > a.txt; exit 0' INT; echo ready; while :; do sleep 0.02 || :; done`,
			play:   func(m *terminal) { m.press("\x03") }, ok: true, want: "caught\n",
		},
		{
			name: "Ctrl-Z does not leave it hanging", script: `echo ready; read line; echo "$line" > a.txt`,
			play: func(m *terminal) { m.press("\x1a"); m.await("^Z"); m.press("typed\r") }, ok: true, want: "typed\n",
		},
		{
			name: "the modes that it sets do not outlast it", script: `stty raw -echo; echo raw > a.txt; echo ready`,
			play: func(*terminal) {}, ok: true, want: "raw\n",
		},
	} {
		for _, isolation := range []string{"auto", "copy"} {
			t.Run(c.name+"/"+isolation, func(t *testing.T) {
				t.Parallel()
				s := site{account: asUser, tools: tools}.build(t)
				m := newTerminal(t, s)
				before := m.modes()
				before.Cc[unix.VERASE] = '\b'
				testkit.Must(t, unix.IoctlSetTermios(int(m.master.Fd()), unix.TCSETS, &before))

				m.start(tryArgs(c.script, "--isolation", isolation)...)
				m.await("ready")
				c.play(m)
				m.await(applyQuestion)
				if got := s.read("project/a.txt"); got != "one\n" {
					t.Errorf("before the answer, a.txt holds %q", got)
				}
				if after := m.modes(); after != before {
					t.Errorf("the terminal's modes are %+v, want %+v", after, before)
				}
				m.press("y\r")
				if ok, shown := m.finish(); ok != c.ok || s.read("project/a.txt") != c.want {
					t.Errorf("success is %t and a.txt holds %q, want %t and %q\n%s", ok, s.read("project/a.txt"), c.ok, c.want, shown)
				}
			})
		}
	}
}

func TestKeysMeantForTheCommandDoNotAnswerTheQuestion(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	m := newTerminal(t, s)
	m.start(tryArgs(`echo ready; read line; echo two > a.txt`)...)
	m.await("ready")
	m.press("y\ry\ry\r")
	m.await(applyQuestion)
	m.press("n\r")
	if _, shown := m.finish(); s.read("project/a.txt") != "one\n" {
		t.Errorf("the plan was written:\n%s", shown)
	}
}

func TestInputIsShownOnceWhenOutputIsRedirected(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	m := newTerminal(t, s)
	m.start("sh", "-c", `drawbridge try -- sh -c 'echo ready > /dev/tty; cat' > ../log 2>&1`)
	m.await("ready")
	m.press("typed\r\x04")
	if ok, shown := m.finish(); !ok || strings.Count(shown, "typed") != 1 {
		t.Errorf("success is %t, and the terminal shows %q", ok, shown)
	}
	wantText(t, "the log", s.read("log"), "typed\n")
}

func TestNoDescendantOutlivesDrawbridge(t *testing.T) {
	tools := sandboxTools(t)
	for _, isolation := range []string{"auto", "copy", "off"} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT} {
			t.Run(isolation+"/"+signal.String(), func(t *testing.T) {
				t.Parallel()
				s, line := site{account: asUser, tools: tools}.build(t), newLifeline(t)
				var result strings.Builder
				cmd := s.command(t, tryArgs("echo half > a.txt; "+line.script("linger"), "--isolation", isolation)...)
				cmd.Stdout = &result
				testkit.Must(t, cmd.Start())
				child := line.child(t)
				if !answers(child) {
					t.Fatal("the child ended by itself")
				}
				testkit.Must(t, cmd.Process.Signal(signal))
				if _, err := io.ReadAll(child); err != nil {
					t.Errorf("the child lives on: %v", err)
				}
				if cmd.Wait() == nil {
					t.Error("a run that was cut short ended in success")
				}
				if signal != syscall.SIGKILL && isolation != "off" {
					wantText(t, "the result", result.String(), `"path": "a.txt"`)
				}
			})
		}
	}
}
