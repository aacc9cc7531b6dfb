package workspace

import (
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/sys/atomicfile"
)

// flushers is how many files are flushed at once. Filesystems commit
// concurrent flushes together, so this matters more than the number of cores.
const flushers = 16

// bulk is the number of files from which one flush of their filesystem is quicker than one for each.
const bulk = 200

// flushFolders makes the names of all slots and targets durable.
func (t *write) flushFolders() error {
	folders := map[string]bool{}
	for _, s := range t.Steps {
		folders[path.Dir(s.Slot)] = true
		folders[path.Dir(s.Path.name)] = true
	}
	var group errgroup.Group
	group.SetLimit(flushers)
	for name := range folders {
		group.Go(func() error {
			dir, err := t.w.tree().folder(name)
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
			defer dir.Close()
			return atomicfile.SyncDir(dir, ".")
		})
	}
	return group.Wait()
}

// beginBulk returns what makes all the slots durable at once, or nil if each needs its own flush.
// It comes before they are filled, since a flush reports only the failures since its folder was opened.
func (t *write) beginBulk() (flushAll func() error, end func()) {
	if len(t.Steps) < bulk {
		return nil, func() {}
	}
	top, err := t.w.root.Open(".")
	if err != nil {
		return nil, func() {}
	}
	folders := map[string]bool{}
	for _, s := range t.Steps {
		folders[path.Join(t.w.sub, path.Dir(s.Slot))] = true
	}
	return wholeFlusher(top, t.w.root, folders), func() { top.Close() }
}
