//go:build unix

package jail

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// A Process is a supervisor that is ready for its command.
//
// Orders go down one pipe: the setup, the command, then signals. Its closing,
// also by this process's death, is the order to kill everything. Each of the
// first two orders is answered up another pipe with a [StartError], which
// is empty for success.
type Process struct {
	cmd      *exec.Cmd
	orders   *os.File
	answers  *os.File
	send     *gob.Encoder
	receive  *gob.Decoder
	terminal *terminal
	tempLink string
}

// A setup is the first order.
type setup struct {
	Spec    Spec
	Console string // the name of the command's terminal, if it has one
}

// Start starts a supervisor and waits until its confinement is in place.
func Start(spec Spec, files Files) (_ *Process, err error) {
	self, err := Executable()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: self, Args: []string{supervisorName}, Env: []string{}, Dir: "/"}
	cmd.SysProcAttr = attributes(spec.Confinement)
	p := &Process{cmd: cmd, tempLink: spec.TempLink}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if p.terminal, err = replaceTerminal(&files); err != nil {
		return nil, err
	}
	files.attach(p.cmd)
	if err := p.start(); err != nil {
		return nil, err
	}
	if err := p.order(setup{Spec: spec, Console: p.terminal.name()}); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) start() error {
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirOrders.Close()
	p.orders = orders
	p.send = gob.NewEncoder(orders)
	answers, theirAnswers, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirAnswers.Close()
	p.answers = answers
	p.receive = gob.NewDecoder(answers)
	p.cmd.ExtraFiles = []*os.File{theirOrders, theirAnswers}
	return explainStart(p.cmd.Start(), p.cmd.SysProcAttr)
}

func (p *Process) order(v any) error {
	var failure StartError
	if err := errors.Join(p.send.Encode(v), p.receive.Decode(&failure)); err != nil {
		return fmt.Errorf("the sandbox's supervisor ended early: %w", err)
	}
	if failure.Reason != "" {
		return &failure
	}
	return nil
}

// Run runs the command, and returns its exit status once it and all that it
// started have ended: 128 plus the signal, if one killed it. When ctx is done,
// the command is asked to end, and soon after killed.
func (p *Process) Run(ctx context.Context, c Command) (status int, err error) {
	signals := make(chan os.Signal, 4)
	if c.Interruptible {
		signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT)
		defer signal.Stop(signals)
	}
	defer p.terminal.relay()()
	if err := p.order(c); err != nil {
		return 0, err
	}
	ended := make(chan struct{})
	go func() {
		_ = p.cmd.Wait() // the status is in ProcessState
		close(ended)
	}()
	cancelled, overdue := ctx.Done(), (<-chan time.Time)(nil)
	for {
		// A signal that cannot be sent has nobody left to receive it.
		select {
		case <-ended:
			return statusOf(p.cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
		case s := <-signals:
			_ = p.send.Encode(s.(syscall.Signal))
		case <-cancelled:
			_ = p.send.Encode(syscall.SIGTERM)
			cancelled, overdue = nil, time.After(grace)
		case <-overdue:
			p.orders.Close()
		}
	}
}

func statusOf(s syscall.WaitStatus) int {
	if s.Signaled() {
		return 128 + int(s.Signal())
	}
	return s.ExitStatus()
}

// Close ends the supervisor and whatever it still runs.
func (p *Process) Close() {
	p.orders.Close()
	if p.cmd.Process != nil && p.cmd.ProcessState == nil {
		_ = p.cmd.Wait()
	}
	p.answers.Close()
	p.terminal.close()
	if p.tempLink != "" {
		os.Remove(p.tempLink)
	}
}
