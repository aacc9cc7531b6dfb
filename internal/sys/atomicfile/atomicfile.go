// Package atomicfile writes files so that, whatever crashes, a reader finds
// the old content or the new and never a part.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/sys/crashpoint"
)

// TempPrefix begins the name of a file that is still being written.
const TempPrefix = ".drawbridge-tmp-"

// Write durably replaces the file at path.
func Write(path string, data []byte, perm fs.FileMode) error {
	return Stream(path, perm, writing(data))
}

// Stream is [Write] for content that fill produces.
func Stream(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	return inParent(path, func(dir *os.Root, name string) error {
		return publish(dir, name, perm, fill, dir.Rename)
	})
}

// WriteIn is [Write] for a name inside root.
func WriteIn(root *os.Root, name string, data []byte, perm fs.FileMode) error {
	return publish(root, name, perm, writing(data), root.Rename)
}

// A File is content for a name inside a root.
type File struct {
	Root *os.Root
	Name string
	Data []byte
}

// WriteAll is [WriteIn] for several files, which appear in order once first has
// succeeded. Their flushes overlap with each other and with first, so the whole
// takes about as long as one write.
func WriteAll(first func() error, perm fs.FileMode, files ...File) (err error) {
	temps := make([]string, len(files))
	var filling, flushing errgroup.Group
	for i, f := range files {
		temps[i] = tempBeside(f.Name)
		filling.Go(func() error {
			return crashpoint.Do("write "+f.Name,
				func() error { return fillFile(f.Root, temps[i], perm, writing(f.Data)) })
		})
	}
	err = first()
	err = cmp.Or(err, filling.Wait())
	for i, f := range files {
		if err == nil {
			err = crashpoint.Do("publish "+f.Name, func() error { return f.Root.Rename(temps[i], f.Name) })
		}
		if err != nil {
			_ = f.Root.Remove(temps[i])
		}
	}
	if err != nil {
		return err
	}
	for _, f := range files {
		flushing.Go(func() error { return SyncDir(f.Root, filepath.Dir(f.Name)) })
	}
	return flushing.Wait()
}

// Create is [Write] for a new file: it fails with [fs.ErrExist] if there is one.
func Create(path string, data []byte, perm fs.FileMode) error {
	return inParent(path, func(dir *os.Root, name string) error {
		return publish(dir, name, perm, writing(data), func(temp, name string) error {
			defer func() { _ = dir.Remove(temp) }()
			return dir.Link(temp, name)
		})
	})
}

// Rename durably moves a file within one folder.
func Rename(from, to string) error {
	return inParent(to, func(dir *os.Root, name string) error {
		err := crashpoint.Do("rename to "+name, func() error { return dir.Rename(filepath.Base(from), name) })
		if err != nil {
			return err
		}
		return SyncDir(dir, ".")
	})
}

// Sweep removes the unfinished files that a crash left in dir. Nobody may be
// writing there meanwhile.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has nothing to free
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), TempPrefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// SyncDir makes the entries of a folder inside root durable.
func SyncDir(root *os.Root, name string) error {
	if runtime.GOOS == "windows" {
		return nil // a folder cannot be flushed there
	}
	dir, err := root.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network and FUSE filesystems cannot flush a folder either.
	if err := dir.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func inParent(path string, do func(dir *os.Root, name string) error) error {
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(dir, filepath.Base(path))
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func publish(
	root *os.Root, name string, perm fs.FileMode, fill func(io.Writer) error, place func(temp, name string) error,
) error {
	temp := tempBeside(name)
	err := crashpoint.Do("write "+name, func() error { return fillFile(root, temp, perm, fill) })
	if err == nil {
		err = crashpoint.Do("publish "+name, func() error { return place(temp, name) })
	}
	if err != nil {
		_ = root.Remove(temp)
		return err
	}
	return SyncDir(root, filepath.Dir(name))
}

func tempBeside(name string) string { return filepath.Join(filepath.Dir(name), TempPrefix+rand.Text()) }

func fillFile(root *os.Root, name string, perm fs.FileMode, fill func(io.Writer) error) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer f.Close()
	w := bufio.NewWriter(f)
	if err := fill(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return f.Sync()
}
