// Package filetree copies, measures and removes files in the trees that commands leave behind.
package filetree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// Remove is [os.RemoveAll] for trees with folders that deny their owner.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what this cannot mend
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// RemoveMany is [Remove] for a tree that may hold thousands of files.
// Each removal may wait for the disk, so it makes several at once.
func RemoveMany(dir string) error {
	if root, err := os.OpenRoot(dir); err == nil {
		var group errgroup.Group
		group.SetLimit(16)
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				group.Go(func() error { return root.Remove(name) })
			}
			return nil
		})
		_ = group.Wait() // Remove reports whatever stays
		root.Close()
	}
	return Remove(dir)
}

// Size adds up the sizes of all that is in dir.
func Size(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil // what cannot be read is not counted
	})
	return bytes
}

// Copy makes name in root a new file with the content, mode and time of source, whose info is given.
func Copy(source string, info fs.FileInfo, root *os.Root, name string) error {
	if clone(source, root, name) {
		return nil
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	// Build tools go by the modification time.
	return errors.Join(err, to.Chmod(info.Mode().Perm()), to.Close(),
		root.Chtimes(name, info.ModTime(), info.ModTime()))
}
