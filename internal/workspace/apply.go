package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/crashpoint"
)

// A Result is how a write ended.
type Result struct {
	ID        string
	StartedAt time.Time
	// Written is true if every target is new. Otherwise every target is old,
	// apart from those in Kept.
	Written bool
	// Kept lists targets that someone changed after they were written, and
	// that were therefore not taken back.
	Kept []Path
	// Made lists the folders that the write created.
	Made []Path
	// Cause is why the write was taken back; nil after a crash.
	Cause error
}

// Apply writes all of changes into the project at sub, or none, and passes the
// result to record. Until record has succeeded the journal stays, so that the
// next [Lock.Recover] reports the result again.
//
// A failure that Apply could take back is not its error but the result's Cause.
func (l *Lock) Apply(id, sub string, changes []Change, content blob.Source, record func(Result) error) error {
	w := l.w.At(sub)
	t := &write{
		journal: journal{Version: home.RecordVersion, ID: id, Top: w.Top(), Sub: sub, StartedAt: time.Now().UTC()},
		w:       w, key: l.key, phase: staging,
	}
	if err := t.begin(changes); err != nil {
		return record(Result{ID: id, StartedAt: t.StartedAt, Cause: err})
	}
	return t.finish(t.run(content), record)
}

// begin checks that changes still fit the project, and writes the journal.
func (t *write) begin(changes []Change) error {
	for _, c := range changes {
		if _, err := t.w.PathOrCredential(c.Path.name); err != nil {
			return err
		}
	}
	conflicts, err := t.w.Conflicts(changes)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		if conflicts[0].blocked {
			return fault.New(fault.MutationFailed, "%s", conflicts[0])
		}
		return fault.New(fault.Conflict, "%s", conflicts[0])
	}
	if t.Steps, err = t.w.stepsFor(t.ID, changes); err != nil {
		return err
	}
	return t.save()
}

func (t *write) run(content blob.Source) error {
	t.postNotice()
	if err := t.stage(content); err != nil {
		return err
	}
	if err := t.enter(swapping); err != nil {
		return err
	}
	for _, s := range t.Steps {
		err := t.swap(s, s.After, s.Before)
		if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
			return errRaced(s)
		} else if err != nil {
			return fmt.Errorf("replacing %s: %w", s.Path, Cause(err))
		}
	}
	if err := t.checkDisplaced(); err != nil {
		return err
	}
	if err := t.flushFolders(); err != nil {
		return err
	}
	return t.enter(written)
}

// checkDisplaced looks at what the swaps displaced. That is what was really
// there at that instant, so this catches an edit that no check beforehand could.
func (t *write) checkDisplaced() error {
	return t.w.inShares(len(t.Steps), leastShare, func(w *Workspace, i int) error {
		s := t.Steps[i]
		if same, err := w.holds(s.Slot, s.Before); err != nil || same {
			return err
		}
		return errRaced(s)
	})
}

func errRaced(s step) error {
	return fault.New(fault.Conflict, "%s was changed in the project during the write", s.Path)
}

// stage fills every slot and saves the undo copy. All the space that a write
// needs is taken here, before any target changes.
func (t *write) stage(content blob.Source) error {
	flushAll, end := t.beginBulk()
	defer end()
	var group errgroup.Group
	group.Go(t.saveUndoCopy)
	var modeless atomic.Bool
	staged := make([]Mode, len(t.Steps))
	group.Go(func() error {
		return t.w.inShares(len(t.Steps), 1, func(w *Workspace, i int) (err error) {
			s := t.Steps[i]
			if staged[i], err = t.fill(w.tree(), s, s.After, content, flushAll == nil); err != nil {
				return fmt.Errorf("writing %s: %w", s.Path, Cause(err))
			}
			modeless.CompareAndSwap(false, staged[i] != s.After.Mode)
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	// On a filesystem without permission bits, recovery must look for the mode
	// that the files really have.
	if modeless.Load() {
		for i := range t.Steps {
			t.Steps[i].After.Mode = staged[i]
		}
		if err := t.save(); err != nil {
			return err
		}
	}
	if flushAll != nil {
		return flushAll()
	}
	return t.flushFolders()
}

// fill makes the slot of s hold want, and returns the mode that it got.
func (t *write) fill(tree Tree, s step, want State, content blob.Source, flush bool) (got Mode, err error) {
	got = want.Mode
	err = tree.inParent(s.Slot, func(dir *os.Root, slot string) error {
		return crashpoint.Do("stage "+s.Path.name, func() error {
			switch want.Mode {
			case Absent.Mode:
				return dir.WriteFile(path.Base(s.witness()), nil, 0o600)
			case Folder:
				return dir.Mkdir(slot, 0o777)
			case Link:
				target, err := blob.Read(content, want.Hash)
				if err != nil {
					return err
				}
				return dir.Symlink(string(target), slot)
			}
			f, err := dir.OpenFile(slot, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			defer f.Close()
			if err := blob.Copy(f, content, want.Hash); err != nil {
				return err
			}
			if old, err := t.target(s, dir); err == nil {
				copyOwner(f, old)
			}
			_ = f.Chmod(want.Mode.Perm()) // what it achieved is read back
			info, err := f.Stat()
			if err != nil {
				return err
			}
			got = ModeOf(info.Mode())
			if !flush {
				return nil
			}
			return f.Sync()
		})
	})
	return got, err
}

// target describes the target of s, given the open folder of its slot.
func (t *write) target(s step, slotDir *os.Root) (fs.FileInfo, error) {
	if s.besideTarget() {
		return slotDir.Lstat(path.Base(s.Path.name))
	}
	return t.w.Lstat(s.Path)
}

func (t *write) saveUndoCopy() error {
	w, end := t.w.pass()
	defer end()
	old := blob.Set{}
	for _, s := range t.Steps {
		if s.Before.HasContent() {
			old[s.Before.Hash] = func() (io.ReadCloser, error) { return w.Content(s.Path) }
		}
	}
	if err := home.MakeDir(t.w.UndoDir()); err != nil {
		return err
	}
	err := blob.WritePack(t.w.UndoCopy(t.ID), old)
	if errors.Is(err, blob.ErrMismatch) {
		return fault.New(fault.Conflict, "a file was changed in the project during the write")
	}
	return err
}

// UndoDir is the folder of the undo copies.
func (w *Workspace) UndoDir() string { return w.StatePath("undo") }

// UndoCopy is the pack of what the write with this id replaced.
func (w *Workspace) UndoCopy(id string) string { return w.StatePath("undo", id+".zip") }

// holds reports whether name is in the wanted state; a folder must hold no file.
func (w *Workspace) holds(name string, want State) (bool, error) {
	now, err := w.tree().Stat(name)
	if err != nil || now != want {
		return false, err
	}
	if now != Directory {
		return true, nil
	}
	file, err := w.tree().firstFile(name, nil)
	return file == "", err
}
