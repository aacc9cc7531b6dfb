//go:build unix

package jail

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"
)

const supervisorName = "drawbridge-supervisor"

// Taking over in init lets any program that links this package be its own
// supervisor, an editor host or a test as much as the drawbridge command.
func init() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName {
		return
	}
	// The main thread, which init occupies, stays outside the confinement; that
	// is what puts the supervisor out of the command's reach.
	var first setup
	ended := make(chan int)
	go func() {
		runtime.LockOSThread()
		ended <- supervise(&first)
	}()
	status := <-ended
	os.Remove(first.Spec.TempLink) // whoever made it may have been killed
	os.Exit(status)
}

// supervise runs on a thread of its own, since the restrictions that it takes
// on, and that the command inherits, belong to a thread.
func supervise(first *setup) (status int) {
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	orders, answers := gob.NewDecoder(os.NewFile(3, "orders")), gob.NewEncoder(os.NewFile(4, "answers"))
	answer := func(err error) bool {
		var failure StartError
		if known, ok := errors.AsType[*StartError](err); ok {
			failure = *known
		} else if err != nil {
			failure.Reason = err.Error()
		}
		return answers.Encode(failure) == nil && err == nil
	}
	// Caught and not ignored, which the command would inherit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGPIPE)
	var command Command
	if orders.Decode(first) != nil || !answer(confine(*first)) || orders.Decode(&command) != nil {
		return 1
	}
	pid, err := launch(command, first.Console != "")
	answer(err)
	if err != nil {
		return 1
	}
	go func() {
		for s := syscall.Signal(0); orders.Decode(&s) == nil; {
			_ = syscall.Kill(-pid, s)
		}
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}()
	status = await(pid)
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	killDescendants()
	return status
}

// launch starts the command in a session of its own, so that the person's
// terminal is not its own to type into.
func launch(c Command, console bool) (pid int, err error) {
	if err := os.Chdir(c.Dir); err != nil {
		return 0, fmt.Errorf("cannot enter %s: %w", c.Dir, errors.Unwrap(err))
	}
	for _, entry := range c.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			_ = os.Setenv("PATH", path) // the lookup reports what comes of it
		}
	}
	program, err := exec.LookPath(c.Argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, fmt.Errorf("cannot run %s: %w", c.Argv[0], errors.Unwrap(err))
	}
	attrs := &syscall.SysProcAttr{Setsid: true}
	if console {
		attrs.Setctty = true
		attrs.Ctty = slices.IndexFunc([]int{0, 1, 2}, term.IsTerminal)
	}
	pid, err = syscall.ForkExec(program, c.Argv, &syscall.ProcAttr{Env: c.Env, Files: []uintptr{0, 1, 2}, Sys: attrs})
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", c.Argv[0], err)
	}
	return pid, nil
}

// await reaps orphans until the command itself ends.
func await(command int) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 1
		case pid != command:
		case status.Stopped():
			_ = syscall.Kill(-command, syscall.SIGCONT) // there is no shell in here to resume it
		default:
			return statusOf(status)
		}
	}
}
