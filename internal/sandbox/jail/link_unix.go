//go:build unix

package jail

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A link carries one command's orders to the supervisor, and its events back.
// The orders are the [Command], and then signals. Their end, also by the death
// of their sender, is the order to kill.
type link struct {
	send    *gob.Encoder
	receive *gob.Decoder
}

func newLink(in io.Reader, out io.Writer) link { return link{gob.NewEncoder(out), gob.NewDecoder(in)} }

// An event answers an order, or tells that the command has stopped or ended.
type event struct {
	Failure StartError
	Granted Granted
	Stopped bool
	Ended   bool
	Status  int
}

// answer tells how an order went, and reports whether to go on.
func (l link) answer(e event, err error) bool {
	if known, ok := errors.AsType[*StartError](err); ok {
		e.Failure = *known
	} else if err != nil {
		e.Failure.Reason = err.Error()
	}
	return l.send.Encode(e) == nil && err == nil
}

func (l link) order(v any) (e event, err error) {
	if err := errors.Join(l.send.Encode(v), l.receive.Decode(&e)); err != nil {
		return e, fmt.Errorf("the sandbox's supervisor ended early: %w", err)
	}
	if e.Failure.Reason != "" {
		return e, &e.Failure
	}
	return e, nil
}

// signal needs no answer: one that cannot be sent has nobody left to receive it.
func (l link) signal(s syscall.Signal) { _ = l.send.Encode(s) }

// follow starts a command, and stands in for it until it ends. If the supervisor
// ends first, the error is [ErrEnded].
func (l link) follow(ctx context.Context, c Command, t *terminal) (status int, err error) {
	signals := make(chan os.Signal, 4)
	defer signal.Stop(signals)
	if c.Interruptible {
		signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT)
	}
	if c.Interruptible && !t.takesEveryKey() && canSuspend() {
		signal.Notify(signals, syscall.SIGTSTP)
	}
	if _, err := l.order(c); err != nil {
		return 0, err
	}
	events := make(chan event)
	go l.listen(events)
	cancelled := ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case e, open := <-events:
			switch {
			case !open:
				return 0, ErrEnded
			case e.Ended:
				return e.Status, nil
			case c.Interruptible && canSuspend():
				t.pause(suspend)
			}
			l.signal(syscall.SIGCONT)
		case s := <-signals:
			l.signal(s.(syscall.Signal))
		case <-cancelled:
			l.signal(syscall.SIGTERM)
			cancelled = nil
			overdue = time.After(grace)
			if errors.Is(context.Cause(ctx), ErrUrgent) {
				l.signal(syscall.SIGKILL)
			}
		case <-overdue:
			l.signal(syscall.SIGKILL)
		}
	}
}

func (l link) listen(events chan<- event) {
	defer close(events)
	for {
		var e event
		if l.receive.Decode(&e) != nil {
			return
		}
		events <- e
		if e.Ended {
			return
		}
	}
}
