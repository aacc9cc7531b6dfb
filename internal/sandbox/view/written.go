package view

import (
	"os"
	"path"
	"slices"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// doneWith returns the changes of a view's plan that were written, or of which a rebase found nothing left.
func doneWith(first, current *plan.Record) plan.Changes {
	if current == nil {
		return nil
	}
	open := map[workspace.Path]bool{}
	for _, c := range current.Changes {
		open[c.Path] = !current.Emptied()
	}
	if current.Status == plan.Completed {
		for _, p := range current.Execution.AffectedTargets {
			open[p] = false
		}
	}
	return slices.DeleteFunc(slices.Clone(first.Changes), func(c workspace.Change) bool { return open[c.Path] })
}

// takeIn makes what has been written the base of whatever the view does to it next.
func (v *View) takeIn(written plan.Changes) {
	advance := func(p workspace.Path, from, to workspace.State) bool {
		name := path.Join(v.Project, p.String())
		if v.Bases[name] != from {
			return false // it was taken in before
		}
		v.Bases[name] = to
		v.Unsettled = append(v.Unsettled, name)
		return true
	}
	if v.Written == nil {
		v.Written = map[string]string{}
	}
	for _, c := range written {
		if !advance(c.Path, c.Before, c.After) {
			continue
		}
		v.Written[path.Join(v.Project, c.Path.String())] = c.After.Hash
		if !v.EnteredAt.IsZero() {
			v.keepBase(v.Workspace().AsBlob(c.Path, c.After.Hash), c.After)
		}
		// Folders come and go with their files.
		for dir, ok := c.Path.Parent(); ok; dir, ok = dir.Parent() {
			if c.After != workspace.Absent {
				advance(dir, workspace.Absent, workspace.Directory)
			} else if c.Prune != (workspace.Path{}) && paths.Holds(c.Prune.String(), dir.String()) {
				advance(dir, workspace.Directory, workspace.Absent)
			}
		}
	}
}

// touched lists the names that may differ from the project's. A layer forgets a file that a
// command has made and removed again, which matters if the project has got it in between.
func (v *View) touched() ([]entry, error) {
	entries, err := v.layer().touched()
	if err != nil || len(v.Unsettled) == 0 {
		return entries, err
	}
	root, err := os.OpenRoot(v.layer().root())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	listed := map[string]bool{}
	for _, e := range entries {
		listed[e.name] = true
	}
	var forgotten []entry
	for _, name := range slices.Compact(slices.Sorted(slices.Values(v.Unsettled))) {
		if listed[name] {
			continue
		}
		e := entry{name: name}
		if info, err := workspace.TreeOf(root).Lstat(name); err == nil {
			e.mode = workspace.ModeOf(info.Mode())
		}
		forgotten = append(forgotten, e)
	}
	if v.live {
		return append(entries, forgotten...), nil
	}
	if err := v.layer().recall(forgotten); err != nil {
		return nil, err
	}
	v.Unsettled = nil
	if len(forgotten) == 0 {
		return entries, nil
	}
	return v.layer().touched()
}
