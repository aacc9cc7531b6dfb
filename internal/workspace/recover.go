package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/crashpoint"
)

// Recover ends the write that a crash interrupted, if there is one, as
// [Lock.Apply] would have: a write that was complete stays, and any other is
// taken back.
func (l *Lock) Recover(record func(Result) error) error {
	atomicfile.Sweep(l.w.StatePath())
	t, err := l.interrupted()
	if t == nil {
		return err
	}
	atomicfile.Sweep(l.w.UndoDir())
	return t.finish(nil, record)
}

// finish takes a write from any phase to its end. Every part can be repeated.
func (t *write) finish(cause error, record func(Result) error) error {
	if t.phase == swapping {
		if err := t.revert(); err != nil {
			return fault.New(fault.PartialMutation, "a write to %s stopped halfway and could not be taken back: %w",
				t.w.Dir(), err).
				Then("remove the cause and run `drawbridge list`, which finishes the job")
		}
	}
	result := Result{ID: t.ID, StartedAt: t.StartedAt, Written: t.phase == written}
	if !result.Written {
		result.Cause = cause
	}
	for _, s := range t.Steps {
		if result.Written && s.Before == Absent && s.After == Directory {
			result.Made = append(result.Made, s.Path)
		}
		if t.phase == reverted && t.kept(s) {
			result.Kept = append(result.Kept, s.Path)
		}
	}
	// Kept is read off the slots, so it goes on record before they are cleared;
	// but on a full disk, clearing is what makes room for the record.
	var clearing errgroup.Group
	if result.Written { // so nothing is kept, and the slots can go while the record is flushed
		clearing.Go(t.clear)
	}
	err := record(result)
	if !result.Written {
		if len(result.Kept) == 0 {
			_ = os.Remove(t.w.UndoCopy(t.ID))
		}
		clearing.Go(t.clear)
	}
	cleared := clearing.Wait()
	if err != nil {
		err = record(result)
	}
	if err != nil || cleared != nil {
		return err // slots that are still there go with the next recovery
	}
	_ = t.remove() // a journal that stays is harmless: the result is on record
	return nil
}

// kept reports whether s's target is a person's work on top of this write. An
// edit to a target that the write never reached leaves the slot untouched.
func (t *write) kept(s step) bool {
	if now, err := t.w.Stat(s.Path); err == nil && now == s.Before {
		return false
	}
	return !t.unswapped(s)
}

func (t *write) unswapped(s step) bool {
	slot, err := t.w.tree().Stat(s.Slot)
	if err == nil && s.After == Absent {
		_, err = t.w.tree().Lstat(s.witness())
	}
	return err == nil && slot == s.After
}

func (t *write) revert() error {
	for _, s := range slices.Backward(t.Steps) {
		if err := t.revertStep(s); err != nil {
			return err
		}
	}
	if err := t.flushFolders(); err != nil {
		return err
	}
	return t.enter(reverted)
}

// revertStep swaps a target back, provided that it is still exactly what the
// write put there.
func (t *write) revertStep(s step) error {
	if err := t.mendSwap(s); err != nil {
		return err
	}
	ours, err := t.w.holds(s.Path.name, s.After)
	if err != nil || !ours {
		return err
	}
	slot, err := t.w.tree().Stat(s.Slot)
	if err != nil || t.unswapped(s) {
		return err
	}
	if slot == Absent && s.Before != Absent {
		// Something like `git clean` took the slot. If its folder went too, that
		// may have been meant.
		if dir, err := t.w.tree().Stat(path.Dir(s.Slot)); err != nil || dir != Directory {
			return err
		}
		if err := t.refill(s); err != nil {
			return err
		}
		slot = s.Before
	}
	err = t.swap(s, slot, s.After)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil // a person got there first
	} else if err != nil {
		return err
	}
	if ours, err = t.w.holds(s.Slot, s.After); err != nil || ours {
		return err
	}
	return t.swap(s, s.After, slot) // the swap displaced an edit made this instant
}

func (t *write) refill(s step) error {
	old, err := blob.OpenPack(t.w.UndoCopy(t.ID))
	if err != nil {
		return err
	}
	defer old.Close()
	return t.w.tree().inParent(s.spare(), func(dir *os.Root, spare string) error {
		if err := dir.RemoveAll(spare); err != nil {
			return err
		}
		if _, err := t.fill(t.w.tree(), step{s.Change, s.spare()}, s.Before, old, true); err != nil {
			return err
		}
		return crashpoint.Do("refill the slot of "+s.Path.name,
			func() error { return dir.Rename(spare, path.Base(s.Slot)) })
	})
}

// clear removes the slots and, after a complete write, the folders it emptied.
func (t *write) clear() error {
	err := t.w.inShares(len(t.Steps), leastShare, func(w *Workspace, i int) error {
		s := t.Steps[i]
		err := w.tree().inParent(s.Slot, func(dir *os.Root, slot string) error {
			return crashpoint.Do("clear the slot of "+s.Path.name, func() error {
				return errors.Join(
					dir.RemoveAll(slot), dir.RemoveAll(path.Base(s.witness())), dir.RemoveAll(path.Base(s.spare())))
			})
		})
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	_ = t.w.root.Remove(t.notice()) // there may be none
	for _, s := range t.Steps {
		if t.phase != written || s.Prune == (Path{}) {
			continue
		}
		for dir, ok := s.Path.Parent(); ok && len(dir.name) >= len(s.Prune.name); dir, ok = dir.Parent() {
			// Removing a folder that holds anything fails, which is the check.
			_ = t.w.tree().inParent(dir.name, func(parent *os.Root, name string) error {
				if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
					return err
				}
				return parent.Remove(name)
			})
		}
	}
	return nil
}
