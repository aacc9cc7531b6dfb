package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"drawbridge/internal/sys/crashpoint"
)

// A renamer moves a name in one open folder to a name in another.
type renamer func(fromDir *os.File, from string, toDir *os.File, to string) error

// The system's atomic renames. They return [errors.ErrUnsupported] where it, or
// the filesystem, has none. Tests replace them to take that route.
var (
	exchange  renamer = renameExchange
	moveToNew renamer = renameNoReplace
)

// swap exchanges the slot and the target of s, which are in the given states.
// It never destroys either, and fails if something appeared or vanished.
func (t *write) swap(s step, slot, target State) error {
	return crashpoint.Do("swap "+s.Path.name, func() error {
		switch {
		case target == Absent:
			return t.move(s.Slot, s.Path.name)
		case slot == Absent:
			return t.move(s.Path.name, s.Slot)
		}
		if err := t.rename(exchange, s.Slot, s.Path.name); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		for _, leg := range [][2]string{{s.Path.name, s.aside()}, {s.Slot, s.Path.name}, {s.aside(), s.Slot}} {
			if err := crashpoint.Do("move "+leg[0], func() error { return t.move(leg[0], leg[1]) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// aside is the third name that an exchange needs when it is not atomic.
func (s step) aside() string { return s.Slot + "~" }

// mendSwap completes or reverses an exchange that stopped between its moves.
func (t *write) mendSwap(s step) error {
	if _, err := t.w.tree().Lstat(s.aside()); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err := t.w.tree().Lstat(s.Slot); err != nil {
		return t.move(s.aside(), s.Slot)
	}
	err := t.move(s.aside(), s.Path.name)
	if errors.Is(err, fs.ErrExist) { // a person has put their own file in the gap
		return t.w.tree().inParent(s.aside(), (*os.Root).RemoveAll)
	}
	return err
}

// move renames from to a name at which there must be nothing.
func (t *write) move(from, to string) error {
	if err := t.rename(moveToNew, from, to); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if _, err := t.w.tree().Lstat(to); err == nil {
		return fs.ErrExist
	}
	return t.w.root.Rename(path.Join(t.w.sub, from), path.Join(t.w.sub, to))
}

func (t *write) rename(do renamer, from, to string) error {
	var dirs [2]*os.File
	for i, name := range []string{from, to} {
		if i > 0 && path.Dir(from) == path.Dir(to) {
			dirs[1] = dirs[0]
			break
		}
		err := t.w.tree().inParent(name, func(dir *os.Root, _ string) (err error) {
			dirs[i], err = dir.Open(".")
			return err
		})
		if err != nil {
			return err
		}
		defer dirs[i].Close()
	}
	return do(dirs[0], path.Base(from), dirs[1], path.Base(to))
}
