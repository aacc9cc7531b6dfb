// Package workspace is the only code that writes a plan into a project.
//
// It gives three guarantees. A [Path] cannot name anything outside the project,
// or git's or Drawbridge's own files, or a credential file, and no link is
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

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/sys/paths"
)

// RecordsDir is the folder, at the top of a work tree, that holds its records.
const RecordsDir = ".drawbridge"

// A Workspace is an open project: a folder, and the git work tree around it.
// Projects in one work tree share a lock, a journal and their records.
type Workspace struct {
	root     *os.Root // the work tree
	sub      string   // the project within it, with slashes; "." for the top
	home     *home.Home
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
	if inHome || checkSpelling(filepath.Base(dir)) != nil || checkSpelling(w.sub) != nil {
		root.Close()
		return nil, fault.New(fault.InvalidWorkspace, "%s holds git's or Drawbridge's own files, or credentials", dir).
			Then("choose the project's folder with --project")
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
	case tooWide(dir):
		return "", fault.New(fault.InvalidWorkspace, "%s is the root or your home folder, not a project", dir).Then(next)
	}
	return dir, nil
}

func tooWide(dir string) bool {
	user, err := os.UserHomeDir()
	return filepath.Dir(dir) == dir || err == nil && paths.Real(user) == dir
}

// workTree returns the top of the git work tree around dir, or else dir. A home
// folder that is kept in git does not count.
func workTree(dir string) string {
	for at := dir; !tooWide(at); at = filepath.Dir(at) {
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
	return filepath.Join(w.home.ProjectPath(w.Top()), filepath.Join(names...))
}

// At returns the project whose [Workspace.Sub] is sub. It stays open as long as w does.
func (w *Workspace) At(sub string) *Workspace {
	other := *w
	other.sub = sub
	return &other
}

// Records opens the work tree's records folder.
func (w *Workspace) Records() (*os.Root, error) {
	dir, err := openFolder(w.root, RecordsDir)
	if errors.Is(err, errNotFolder) {
		return nil, fault.New(fault.InvalidState, "%s is a link or a file, not a folder", filepath.Join(w.Top(), RecordsDir)).Then("move it away")
	}
	return dir, err
}

// MakeRecords is [Workspace.Records], creating the folder if need be.
func (w *Workspace) MakeRecords() (*os.Root, error) {
	if err := w.root.Mkdir(RecordsDir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fault.New(fault.Unavailable, "cannot keep records in %s: %w", w.Top(), err).Then("make the project writable, or free some space")
	}
	return w.Records()
}

// fromTop is p's name relative to the work tree.
func (w *Workspace) fromTop(p Path) string { return path.Join(w.sub, p.name) }
