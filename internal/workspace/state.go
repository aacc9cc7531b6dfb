package workspace

import (
	"fmt"
	"io/fs"
	"strconv"

	"drawbridge/internal/sys/blob"
)

// A Mode is a type and permission bits, numbered as git and stat(2) do.
type Mode uint32

// The types of thing that can be at a path.
const (
	File    Mode = 0o100000
	Link    Mode = 0o120000
	Folder  Mode = 0o040000
	Special Mode = 0o010000 // a pipe, socket or device, which no plan touches
)

// Type returns m without its permission bits.
func (m Mode) Type() Mode { return m &^ 0o7777 }

// Perm returns the permission bits. Only files have any.
func (m Mode) Perm() fs.FileMode { return fs.FileMode(m & 0o777) }

func (m Mode) String() string { return fmt.Sprintf("%06o", uint32(m)) }

// MarshalText implements [encoding.TextMarshaler].
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Mode) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 8, 32)
	*m = Mode(n)
	return err
}

// ModeOf converts a mode from the os package.
func ModeOf(m fs.FileMode) Mode {
	switch {
	case m.IsRegular():
		return File | Mode(m.Perm())
	case m.IsDir():
		return Folder
	case m&fs.ModeSymlink != 0:
		return Link
	}
	return Special
}

// NewFileMode is the mode that the user's umask gives a new file.
func NewFileMode() Mode { return File | 0o666&^Mode(umask) }

// A State is what is at a path. Equal states are the same to a reviewer.
type State struct {
	Hash string `json:"hash"` // of a file's content or a link's target; else a word
	Mode Mode   `json:"mode,omitzero"`
	Size int64  `json:"size,omitzero"`
}

// The states without content.
var (
	Absent    = State{Hash: "absent"}
	Directory = State{Hash: "directory", Mode: Folder}
	// Unknown stands for what was at a path before someone changed it. It
	// equals no real state, so a change that starts from it is in conflict.
	Unknown = State{Hash: "unknown"}
)

// StateOf describes content that is to be written with the given mode.
func StateOf(content []byte, mode Mode) State {
	return State{Hash: blob.Hash(content), Mode: mode, Size: int64(len(content))}
}

// IsFile reports whether s is an ordinary file.
func (s State) IsFile() bool { return s.Mode.Type() == File }

// HasContent reports whether s is a file or a link.
func (s State) HasContent() bool { return s.IsFile() || s.Mode == Link }

// InGit returns the state as git knows it: with no folders, and only two modes for a file.
func (s State) InGit() State {
	switch {
	case s == Directory:
		return Absent
	case s.IsFile() && s.Mode&0o100 != 0:
		s.Mode = File | 0o755
	case s.IsFile():
		s.Mode = File | 0o644
	}
	return s
}
