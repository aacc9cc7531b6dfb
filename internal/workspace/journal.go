package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/crashpoint"
)

// A phase is how far a write has come. It is the journal's file name, so that
// moving on is a rename, which a full disk allows.
type phase string

const (
	staging  phase = "journal.staging"  // slots are being filled; no target has changed
	swapping phase = "journal.swapping" // slots and targets are changing places
	written  phase = "journal.written"  // every target is new
	reverted phase = "journal.reverted" // every target is old again, or a person's own
)

var phases = []phase{staging, swapping, written, reverted}

// A journal says what a write is doing, for whoever finds it after a crash.
type journal struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Top       string    `json:"top"`
	Sub       string    `json:"project"`
	StartedAt time.Time `json:"startedAt"`
	Steps     []step    `json:"steps"`
}

// check refuses names that no write gives, since recovery removes the slots and
// the undo copy without looking at them.
func (j journal) check() error {
	if strings.ContainsAny(j.ID, `/\`) || !fs.ValidPath(j.Sub) {
		return errors.New("its id or its project is not a plain name")
	}
	for _, s := range j.Steps {
		if s.Path == (Path{}) || !fs.ValidPath(s.Slot) || !strings.HasPrefix(path.Base(s.Slot), RecordsDir+"-") {
			return fmt.Errorf("%q is not the slot of a file", s.Slot)
		}
	}
	return nil
}

// A step exchanges a target with its slot. Before the step, the slot holds what
// is new; after it, what was there. Undoing a step is doing it again.
type step struct {
	Change
	Slot string `json:"slot"`
}

// witness is an empty file beside the slot of a deletion. Without it, a slot
// that was never filled would look like one that `git clean` has taken.
func (s step) witness() string { return s.Slot + "-" }

// spare is where a lost slot is filled again, so that it is never seen half written.
func (s step) spare() string { return s.Slot + "+" }

func (s step) besideTarget() bool { return path.Dir(s.Slot) == path.Dir(s.Path.name) }

// A write is a journal in progress.
type write struct {
	journal
	w     *Workspace
	key   home.Key
	phase phase
}

// stepsFor orders changes so that each finds its way clear, adds the folders
// that they need, and gives each a slot in the nearest folder that stays.
func (w *Workspace) stepsFor(id string, changes []Change) ([]step, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Before == c.After })
	moving := make(map[Path]bool, len(changes))
	for _, c := range changes {
		moving[c.Path] = true
	}
	for _, c := range slices.Clone(changes) {
		for dir, ok := c.Path.Parent(); ok && c.Before == Absent && !moving[dir]; dir, ok = dir.Parent() {
			if _, err := w.Lstat(dir); err == nil {
				break
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			moving[dir] = true
			changes = append(changes, Change{Path: dir, Before: Absent, After: Directory})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int {
		switch goneA, goneB := a.After == Absent, b.After == Absent; {
		case goneA && goneB:
			return b.Path.Compare(a.Path)
		case goneA:
			return -1
		case goneB:
			return 1
		}
		return a.Path.Compare(b.Path)
	})
	steps := make([]step, len(changes))
	for i, c := range changes {
		highest := c.Path
		for dir, ok := c.Path.Parent(); ok; dir, ok = dir.Parent() {
			if moving[dir] {
				highest = dir
			}
		}
		steps[i] = step{c, path.Join(path.Dir(highest.name), fmt.Sprintf("%s-%.8s-%d", RecordsDir, id, i))}
	}
	return steps, nil
}

func (t *write) file() string { return t.w.StatePath(string(t.phase)) }

func (t *write) save() error { return t.key.WriteFile(t.file(), "journal", t.journal) }

func (t *write) enter(next phase) error {
	err := atomicfile.Rename(t.file(), t.w.StatePath(string(next)))
	// The rename may have happened even though flushing it failed.
	if _, statErr := os.Lstat(t.file()); err == nil || errors.Is(statErr, fs.ErrNotExist) {
		t.phase = next
	}
	return err
}

func (t *write) remove() error {
	return crashpoint.Do("remove the journal", func() error { return os.Remove(t.file()) })
}

// Interrupted reports whether a write is under way or was cut short.
func (w *Workspace) Interrupted() bool {
	return slices.ContainsFunc(phases, func(p phase) bool {
		_, err := os.Lstat(w.StatePath(string(p)))
		return err == nil
	})
}

// interrupted returns the write whose journal is on disk, or nil.
func (l *Lock) interrupted() (*write, error) {
	for _, p := range phases {
		t := &write{w: l.w, key: l.key, phase: p}
		err := l.key.ReadFile(t.file(), "journal", &t.journal)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(l.w.state.Tops(), t.Top) {
			return nil, home.Untrusted(t.file(), errors.New("it belongs to another project"))
		}
		if err := t.check(); err != nil {
			return nil, home.Untrusted(t.file(), err)
		}
		t.w = l.w.At(t.Sub)
		return t, nil
	}
	return nil, nil
}
