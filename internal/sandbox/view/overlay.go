package view

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"drawbridge/internal/workspace"
)

// An overlayLayer is the upper layer of an overlay on the project. It holds
// only what was written, so the cost of reading it is proportional to the size of the change.
type overlayLayer struct{ *View }

func (o overlayLayer) root() string { return o.path(upperDir) }

func (o overlayLayer) refresh(context.Context) error {
	top, err := os.Stat(o.Workspace().Top())
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(o.root(), 0o700), os.Chmod(o.root(), top.Mode().Perm()|0o700)); err != nil {
		return err
	}
	for _, name := range o.Hidden {
		if err := o.put(name, workspace.Absent, nil); err != nil {
			return err
		}
	}
	return nil
}

func (o overlayLayer) covers(root *os.Root, name string) bool {
	upper := workspace.TreeOf(root)
	if _, err := upper.Lstat(name); err == nil {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		info, err := upper.Lstat(dir)
		if err == nil && (!info.IsDir() || isOpaque(o.path(upperDir, dir))) {
			return true
		}
	}
	return false
}

func (o overlayLayer) erase(name string) error { return makeWhiteout(o.path(upperDir, name)) }

func (o overlayLayer) recall(entries []entry) error {
	root, err := os.OpenRoot(o.root())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, e := range entries {
		parent, err := workspace.TreeOf(root).Lstat(path.Dir(e.name))
		_, gone := o.Workspace().WorkTree().Lstat(e.name)
		if err != nil || !parent.IsDir() || gone != nil {
			continue // what stands in the place of its folder hides it, or there is nothing to hide
		}
		if err := o.erase(e.name); err != nil {
			return err
		}
	}
	return nil
}

func (o overlayLayer) forget(names []string) error {
	// Deepest first. A folder that still holds something stays.
	for _, name := range slices.Backward(names) {
		_ = os.Remove(o.path(upperDir, name))
	}
	return nil
}

func (o overlayLayer) touched() ([]entry, error) {
	w := overlayWalk{overlayLayer: o}
	err := w.walk(".", "")
	return w.entries, err
}

type overlayWalk struct {
	overlayLayer
	entries []entry
}

func (w *overlayWalk) walk(dir, mask string) error {
	children, err := w.list(w.path(upperDir, dir))
	if err != nil {
		return err
	}
	self, present := len(w.entries)-1, map[string]bool{}
	for _, info := range children {
		e := entry{name: path.Join(dir, info.Name()), mode: workspace.ModeOf(info.Mode()), mask: mask}
		present[info.Name()] = true
		if info.Mode()&fs.ModeCharDevice != 0 { // a whiteout: no command can make any other device
			e.mode = 0
			if slices.Contains(w.Hidden, e.name) {
				continue
			}
		}
		if err := w.add(e); err != nil {
			return err
		}
	}
	if self >= 0 && dir != "." {
		w.entries[self].empty = !slices.ContainsFunc(w.entries[self+1:], func(e entry) bool { return e.mode != 0 })
	}
	if mask != "" {
		w.addGone(dir, mask, present)
	}
	return nil
}

func (w *overlayWalk) add(e entry) error {
	if isTooDeep(e.name) {
		w.entries = append(w.entries, e)
		return nil
	}
	if e.mode == workspace.Folder {
		if err := w.admitOwner(w.path(upperDir, e.name)); err != nil {
			return err
		}
		if isOpaque(w.path(upperDir, e.name)) {
			e.mask = cmp.Or(e.mask, e.name)
		}
		w.entries = append(w.entries, e)
		return w.walk(e.name, e.mask)
	}
	info, err := os.Lstat(filepath.Join(w.Workspace().Top(), e.name))
	wasFolder := err == nil && info.IsDir() || w.Bases[e.name] == workspace.Directory
	if wasFolder {
		e.mask = cmp.Or(e.mask, e.name)
	}
	w.entries = append(w.entries, e)
	if e.mask != "" {
		w.addGone(e.name, e.mask, nil)
	}
	return nil
}

// addGone adds all that the project has in dir, and a mask keeps from showing.
func (w *overlayWalk) addGone(dir, mask string, present map[string]bool) {
	children, _, _ := w.Workspace().WorkTree().List(dir) // it may well be no folder
	for _, child := range children {
		name := path.Join(dir, child.Name())
		if !present[child.Name()] && !slices.Contains(w.Hidden, name) {
			w.entries = append(w.entries, entry{name: name, mask: mask})
			if child.IsDir() && !isTooDeep(name) {
				w.addGone(name, mask, nil)
			}
		}
	}
}
