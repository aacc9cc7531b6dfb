//go:build unix

package jail

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// canSuspend reports whether this process is a shell's foreground job. Any other
// would have nobody to resume it.
func canSuspend() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, _ := unix.Getpgid(0)
	session, _ := unix.Getsid(0)
	return group != session && inForeground(tty)
}

// suspend stops the job that this process is part of, and returns once it is resumed.
func suspend() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, unix.SIGCONT)
	defer signal.Stop(resumed)
	if unix.Kill(0, unix.SIGSTOP) == nil {
		<-resumed
	}
}

// inForeground is false for a background job, which reading would stop.
func inForeground(tty *os.File) bool {
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err != nil || int(int32(group)) == own
}
