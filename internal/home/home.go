// Package home is the user's private Drawbridge folder: their settings, their
// signing key, and the state that no project file may speak for.
package home

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/paths"
)

// Env names the variable that overrides the folder's place.
const Env = "DRAWBRIDGE_HOME"

// A Home is the folder. Nothing in it is created until it is needed.
type Home struct {
	dir string

	mu  sync.Mutex
	key Key
}

// Find returns the folder named by [Env], or else ~/.drawbridge.
func Find() (*Home, error) {
	dir := os.Getenv(Env)
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return nil, fault.New(fault.Unavailable, "cannot find your home folder: %w", err).
				Then("set HOME or %s", Env)
		}
		dir = filepath.Join(user, ".drawbridge")
	}
	if err := checkOwner(dir); err != nil {
		return nil, err
	}
	return At(dir)
}

// At returns the folder at dir.
func At(dir string) (*Home, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return &Home{dir: paths.Real(abs)}, nil
}

// Path joins names to the folder's path.
func (h *Home) Path(names ...string) string {
	return filepath.Join(append([]string{h.dir}, names...)...)
}

// ProjectPath is the folder that is named after the path top. [Home.Project] also follows a move.
func (h *Home) ProjectPath(top string) string {
	sum := sha256.Sum256([]byte(top))
	return h.Path("projects", hex.EncodeToString(sum[:8]))
}

// MakeDir creates a private folder and its parents.
func MakeDir(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return fault.New(fault.Unavailable, "cannot create Drawbridge's folder: %w", err).
			Then("make it writable or set %s (inside a sandbox it is out of reach on purpose)", Env)
	}
	return nil
}
