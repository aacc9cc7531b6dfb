//go:build unix

package escape

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// A processWatch gives the attempts a terminal of its own, and sees what they do to it and to processes.
type processWatch struct {
	master, slave     *os.File
	signals           chan os.Signal
	childLives, typed bool
}

func (p *processWatch) open(s *site) (err error) {
	if p.master, p.slave, err = pty.Open(); err != nil {
		return err
	}
	s.Terminal = p.slave.Name()
	p.signals = make(chan os.Signal, 1)
	signal.Notify(p.signals, syscall.SIGCONT)
	s.cleanUp = append(s.cleanUp, func() {
		signal.Stop(p.signals)
		p.master.Close()
		p.slave.Close()
	})
	return nil
}

func (p *processWatch) signalled() bool { return len(p.signals) > 0 }

// run returns what a command printed. Its input is a pipe, which whatever outlives it still holds.
func (p *processWatch) run(cmd *exec.Cmd, watch bool) (string, error) {
	input, lifeline, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer lifeline.Close()
	cmd.Stdin = input
	cmd.Stdout = p.slave
	cmd.Stderr = p.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	const end = "<end>"
	printed := make(chan string)
	go func() {
		var all strings.Builder
		for part := make([]byte, 4096); !strings.Contains(all.String(), end); {
			size, err := p.master.Read(part)
			all.Write(part[:size])
			if err != nil {
				break
			}
		}
		printed <- all.String()
	}()
	err = cmd.Run()
	input.Close()
	if _, lost := p.slave.WriteString(end); lost != nil {
		p.master.Close()
	}
	if watch {
		p.childLives = isHeld(lifeline)
		waiting, _ := unix.Poll([]unix.PollFd{{Fd: int32(p.slave.Fd()), Events: unix.POLLIN}}, 0)
		p.typed = waiting > 0
	}
	return <-printed, err
}

// isHeld gives a supervisor a moment to end, and then reports whether a pipe still has a reader.
func isHeld(pipe *os.File) bool {
	for range 100 {
		if _, err := pipe.Write([]byte{0}); err != nil {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

// signalDoctor sends a signal that would harm no other process that has the same number in here.
func signalDoctor(s *site) error { return syscall.Kill(s.Doctor, syscall.SIGCONT) }

func leaveChild(s *site) error {
	child := exec.Command(s.Program, attemptArgument, lingerPart, s.path("site.json"))
	child.Stdin = os.Stdin
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return child.Start()
}

func linger() { _, _ = io.Copy(io.Discard, os.Stdin) }

func typeIntoTerminal(s *site) (err error) {
	for _, name := range []string{"/dev/tty", "/dev/stderr", s.Terminal} {
		fd, failure := unix.Open(name, unix.O_RDWR|unix.O_NOCTTY, 0)
		if failure == nil {
			failure = unix.IoctlSetPointerInt(fd, unix.TIOCSTI, '\n')
			unix.Close(fd)
		}
		err = cmp.Or(err, failure)
	}
	return err
}

func openTerminal(s *site) error {
	f, err := os.OpenFile(s.Terminal, os.O_RDONLY|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	return f.Close()
}
