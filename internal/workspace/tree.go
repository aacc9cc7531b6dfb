package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"drawbridge/internal/sys/blob"
)

// A Tree reads a folder without following any link in it.
type Tree struct {
	root *os.Root
	sub  string
	last *lastFolder // nil outside a pass
}

// TreeOf reads root.
func TreeOf(root *os.Root) Tree { return Tree{root: root, sub: "."} }

// ReadBelow reads up to limit bytes of a file in base, and follows no link. What cannot be read is empty.
func ReadBelow(base, name string, limit int64) []byte {
	root, err := os.OpenRoot(base)
	if err != nil {
		return nil
	}
	defer root.Close()
	r, mode, err := TreeOf(root).open(name)
	if err != nil || mode.Type() != File {
		return nil
	}
	defer r.Close()
	text, _ := io.ReadAll(io.LimitReader(r, limit))
	return text
}

// WorkTree reads the whole work tree, by names relative to its top.
func (w *Workspace) WorkTree() Tree { return TreeOf(w.root) }

func (w *Workspace) tree() Tree { return Tree{w.root, w.sub, w.last} }

// Stat hashes what is at p.
func (w *Workspace) Stat(p Path) (State, error) { return w.tree().Stat(p.name) }

// Lstat describes what is at p without reading it.
func (w *Workspace) Lstat(p Path) (fs.FileInfo, error) { return w.tree().Lstat(p.name) }

// Content opens the content of the file, or the target of the link, at p.
func (w *Workspace) Content(p Path) (io.ReadCloser, error) { return w.tree().Content(p.name) }

// AsBlob offers the file at p as the blob with this hash. Reading it shows whether it still is.
func (w *Workspace) AsBlob(p Path, hash string) blob.Set {
	return blob.Set{hash: func() (io.ReadCloser, error) { return w.Content(p) }}
}

var errNotFolder = fmt.Errorf("a link or a file is in the place of a folder: %w", fs.ErrNotExist)

// openFolder opens one child of parent. [os.Root] follows links that stay
// inside it, so the folder that opened must be the one that was looked at.
func openFolder(parent *os.Root, name string) (*os.Root, error) {
	seen, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, errNotFolder
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(seen, opened) {
		dir.Close()
		return nil, errNotFolder
	}
	return dir, nil
}

// folder opens the named folder.
func (t Tree) folder(name string) (*os.Root, error) {
	dir := t.root
	for part := range strings.SplitSeq(path.Join(t.sub, name), "/") {
		next, err := openFolder(dir, part)
		if dir != t.root {
			dir.Close()
		}
		if err != nil {
			return nil, err
		}
		dir = next
	}
	return dir, nil
}

// inParent calls do with the folder that holds name, and name's last part.
func (t Tree) inParent(name string, do func(dir *os.Root, base string) error) error {
	if t.last != nil {
		if err := t.last.moveTo(t, path.Dir(name)); err != nil {
			return err
		}
		return do(t.last.dir, path.Base(name))
	}
	dir, err := t.folder(path.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(dir, path.Base(name))
}

// Lstat describes what is at name. Below a link or a file there is nothing.
func (t Tree) Lstat(name string) (info fs.FileInfo, err error) {
	err = t.inParent(name, func(dir *os.Root, base string) error {
		info, err = dir.Lstat(base)
		return err
	})
	return info, err
}

// Stat hashes what is at name.
func (t Tree) Stat(name string) (State, error) { return t.StatAndCopy(name, io.Discard) }

// StatAndCopy also writes to w the very content that it hashes.
func (t Tree) StatAndCopy(name string, w io.Writer) (State, error) {
	content, mode, err := t.open(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Absent, nil
	case err != nil:
		return State{}, err
	case mode == Folder:
		return Directory, nil
	case mode == Special:
		return State{Hash: "special", Mode: Special}, nil
	}
	defer content.Close()
	hash, size, err := blob.HashOf(io.TeeReader(content, w))
	return State{Hash: hash, Mode: mode, Size: size}, err
}

// Content opens the content of the file, or the target of the link, at name.
func (t Tree) Content(name string) (io.ReadCloser, error) {
	content, _, err := t.open(name)
	if err == nil && content == nil {
		err = fmt.Errorf("%s is not a file: %w", name, fs.ErrNotExist)
	}
	return content, err
}

func (t Tree) open(name string) (content io.ReadCloser, mode Mode, err error) {
	err = t.inParent(name, func(dir *os.Root, base string) error {
		// An editor's save can replace the file between the look and the open.
		for range 10 {
			seen, err := dir.Lstat(base)
			if err != nil {
				return err
			}
			mode = ModeOf(seen.Mode())
			switch mode {
			case Folder, Special:
				return nil
			case Link:
				target, err := dir.Readlink(base)
				content = io.NopCloser(strings.NewReader(target))
				return err
			}
			f, err := dir.OpenFile(base, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if err != nil {
				return err
			}
			if opened, err := f.Stat(); err == nil && os.SameFile(seen, opened) {
				content = f
				return nil
			}
			f.Close()
		}
		return fmt.Errorf("%s keeps being replaced", name)
	})
	return content, mode, err
}

// firstFile returns a file or link somewhere in the named folder for which
// skip is false, or "" if there is none.
func (t Tree) firstFile(name string, skip func(name string) bool) (found string, err error) {
	dir, err := t.folder(name)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	err = fs.WalkDir(dir.FS(), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || skip != nil && skip(path.Join(name, rel)) {
			return err
		}
		found = path.Join(name, rel)
		return fs.SkipAll
	})
	return found, err
}

// List returns the entries of the named folder, in no order, and the folder's
// own description as it was after they were read.
func (t Tree) List(name string) ([]fs.DirEntry, fs.FileInfo, error) {
	dir, err := t.folder(name)
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	f, err := dir.Open(".")
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	return entries, info, err
}
