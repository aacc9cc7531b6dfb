//go:build unix

package jail

import (
	"os"
	"slices"
	"syscall"
)

// Detached starts a process that no terminal's signal reaches.
func Detached() *syscall.SysProcAttr { return attributes(Spec{}) }

// Supervised reports whether this process descends from a supervisor.
func Supervised() bool { return descendsFrom(supervisorName, sandboxName) }

// Sandboxed reports whether that supervisor is a sandbox's.
func Sandboxed() bool { return descendsFrom(sandboxName) }

func descendsFrom(names ...string) bool {
	for pid := os.Getppid(); pid > 0; {
		var command string
		command, pid = describeProcess(pid)
		if slices.Contains(names, command) {
			return true
		}
	}
	return false
}
