// Package workspace is the only code that writes a plan into a project.
//
// It gives three guarantees. A [Path] cannot name anything outside the project,
// or git's or Drawbridge's own files, and no link is
// followed on the way to it. [Lock.Apply] writes all of a set of changes or
// none. And [Lock.Recover] finishes whatever a crash interrupted, without
// undoing what a person did since.
package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
)

// RecordsDir is the folder, at the top of a work tree, in which earlier releases
// kept its records. The names of a write's own files begin the same way.
const RecordsDir = ".drawbridge"

// A Workspace is an open project: a folder, and the git work tree around it.
// Projects in one work tree share a lock, a journal and their records.
type Workspace struct {
	root     *os.Root // the work tree
	sub      string   // the project within it, with slashes; "." for the top
	home     *home.Home
	state    *home.Project
	reserved []string // Drawbridge's home and git's folder, where they are inside under another name
	last     *lastFolder
}

// Open opens the project in dir. It creates nothing.
func Open(dir string, h *home.Home) (*Workspace, error) {
	dir, err := projectDir(dir)
	if err != nil {
		return nil, err
	}
	top := workTree(dir)
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, fault.New(fault.InvalidWorkspace, "cannot open the project: %w", err).Then("check its permissions")
	}
	w := &Workspace{root: root, home: h}
	w.sub, _ = paths.Inside(top, dir)
	for _, special := range []string{h.Path(), git.Dir(top)} {
		if rel, ok := paths.Inside(top, special); ok {
			w.reserved = append(w.reserved, fold(rel))
		}
	}
	_, inHome := paths.Inside(h.Path(), dir)
	names := []string{filepath.Base(dir), w.sub}
	if inHome || slices.ContainsFunc(names, isReserved) || slices.ContainsFunc(names, isCredential) {
		root.Close()
		return nil, fault.New(fault.InvalidWorkspace, "%s holds git's or Drawbridge's own files, or credentials", dir).
			Then("choose the project's folder with --project")
	}
	if w.state, err = h.Project(top); err != nil {
		root.Close()
		return nil, err
	}
	return w, nil
}

func projectDir(given string) (string, error) {
	dir, err := filepath.Abs(given)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(dir)
	}
	const next = "run Drawbridge in the project's folder, or name it with --project"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fault.New(fault.InvalidWorkspace, "the project folder %s does not exist", given).Then(next)
	case err != nil:
		return "", fault.New(fault.InvalidWorkspace, "cannot open the project: %w", err).Then(next)
	case !info.IsDir():
		return "", fault.New(fault.InvalidWorkspace, "%s is not a folder", given).Then(next)
	case TooWide(dir):
		return "", fault.New(fault.InvalidWorkspace, "%s is the root or your home folder, not a project", dir).
			Then(next)
	}
	return dir, nil
}

// TooWide reports whether a real path is the root or the home folder, which are never a project.
func TooWide(dir string) bool {
	user, err := os.UserHomeDir()
	return filepath.Dir(dir) == dir || err == nil && paths.Real(user) == dir
}

// workTree returns the top of the git work tree around dir, or else dir. A home
// folder that is kept in git does not count.
func workTree(dir string) string {
	for at := dir; !TooWide(at); at = filepath.Dir(at) {
		if git.Dir(at) != "" {
			return at
		}
	}
	return dir
}

// Close releases the project.
func (w *Workspace) Close() error { return w.root.Close() }

// Dir is the project's folder.
func (w *Workspace) Dir() string { return filepath.Join(w.Top(), filepath.FromSlash(w.sub)) }

// Top is the top of the work tree, or the project's folder outside git.
func (w *Workspace) Top() string { return w.root.Name() }

// Sub is the project's slash-separated place in the work tree: "." for the top.
func (w *Workspace) Sub() string { return w.sub }

// Home is the user's Drawbridge folder.
func (w *Workspace) Home() *home.Home { return w.home }

// StatePath joins names to the work tree's folder in the user's Drawbridge folder.
func (w *Workspace) StatePath(names ...string) string {
	return filepath.Join(w.state.Dir, filepath.Join(names...))
}

// At returns the project whose [Workspace.Sub] is sub. It stays open as long as w does.
func (w *Workspace) At(sub string) *Workspace {
	other := *w
	other.sub = sub
	return &other
}

// MakeState creates the work tree's folder in the user's Drawbridge folder.
func (w *Workspace) MakeState() error { return w.state.Make() }

// Relocated returns where a path is now, if it dates from before the work tree was moved.
func (w *Workspace) Relocated(old string) string {
	for _, top := range slices.Backward(w.state.Tops()) {
		if rel, inside := paths.Inside(top, old); inside {
			return filepath.Join(w.Top(), rel)
		}
	}
	return old
}

// OldRecords opens the work tree's [RecordsDir].
func (w *Workspace) OldRecords() (*os.Root, error) { return openFolder(w.root, RecordsDir) }

// fromTop is p's name relative to the work tree.
func (w *Workspace) fromTop(p Path) string { return path.Join(w.sub, p.name) }
