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

// A Level is how much the kernel enforces.
type Level int

// The levels.
const (
	Unconfined Level = iota
	// Landlocked denies writes outside [Spec.Writable], and reads of [Spec.Hidden].
	Landlocked
	// Namespaced gives the command its own read-only view of the filesystem, and
	// its own processes. Landlock, where there is any, is added on top.
	Namespaced
)

// A Spec says what a command may touch. All paths are absolute and free of links.
type Spec struct {
	Level    Level
	Overlays []Overlay // only when Namespaced
	Binds    []Bind    // likewise
	Writable []string
	Readable []string // even though they are under /tmp or a hidden folder
	Hidden   []string
	// Temp is the command's own temporary folder: its /tmp when Namespaced.
	Temp string
	// TempLink, if not empty, is a link to Temp that goes when the supervisor does.
	TempLink string
	// Landlock is the version of Landlock to use; 0 for none.
	Landlock int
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

// A StartError reports a command that never ran.
type StartError struct{ Reason string }

func (e *StartError) Error() string { return e.Reason }

func errStart(format string, args ...any) error { return &StartError{fmt.Sprintf(format, args...)} }
