package view

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"drawbridge/internal/sandbox"
)

// BecomeCopy turns an overlay into a copy that holds the same. Until the record
// is saved the overlay is untouched, so an interruption loses nothing.
func (v *View) BecomeCopy(ctx context.Context, reason string, ownPath bool) error {
	overlay := v.record
	upper, gitUpper := v.path(upperDir), v.gitPath()
	v.Isolation = sandbox.Copy
	v.Fallback = reason
	v.OwnPath = ownPath
	if v.IsNew() {
		clear(v.Bases)
		return removeAll(upper, gitUpper) // what a failed attempt at an overlay made
	}
	v.Git = gitLayer + "-copy"
	if err := v.flatten(ctx, upper, gitUpper); err != nil {
		_ = v.removeCopy() // the next attempt begins with that
		v.record = overlay
		return v.errPreparing(err)
	}
	if err := v.save(); err != nil {
		return err
	}
	return removeAll(upper, gitUpper)
}

func (v *View) removeCopy() error { return removeAll(v.inCopy(), v.gitPath(), v.path(manifestFile)) }

// flatten makes a new copy of the project, and lays the upper layers over it.
func (v *View) flatten(ctx context.Context, upper, gitUpper string) error {
	if err := v.removeCopy(); err != nil {
		return err
	}
	if err := v.layer().refresh(ctx); err != nil {
		return err
	}
	for layer, tree := range map[string]string{upper: v.inCopy(), gitUpper: v.gitPath()} {
		if _, err := os.Stat(layer); err != nil {
			continue // most repositories are inside their work tree
		}
		c, err := v.newCopier(v.Workspace().Top(), tree, nil)
		if err != nil {
			return err
		}
		defer c.close()
		if err := c.layOver(layer); err != nil {
			return err
		}
	}
	return nil
}

// layOver makes the copy look as an overlay with this upper layer would.
func (c *copier) layOver(upper string) error {
	return fs.WalkDir(os.DirFS(upper), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		source := filepath.Join(upper, name)
		info, err := entry.Info()
		if err != nil {
			return err
		}
		below, err := c.to.Lstat(name)
		if err == nil && below.IsDir() && info.IsDir() && !isOpaque(source) {
			return nil
		}
		if err := c.to.RemoveAll(name); err != nil {
			return err
		}
		switch info.Mode().Type() {
		case fs.ModeDir:
			return c.to.Mkdir(name, info.Mode().Perm()|0o700)
		case fs.ModeSymlink:
			return c.copyLink(source, name)
		case 0:
			return c.copyFile(source, info, name)
		}
		return nil // a whiteout, which stands for a deletion, or a pipe or a socket
	})
}
