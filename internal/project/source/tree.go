// Package source is a project's files as they are now. A [Tree] is one moment's
// list, and a [Fact] is something learnt from a file and kept until it changes.
package source

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// A Tree lists the regular files that a project does not ignore. It never changes.
type Tree struct {
	files []*File // by name
	// Opaque lists what may hold files that are not in the list: symbolic links,
	// folders that cannot be read, and whatever is ignored. They are in order.
	Opaque []string

	mu        sync.Mutex
	summaries []*summarised
}

// Files returns all the files, in order of name. The caller must not change the list.
func (t *Tree) Files() []*File { return t.files }

func (t *Tree) search(name string) (int, bool) {
	return slices.BinarySearchFunc(t.files, name,
		func(f *File, name string) int { return strings.Compare(f.Name, name) })
}

// File returns the file of that name, or nil.
func (t *Tree) File(name string) *File {
	if i, found := t.search(name); found {
		return t.files[i]
	}
	return nil
}

// Under returns the files below dir, at any depth. The top is ".".
func (t *Tree) Under(dir string) []*File {
	if dir == "." {
		return t.files
	}
	from, _ := t.search(dir + "/")
	to, _ := t.search(dir + "0") // the character after the slash
	return t.files[from:to:to]
}

// Hides reports whether name could exist without being in the tree.
func (t *Tree) Hides(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if _, found := slices.BinarySearch(t.Opaque, name); found {
			return true
		}
	}
	return false
}

// With returns the tree as it would be with those contents. A nil one deletes its file.
func (t *Tree) With(contents map[string][]byte) *Tree {
	next := &Tree{files: make([]*File, 0, len(t.files)+len(contents)), Opaque: t.Opaque}
	done := 0
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		at, found := t.search(name)
		next.files, done = append(next.files, t.files[done:at]...), at
		if found {
			done++
		}
		if content := contents[name]; content != nil {
			next.files = append(next.files, Proposed(name, content))
		}
	}
	next.files = append(next.files, t.files[done:]...)
	return next
}
