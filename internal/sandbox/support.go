package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"drawbridge/internal/network"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/paths"
)

// Support is what this system can enforce for a project.
type Support struct {
	Report
	Landlock int      `json:"landlock_version"`
	Advice   []string `json:"advice"` // how to get more
	// NoGuard is why the guard cannot be enforced, if it cannot.
	NoGuard string `json:"guard_obstacle,omitempty"`
	// AppArmor is a shell command that gives this program the profile which it lacks.
	AppArmor string `json:"apparmor_command,omitempty"`
}

// Support describes the box, which an obstacle, if there is one, kept from being an overlay.
func (b *Box) Support(obstacle *jail.StartError) *Support {
	s := &Support{Report: b.Report, Landlock: b.Confinement.Landlock, Advice: []string{}}
	s.Network = network.Report{} // no command has had any
	if err := CheckGuard(); err != nil {
		s.NoGuard = err.Error()
	}
	if obstacle != nil {
		s.Advice = append(s.Advice, remedy(obstacle.Obstacle, b.project.Top()))
	}
	if obstacle != nil && obstacle.Obstacle == jail.AppArmor {
		program, _ := os.Executable() // Linux, which alone has AppArmor, always knows it
		s.AppArmor = appArmorCommand(paths.Real(program))
	}
	switch {
	case runtime.GOOS != "linux":
	case s.Landlock == 0:
		s.Advice = append(s.Advice, "Enable Landlock: it needs Linux 5.13 or later, "+
			"landlock in the kernel's lsm= option, and a container profile that allows its calls.")
	case !b.Confinement.BlocksSockets():
		const advice = "A kernel with Landlock version %d or later shuts off all of the host's unix sockets."
		s.Advice = append(s.Advice, fmt.Sprintf(advice, jail.LandlockSockets))
	}
	return s
}

func remedy(obstacle jail.Obstacle, top string) string {
	switch obstacle {
	case jail.NotLinux:
		return "Run Drawbridge in Linux, such as a virtual machine or WSL 2, for a sandbox that the kernel enforces."
	case jail.NoNamespaces:
		return namespaceAdvice()
	case jail.AppArmor:
		return "Load the AppArmor profile below. It lets whatever is at this program's path make user namespaces, " +
			"so keep the program where only root can write."
	case jail.ForeignOwner:
		return fmt.Sprintf(`Give the project's files your own user and group: chown -R "$(id -u):$(id -g)" %q`, top)
	case jail.MountInside:
		return "Move that mount out of the project, and link to it."
	case jail.UnfitUpper:
		return "Set DRAWBRIDGE_HOME to a folder on ext4, XFS or Btrfs, outside the project."
	}
	return "Overlays need Linux 5.12 or later, with the project and DRAWBRIDGE_HOME on local disks."
}

func namespaceAdvice() string {
	for _, s := range []struct{ setting, blocking, advice string }{
		{"kernel/unprivileged_userns_clone", "0", "Allow user namespaces: sysctl kernel.unprivileged_userns_clone=1"},
		{"user/max_user_namespaces", "0", "Allow user namespaces: sysctl user.max_user_namespaces=10000"},
	} {
		if value, err := os.ReadFile("/proc/sys/" + s.setting); err == nil &&
			strings.TrimSpace(string(value)) == s.blocking {
			return s.advice
		}
	}
	return "In a container, allow user namespaces and an unmasked /proc, or run Drawbridge on the host."
}
