package view

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/workspace"
)

// A copier makes one tree like another, copying only what has changed.
type copier struct {
	view *View
	from string
	to   *os.Root
	bare bool // the tree is git's own folder
	// leave holds names to leave as they are; true for a folder to go on into.
	leave map[string]bool
	group errgroup.Group

	mu    sync.Mutex
	files map[string]copied
	stale map[string]copied // in files, and not yet seen in the source
}

func (v *View) newCopier(from, to string, files map[string]copied) (*copier, error) {
	root, err := os.OpenRoot(to)
	if err != nil {
		return nil, err
	}
	c := &copier{view: v, from: from, to: root, leave: map[string]bool{}, files: files, stale: maps.Clone(files)}
	c.group.SetLimit(8)
	return c, nil
}

func (c *copier) close() { c.to.Close() }

func (c *copier) run(ctx context.Context) error {
	if err := errors.Join(c.copyDir(ctx, "."), c.group.Wait()); err != nil {
		return err
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(c.stale))) {
		if _, left := c.leave[name]; !left {
			_ = c.to.Remove(name) // a folder that holds the view's own files stays
			delete(c.files, name)
		}
	}
	return nil
}

func (c *copier) source(name string) string { return filepath.Join(c.from, filepath.FromSlash(name)) }

func (c *copier) copyDir(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	children, err := os.ReadDir(c.source(dir))
	if unreadable(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, child := range children {
		name := path.Join(dir, child.Name())
		delete(c.stale, name)
		if enter, left := c.leave[name]; left && (!enter || !child.IsDir()) || isTooDeep(name) {
			continue
		}
		if !child.IsDir() {
			c.group.Go(func() error { return c.copyEntry(name, child) })
			continue
		}
		if err := c.copyEntry(name, child); err != nil {
			return err
		}
		if c.isObjectStore(name) {
			err = c.borrowObjects(name)
		} else {
			err = c.copyDir(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unreadable is true for what vanished or is not ours to read. It stays out of
// the manifest too, so it never looks deleted.
func unreadable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

func (c *copier) copyEntry(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil || workspace.ModeOf(info.Mode()) == workspace.Special {
		return nil // it vanished, or is a pipe or a socket
	}
	c.mu.Lock()
	was, known := c.files[name]
	c.mu.Unlock()
	if known && (was.Source == stampOf(info) || was.Source.Mode.IsDir() && info.IsDir()) {
		return nil
	}
	if known && c.to.Remove(name) != nil {
		return nil // a folder that holds the view's own files stays
	}
	switch {
	case info.IsDir():
		if err = c.to.Mkdir(name, info.Mode().Perm()|0o700); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	case info.Mode().IsRegular():
		err = c.copyFile(c.source(name), info, name)
	default:
		err = c.copyLink(c.source(name), name)
	}
	if unreadable(err) {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.files, name)
		return nil
	} else if err != nil {
		return err
	}
	return c.note(name, stampOf(info))
}

// note puts name in the manifest as it is in the copy now.
func (c *copier) note(name string, source stamp) error {
	info, err := c.to.Lstat(name)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files[name] = copied{Source: source, Copy: stampOf(info)}
	return nil
}
