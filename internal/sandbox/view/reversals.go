package view

import (
	"context"
	"maps"
	"slices"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/workspace"
)

// findReversals makes a conflict of each change that would put a file back as an
// earlier HEAD had it, although someone else has changed it since the view began.
// `git restore` does that, and nothing in the diff would tell it from the view's work.
func (c *comparison) findReversals(ctx context.Context, earlier *plan.Record) (warnings []plan.Note) {
	suspects := c.changedByOthers(earlier)
	if len(suspects) == 0 {
		return nil
	}
	top := c.Workspace().Top()
	names := slices.Sorted(maps.Keys(suspects))
	committed := git.Blobs(ctx, top, "HEAD", names)
	for _, head := range c.Heads {
		then := git.Blobs(ctx, top, head, names)
		for _, name := range names {
			d := suspects[name]
			if d == nil {
				continue
			}
			reverses := d.view == workspace.Absent && then[name] == "" && committed[name] != "" && d.movedTo == ""
			if d.view.HasContent() && then[name] != "" && d.view.Hash != d.now.Hash {
				content, err := git.CheckedOut(ctx, top, then[name], name)
				reverses = err == nil && blob.Hash(content) == d.view.Hash
			}
			if reverses {
				d.base = workspace.Unknown
				c.Bases[name] = d.base
				delete(suspects, name)
				message := "the plan would put it back as it was in commit " + head[:7] + ", and so undo a later change"
				warnings = append(warnings, plan.Note{Path: c.shown(name), Message: message, Unmergeable: true})
			}
		}
	}
	return warnings
}

// changedByOthers returns the differences whose file has changed in the project between turns.
func (c *comparison) changedByOthers(earlier *plan.Record) map[string]*difference {
	if len(c.Turns) < 2 {
		return nil
	}
	found := map[string]*difference{}
	for i, d := range c.differences {
		if d.class != plannable || !d.pending() || !d.view.HasContent() && !d.now.HasContent() {
			continue
		}
		now, exists := c.survey.now(d.name)
		if exists && !now.after(c.Turns[0].StartedAt) || c.Written[d.name] == d.now.Hash {
			continue
		}
		// The person may have asked for just this, with `rebase --overwrite`.
		if earlier != nil && d.base == d.now {
			if at, has := earlier.Changes.Index(c.shown(d.name)); has && earlier.Changes[at].After == d.view {
				continue
			}
		}
		found[d.name] = &c.differences[i]
	}
	return found
}
