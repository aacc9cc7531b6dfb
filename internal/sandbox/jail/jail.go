// Package jail runs one command under a supervisor that confines it and takes
// every descendant with it when it ends. It knows nothing of projects.
//
// The supervisor is this program again, started under another name. [Start]
// sets the confinement up and reports whether that worked; only then does
// [Process.Run] name the command, so the caller can still choose another way.
package jail

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// A Confinement is the means by which the kernel holds a command. The zero value holds nothing.
type Confinement struct {
	// Namespaces give the command a read-only view of the filesystem, and its own processes.
	Namespaces bool
	// Landlock is the version of Landlock to use, or 0 for none. Alone, it denies
	// writes outside [Spec.Writable] and reads of [Spec.Hidden].
	Landlock int
}

// BlocksWrites reports whether the command can write only where its [Spec] says.
func (c Confinement) BlocksWrites() bool { return c.Namespaces || c.Landlock > 0 }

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

// A Bind shows the writable file Source at Path.
type Bind struct{ Source, Path string }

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
	// Interruptible passes on the Ctrl-C that this process receives.
	Interruptible bool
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
	MountInside           // an overlay would hide a mount inside its folder
	UnfitUpper            // the upper layer cannot be where it is
	ForeignOwner          // an overlay could not write a file of another user or group
)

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
