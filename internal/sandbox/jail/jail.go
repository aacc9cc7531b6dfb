// Package jail runs one command under a supervisor that confines it and takes
// every descendant with it when it ends. It knows nothing of projects.
//
// The supervisor is this program again, started under another name. [Start]
// sets the confinement up and reports whether that worked; only then does
// [Process.Run] name the command, so the caller can still choose another way.
// Further commands can come in through its [Door], and are confined the same way.
package jail

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/sys/paths"
)

// A Confinement is the means by which the kernel holds a command. The zero value holds nothing.
type Confinement struct {
	// Namespaces give the command a read-only view of the filesystem, and its own processes.
	Namespaces bool
	// Landlock is the version of Landlock to use, or 0 for none. Alone, it denies
	// writes outside [Spec.Writable] and reads of [Spec.Hidden].
	Landlock int
	// Seatbelt is the program that applies a profile on macOS, or "" for none.
	Seatbelt string
}

// BlocksWrites reports whether the command can write only where its [Spec] says.
func (c Confinement) BlocksWrites() bool { return c.Namespaces || c.Landlock > 0 || c.Seatbelt != "" }

// BlocksTruncation reports whether emptying a file counts as such a write.
func (c Confinement) BlocksTruncation() bool { return c.Namespaces || c.Landlock >= LandlockTruncate }

// BlocksSockets reports whether all of the host's unix sockets are out of reach.
func (c Confinement) BlocksSockets() bool { return c.Landlock >= LandlockSockets }

// CanMount reports whether the command can be given overlays, binds and a /tmp of its own.
func (c Confinement) CanMount() bool { return c.Namespaces }

// A Spec says what a command may touch. All paths are absolute and free of links.
type Spec struct {
	Confinement
	Overlays []Overlay // only if it can mount
	Binds    []Bind    // likewise
	Writable []string
	Readable []string // even though they are under /tmp or a hidden folder
	Hidden   []string
	// Temp is the command's own temporary folder: its /tmp, if it can mount.
	Temp string
	// TempLink, if not empty, is a link to Temp that goes when the supervisor does.
	TempLink string
	// Door, if it has a path, lets further commands in.
	Door Door
	// NoNetwork leaves the command only a loopback of its own, which is down until it is set
	// up through [Process.Socket]. It needs namespaces. Under Seatbelt, there is never a network.
	NoNetwork bool
	// LocalPorts lists the ports of the host's loopback that Seatbelt lets the command connect to.
	LocalPorts []uint16
	// MaxProcesses, if it is not 0, bounds its processes and threads. It needs namespaces, and root is exempt.
	MaxProcesses uint64
}

// A Door is a socket through which commands join a supervisor's own. Other
// sandboxes may be able to reach the socket, so it takes a key as well.
type Door struct{ Path, Key string }

// Granted is what became of the parts of a [Spec] that may fail.
type Granted struct {
	// Overlays lists the paths of those that are in place.
	Overlays []string
	// Renames is whether the folders that an overlay shows can be renamed.
	Renames bool
}

// Files are a command's standard input, output and error; nil is the null device.
type Files [3]*os.File

func (f Files) attach(cmd *exec.Cmd) {
	if f[0] != nil {
		cmd.Stdin = f[0]
	}
	if f[1] != nil {
		cmd.Stdout = f[1]
	}
	if f[2] != nil {
		cmd.Stderr = f[2]
	}
}

// An Overlay shows a folder at its own path, and sends writes to Upper.
type Overlay struct {
	Path, Upper, Work string
	ReadOnly          bool
	// Optional lets the folder stay read-only if it cannot be overlaid.
	Optional bool
}

// MountsBelow lists the mounts inside dir. A folder that has any cannot be overlaid.
func MountsBelow(dir string) (points []string) {
	table, _ := os.ReadFile("/proc/self/mountinfo") // other systems have no overlays either
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			if point := unescape.Replace(fields[4]); point != dir && paths.Holds(dir, point) {
				points = append(points, point)
			}
		}
	}
	return points
}

// A Bind shows the file or folder Source at Path.
type Bind struct {
	Source, Path string
	ReadOnly     bool
}

// SeatbeltProgram is where macOS keeps it. PATH is not asked, since a project can change that.
const SeatbeltProgram = "/usr/bin/sandbox-exec"

// The versions of Landlock that brought something that matters here.
const (
	LandlockTruncate = 3
	LandlockScopes   = 6 // abstract sockets and signals
	LandlockSockets  = 9 // sockets in the filesystem
)

// A Command is what to run. Its program is looked up in the PATH of Env.
type Command struct {
	Argv []string
	Dir  string
	Env  []string
	// Interruptible passes on the Ctrl-C and Ctrl-Z that this process receives.
	Interruptible bool
}

// SetEnv returns env with entries in place of any of the same names.
func SetEnv(env []string, entries ...string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		env = slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		env = append(env, entry)
	}
	return env
}

// grace is how long a cancelled command has to end by itself.
const grace = 3 * time.Second

// An Obstacle is what keeps a system from giving a command an overlay.
type Obstacle int

// The obstacles, each of which has a remedy of its own.
const (
	Other        Obstacle = iota
	NotLinux              // no other system has overlays
	NoNamespaces          // user namespaces, or mounts in them, are not allowed
	AppArmor              // they are allowed only to programs that have a profile
	MountInside           // an overlay would hide a mount inside its folder
	UnfitUpper            // the upper layer cannot be where it is
	ForeignOwner          // an overlay could not write a file of another user or group
)

// ErrEnded says that a command which had joined another was ended with it.
var ErrEnded = errors.New("the command that it had joined has ended")

// ErrUrgent is the cause of a cancelled context whose command is to be killed without a grace period.
var ErrUrgent = errors.New("the command has to end at once")

// A StartError reports a command that never ran.
type StartError struct {
	Obstacle Obstacle
	Reason   string
}

func (e *StartError) Error() string { return e.Reason }

// Because returns the error for this obstacle.
func (o Obstacle) Because(format string, args ...any) *StartError {
	return &StartError{o, fmt.Sprintf(format, args...)}
}
