package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// UndoLife is how long the content that a write replaced is kept.
const UndoLife = 7 * 24 * time.Hour

// Undo offers the reverse of a write as a new plan. A file that has changed
// since is in conflict there, like in any other plan.
func (g *Gate) Undo(ctx context.Context, id string) (*Plan, error) {
	op, err := g.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	e := op.Execution
	if e == nil || len(e.AffectedTargets) == 0 {
		return nil, fault.New(fault.Conflict, "plan %s is %s, so there is no write to undo", clip.ID(op.ID), op.Status).Then("`drawbridge list --all` shows the completed ones")
	}
	old, err := blob.OpenPack(g.UndoCopy(op.ID))
	if err == nil {
		defer old.Close()
	}
	if missing(err) || time.Since(e.CompletedAt) > UndoLife {
		return nil, fault.New(fault.Unavailable, "what plan %s replaced is no longer kept: undo copies last seven days", clip.ID(op.ID)).Then("restore the files from version control")
	} else if err != nil {
		return nil, err
	}
	project := g.Project(op.Project)
	offer := Offer{Session: op.ID, Origin: Origin{Kind: FromUndo, Summary: "undo " + clip.ID(op.ID)}, Content: maps.Clone(old.Set)}
	for _, t := range op.only(e.AffectedTargets) {
		c := t.Change()
		c.Before, c.After, c.Prune = c.After, c.Before, workspace.Path{}
		now, err := project.Stat(c.Path)
		if err != nil {
			return nil, errUnreadable(c.Path, err)
		}
		if now == c.After || c.Before == c.After {
			continue
		}
		if now == c.Before && now.HasContent() {
			maps.Copy(offer.Content, inProject(project.Workspace, c.Path, now.Hash))
		}
		for dir, ok := c.Path.Parent(); ok && c.After == workspace.Absent && slices.Contains(e.MadeFolders, dir); dir, ok = dir.Parent() {
			c.Prune = dir
		}
		offer.Changes = append(offer.Changes, c)
	}
	if len(offer.Changes) == 0 {
		return nil, fault.New(fault.Conflict, "the files of plan %s are already as they were before it", clip.ID(op.ID)).Then("nothing needs undoing")
	}
	return project.Offer(ctx, offer)
}
