package view

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// A layer is how a view holds its files.
type layer interface {
	// root is the folder that has the content of every touched name.
	root() string
	// touched lists the names that may differ from the project's, each folder
	// before what it holds.
	touched() ([]entry, error)
	// forget makes names show the project again, by the next refresh.
	forget(names []string) error
	// refresh makes what is untouched show the project as it is now.
	refresh(ctx context.Context) error
	// covers reports whether a name has gone with a folder above it, which the view removed or replaced.
	covers(root *os.Root, name string) bool
	// erase makes a name that is not in root look deleted.
	erase(name string) error
	// recall makes entries count as touched, of which the layer has no trace.
	recall(entries []entry) error
}

// An entry is a name that a view has touched.
type entry struct {
	name  string
	mode  workspace.Mode // 0 if it is gone
	empty bool           // a folder that holds nothing
	// mask is the outermost folder, at or above name, that the view removed or
	// replaced, so that nothing of the project's shows below it.
	mask string
}

func (v *View) layer() layer {
	if v.Isolation == sandbox.Overlay {
		return overlayLayer{v}
	}
	return copyLayer{v}
}

// Fill gives the view its files for a turn, with the secrets in these dotenv files masked.
func (v *View) Fill(ctx context.Context, dotenvs []string) error {
	if v.Isolation == sandbox.Copy {
		v.survey.awaitStart() // a copy is what the command finds, so it must not be older
	}
	err := v.dropGoneDotenvs()
	if err == nil {
		err = v.layer().refresh(ctx)
	}
	if err == nil && v.rehearsal {
		err = v.copyInstalls(ctx)
	}
	if err == nil && v.trial != nil && len(v.trial.Changes) > 0 {
		err = v.overlayPlan(v.trial, v.trial.Changes)
		for _, c := range v.trial.Changes {
			v.Tracked = append(v.Tracked, path.Join(v.Project, c.Path.String()))
		}
	}
	if err == nil {
		err = v.maskDotenvs(dotenvs)
	}
	if err != nil {
		return v.errPreparing(err)
	}
	return nil
}

func (v *View) errPreparing(err error) error {
	return fault.New(fault.Unavailable, "cannot prepare a view of the project: %w", err).
		Then("check the free space in %s", v.Workspace().Home().Path())
}

// admitOwner lets us into a folder of a view, whatever mode the command gave it.
// While a command runs, the folder could turn into a link to any other.
func (v *View) admitOwner(dir string) error {
	info, err := os.Lstat(dir)
	if v.live || err != nil || !info.IsDir() || info.Mode().Perm()&0o700 == 0o700 {
		return nil //nolint:nilerr // reading the folder tells
	}
	return os.Chmod(dir, info.Mode().Perm()|0o700)
}

// list describes what a folder of the view holds, apart from what a running command removes meanwhile.
func (v *View) list(dir string) (infos []fs.FileInfo, err error) {
	if err := v.admitOwner(dir); err != nil {
		return nil, err
	}
	vanished := func(err error) bool {
		return v.live && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR))
	}
	children, err := os.ReadDir(dir)
	if err != nil && !vanished(err) {
		return nil, err
	}
	for _, child := range children {
		if info, err := child.Info(); err == nil {
			infos = append(infos, info)
		} else if !vanished(err) {
			return nil, err
		}
	}
	return infos, nil
}

// put makes the view hold state at name, as if a command had written it.
func (v *View) put(name string, state workspace.State, content blob.Source) error {
	root, err := os.OpenRoot(v.layer().root())
	if err != nil {
		return err
	}
	defer root.Close()
	if state == workspace.Absent && v.layer().covers(root, name) {
		return nil // making its folders would bring them back
	}
	if err := v.makeParents(root, name); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	switch state {
	case workspace.Absent:
		return v.layer().erase(name)
	case workspace.Directory:
		return root.Mkdir(name, 0o777)
	}
	data, err := blob.Read(content, state.Hash)
	if err != nil {
		return err
	}
	if state.Mode == workspace.Link {
		return root.Symlink(string(data), name)
	}
	return errors.Join(root.WriteFile(name, data, 0o600), root.Chmod(name, state.Mode.Perm()))
}

// makeParents creates the folders above name, with the modes of the project's.
func (v *View) makeParents(root *os.Root, name string) error {
	dir := path.Dir(name)
	info, err := root.Lstat(dir)
	if err == nil && info.IsDir() {
		return nil
	}
	if err := v.makeParents(root, dir); err != nil {
		return err
	}
	perm := fs.FileMode(0o777)
	if info, err := os.Lstat(filepath.Join(v.Workspace().Top(), dir)); err == nil && info.IsDir() {
		perm = info.Mode().Perm() | 0o700
	}
	return errors.Join(root.RemoveAll(dir), root.Mkdir(dir, perm))
}
