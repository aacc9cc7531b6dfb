package source

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"drawbridge/internal/secret"
	"drawbridge/internal/sys/ignore"
	"drawbridge/internal/workspace"
)

// A folder is a listing, kept until the folder or an ignore rule changes.
type folder struct {
	stamp, rules          stamp // its own, and its ignore file's
	settled, rulesSettled bool
	entries               []entry // in the order of the tree
	unreadable            bool
}

// An entry is a file, a folder, or with neither of those, something opaque.
type entry struct {
	name   string // from the project's folder; a folder's ends in a slash
	file   *File
	folder *folder
}

func (d *folder) collect(t *Tree) {
	for _, e := range d.entries {
		switch {
		case e.file != nil:
			t.files = append(t.files, e.file)
		case e.folder != nil && !e.folder.unreadable:
			e.folder.collect(t)
		default:
			t.Opaque = append(t.Opaque, strings.TrimSuffix(e.name, "/"))
		}
	}
}

// A walk brings an index's folders up to date.
type walk struct {
	*Index
	ctx    context.Context
	now    time.Time // from before any stamp was taken
	rules  *ignore.Rules
	spare  chan struct{} // holds a token for each extra goroutine
	seen   atomic.Int64
	unsure atomic.Bool // an ignore file could not be read, for now
}

// visit updates d, which is open as h, and closes h. Dir is its name and a slash,
// or empty at the top, and newRules says that an ignore file above has changed.
func (w *walk) visit(d *folder, h handle, s stamp, dir string, newRules bool) error {
	defer h.close()
	if w.ctx.Err() != nil || w.seen.Load() > w.limit {
		return nil
	}
	var rules stamp
	relist := newRules || !d.settled || s != d.stamp
	if relist || d.rules.kind != absent {
		rules, _ = h.lstat(ignore.FileName)
	}
	newRules = newRules || rules != d.rules || !d.rulesSettled || s.inode != d.stamp.inode
	if relist || newRules || !w.restamp(d, h, dir) {
		if err := w.list(d, h, dir); err != nil {
			return err
		}
	}
	d.stamp, d.settled, d.rules, d.rulesSettled = s, s.settled(w.now), rules, rules.settled(w.now)
	w.seen.Add(int64(len(d.entries)))

	var helpers sync.WaitGroup
	for _, e := range d.entries {
		if e.folder == nil {
			continue
		}
		select {
		case w.spare <- struct{}{}:
			helpers.Go(func() {
				w.descend(h, dir, e, newRules)
				<-w.spare
			})
		default:
			w.descend(h, dir, e, newRules)
		}
	}
	helpers.Wait()
	return nil
}

func (w *walk) descend(parent handle, dir string, e entry, newRules bool) {
	e.folder.unreadable = false
	h, s, err := parent.open(e.name[len(dir) : len(e.name)-1])
	if err == nil {
		err = w.visit(e.folder, h, s, e.name, newRules)
	}
	if err != nil {
		*e.folder = folder{unreadable: true}
	}
}

// restamp updates the files of a listing, and reports whether the listing held.
func (w *walk) restamp(d *folder, h handle, dir string) bool {
	for i, e := range d.entries {
		if e.file != nil {
			s, _ := h.lstat(e.name[len(dir):])
			if s.kind != regular {
				return false
			}
			d.entries[i].file = w.version(e.file, e.name, s)
		}
	}
	return true
}

// version returns old if it can be trusted to be the file with that stamp.
func (w *walk) version(old *File, name string, s stamp) *File {
	if old != nil && old.stamp == s && !old.doubtful.Load() {
		return old
	}
	f := &File{Name: name, index: w.Index, stamp: s}
	f.doubtful.Store(!s.settled(w.now))
	return f
}

func byName(e entry, name string) int { return strings.Compare(e.name, name) }

func (w *walk) list(d *folder, h handle, dir string) error {
	names, err := h.names()
	if err != nil {
		return err
	}
	entries := make([]entry, 0, len(names))
	for _, base := range names {
		if base == ".git" || base == workspace.RecordsDir {
			continue
		}
		s, err := h.lstat(base)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		e := entry{name: dir + base}
		switch {
		case s.kind == other || base == "node_modules" || w.hidden(w.prefix+e.name, s.kind == directory):
		case s.kind == regular:
			e.file = w.version(w.last.File(e.name), e.name, s)
		default:
			e.name += "/"
			e.folder = new(folder)
			if i, found := slices.BinarySearchFunc(d.entries, e.name, byName); found {
				e.folder = d.entries[i].folder
			}
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return byName(a, b.name) })
	d.entries = entries
	return nil
}

func (w *walk) hidden(name string, isDir bool) bool {
	// A folder such as app/license.key may be a route. What is in it is judged by itself.
	return name == w.home || !isDir && secret.IsCredentialFile(name) ||
		w.rules.Ignored(name, isDir) && !w.repo.tracks(w.ctx, name, isDir)
}
