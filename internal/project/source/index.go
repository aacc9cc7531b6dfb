package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/ignore"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// MaxFiles is the most files and folders that a project may have, not counting
// what is inside those that it ignores.
const MaxFiles = 250_000

// An Index makes trees of one project, each with what the last had learnt.
type Index struct {
	top, dir string
	prefix   string // from the work tree's top to the project: empty, or ends in a slash
	home     string // Drawbridge's own folder, from the top, if it is in the work tree
	limit    int64

	mu   sync.Mutex
	repo *repository
	root *folder
	last *Tree
}

// NewIndex returns an index that has read nothing yet. It holds nothing open.
func NewIndex(w *workspace.Workspace) *Index {
	x := &Index{top: w.Top(), dir: w.Dir(), limit: MaxFiles, last: new(Tree)}
	if w.Sub() != "." {
		x.prefix = w.Sub() + "/"
	}
	x.home, _ = paths.Inside(w.Top(), w.Home().Path())
	return x
}

// Tree returns the project as it is now: the last tree, if nothing has changed.
func (x *Index) Tree(ctx context.Context) (*Tree, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	w := &walk{Index: x, ctx: ctx, now: time.Now(), spare: make(chan struct{}, runtime.GOMAXPROCS(0))}
	if !x.repo.current() {
		x.repo = openRepository(ctx, x.top, path.Clean(x.prefix), w.now)
		x.root = new(folder)
	}
	w.rules = ignore.New(x.repo.base, w.openRules)
	h, s, err := openTop(x.dir)
	if err == nil {
		err = w.visit(x.root, h, s, "", false)
	}
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case err != nil:
		err = fault.New(fault.InvalidWorkspace, "cannot list %s: %w", x.dir, err).
			Then("check that it exists, and its permissions")
	case w.seen.Load() > x.limit:
		err = fault.New(fault.Unavailable, "%s has more than %d files and folders", x.dir, x.limit).
			Then("list generated folders in .gitignore, or choose one package with --project")
	}
	if err != nil || w.unsure.Load() {
		x.repo = nil // so the next call lists every folder anew
	}
	if err != nil {
		return nil, err
	}
	t := &Tree{files: make([]*File, 0, w.seen.Load())}
	x.root.collect(t)
	slices.Sort(t.Opaque)
	if !slices.Equal(t.files, x.last.files) || !slices.Equal(t.Opaque, x.last.Opaque) {
		x.last = t
	}
	return x.last, nil
}

// read returns a file's content, or enough to show that it is too large. The
// name starts from the top of the work tree.
func (x *Index) read(name string, s stamp) ([]byte, error) {
	if s.kind == regular && s.size <= MaxSize {
		if content, err := readStamped(x.top+string(filepath.Separator)+name, s); err == nil {
			return content, nil
		}
	}
	// It has changed since it was stamped, so each step of the way is checked.
	root, err := os.OpenRoot(x.top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	r, err := workspace.TreeOf(root).Content(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if _, isFile := r.(*os.File); !isFile {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return io.ReadAll(io.LimitReader(r, MaxSize+1))
}

func (w *walk) openRules(name string) (io.ReadCloser, error) {
	var content []byte
	_, err := stat(filepath.Join(w.top, name))
	if err == nil {
		content, err = w.read(name, stamp{})
	}
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if err != nil && !absent && !errors.Is(err, fs.ErrPermission) {
		w.unsure.Store(true)
	}
	return io.NopCloser(bytes.NewReader(content)), err
}
