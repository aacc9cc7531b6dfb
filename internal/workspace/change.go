package workspace

import (
	"errors"
	"fmt"
	"io/fs"
)

// A Change takes one path from one state to another. Folders appear only where
// no file implies them: when they are empty, or replace or give way to a file.
type Change struct {
	Path   Path  `json:"path"`
	Before State `json:"before"`
	After  State `json:"after"`
	// Prune, on a deletion, is the highest folder above Path that goes with it
	// if that leaves the folder empty.
	Prune Path `json:"prune,omitzero"`
}

// A Conflict is a reason that one change cannot be written now.
type Conflict struct {
	Path   Path   `json:"path"`
	Reason string `json:"reason"` // completes a sentence that begins with the path
	// blocked says that the file is as the change expects, and that its folder cannot be made.
	blocked bool
}

func (c Conflict) String() string { return c.Path.name + " " + c.Reason }

// Conflicts compares changes, which are to be written together, with the
// project as it is now.
func (w *Workspace) Conflicts(changes []Change) ([]Conflict, error) {
	planned := make(map[Path]State, len(changes))
	for _, c := range changes {
		planned[c.Path] = c.After
	}
	found := make([]Conflict, len(changes))
	err := w.inShares(len(changes), leastShare, func(w *Workspace, i int) (err error) {
		c := changes[i]
		found[i].Path = c.Path
		found[i].Reason, err = w.conflict(c, planned)
		if found[i].Reason == "" && err == nil && c.Before == Absent {
			found[i].Reason, err = w.obstacle(c.Path, planned)
			found[i].blocked = true
		}
		if err != nil {
			return fmt.Errorf("checking %s: %w", c.Path, Cause(err))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var conflicts []Conflict
	for _, c := range found {
		if c.Reason != "" {
			conflicts = append(conflicts, c)
		}
	}
	return conflicts, nil
}

func (w *Workspace) conflict(c Change, planned map[Path]State) (reason string, err error) {
	now, err := w.Stat(c.Path)
	switch {
	case err != nil:
		return "", err
	case now == c.Before:
	case now == Absent && c.Before == Unknown:
		return "may have been deleted in the project meanwhile, since its folder changed", nil
	case now == Absent:
		return "was deleted in the project meanwhile", nil
	case c.Before == Absent:
		return "was created in the project meanwhile", nil
	default:
		return "was changed in the project meanwhile", nil
	}
	if now == Directory {
		kept, err := w.tree().firstFile(c.Path.name, func(name string) bool { return planned[Path{name}] == Absent })
		if kept != "" {
			return "is a folder that still holds " + kept, nil
		}
		return "", err
	}
	return "", nil
}

// obstacle says what keeps the folder of a new file from being made, if anything does.
func (w *Workspace) obstacle(p Path, planned map[Path]State) (reason string, err error) {
	for dir, ok := p.Parent(); ok; dir, ok = dir.Parent() {
		if planned[dir] == Directory {
			break
		}
		info, err := w.Lstat(dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || info.IsDir() {
			return "", err
		}
		return "needs " + dir.name + " to be a folder, and it is a link or a file", nil
	}
	return "", nil
}
