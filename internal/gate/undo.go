package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// UndoLife is how long the content of a finished plan, and what its write replaced, are kept.
const UndoLife = 7 * 24 * time.Hour

// Undo offers the reverse of a write as a new plan. Later changes to its files
// are kept. A file that cannot be merged with them is in conflict, as in any other plan.
func (g *Gate) Undo(ctx context.Context, id string) (*plan.Plan, error) {
	rec, err := g.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	short, e := clip.ID(rec.ID), rec.Execution
	if e == nil || len(e.AffectedTargets) == 0 {
		return nil, fault.New(fault.Conflict, "plan %s is %s, so there is no write to undo", short, rec.Status).
			Then("`drawbridge list --all` shows the completed ones")
	}
	old, err := blob.OpenPack(g.Workspace.UndoCopy(rec.ID))
	if err == nil {
		defer old.Close()
	}
	if missing(err) || time.Since(e.CompletedAt) > UndoLife {
		return nil, fault.New(fault.Unavailable, "what plan %s replaced is no longer kept: undo copies last seven days",
			short).
			Then("restore the files from version control")
	} else if err != nil {
		return nil, err
	}
	d := &plan.Draft{
		Project: g.Workspace.At(rec.Project), SourceID: rec.ID, Workflow: plan.Purpose{}.Workflow(),
		Origin: plan.NewOrigin(plan.FromUndo, "", "undo "+short), Content: maps.Clone(old.Set),
	}
	if written, err := blob.OpenPack(historyPath(g.Workspace, rec.ID)); err == nil {
		defer written.Close()
		maps.Copy(d.Content, written.Set)
	}
	_ = addParts(d.Content, rec) // without them, a file that has changed since is a conflict
	for _, written := range rec.Approved().Only(e.AffectedTargets) {
		d.Changes = append(d.Changes, reverse(written, e.MadeFolders))
	}
	back := plan.Renames{}
	for to, from := range rec.Renames.Within(d.Changes) {
		back[from] = to
	}
	if err := followRenames(d, back, nil, false); err != nil {
		return nil, err
	}
	if _, err := rebaseAll(d, nil, false); err != nil {
		return nil, err
	}
	if len(d.Changes) == 0 {
		return nil, fault.New(fault.Conflict, "the files of plan %s are already as they were before it", short).
			Then("nothing needs undoing")
	}
	if rec.Promotion != nil {
		message := "an undo changes no data, and that of plan " + short + " was promoted"
		d.Warn(plan.Note{Message: message + "; `drawbridge tenant restore` takes that back"})
	}
	return g.Derive(ctx, rec, d)
}

// reverse returns the change that takes a written one back. A file that was
// created takes along the folders that were made for it.
func reverse(written workspace.Change, made []workspace.Path) workspace.Change {
	c := workspace.Change{Path: written.Path, Before: written.After, After: written.Before}
	if c.After == workspace.Absent {
		for dir, ok := c.Path.Parent(); ok && slices.Contains(made, dir); dir, ok = dir.Parent() {
			c.Prune = dir
		}
	}
	return c
}
