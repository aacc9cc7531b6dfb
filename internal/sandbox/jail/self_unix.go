//go:build unix

package jail

import (
	"os"
	"syscall"
)

// Detached starts a process that no terminal's signal reaches.
func Detached() *syscall.SysProcAttr { return attributes(Confinement{}) }

// Supervised reports whether this process descends from a supervisor.
func Supervised() bool {
	for pid := os.Getppid(); pid > 0; {
		var command string
		command, pid = describeProcess(pid)
		if command == supervisorName {
			return true
		}
	}
	return false
}
