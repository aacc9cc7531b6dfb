package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// Rebase replaces a stored plan with one that starts from the project as it is
// now, merging what both changed. Targets that overwrite picks take the plan's
// side without a merge. Those that cannot be merged stay in conflict, and are
// returned with the reason.
func (g *Gate) Rebase(ctx context.Context, id string, overwrite []string) (*Plan, []Note, error) {
	op, err := g.Find(ctx, id)
	switch {
	case err != nil:
		return nil, nil, err
	case !op.Stored():
		return nil, nil, fault.New(fault.Conflict, "plan %s is held by an agent's server, which cannot merge", clip.ID(op.ID)).Then("deny it with a reason, and the agent will plan again")
	case op.Status != Pending && (op.Status != Expired || op.Decision.Choice != Approve):
		return nil, nil, op.closed()
	}
	var forced []Target
	if len(overwrite) > 0 {
		if forced, err = op.Select(overwrite); err != nil {
			return nil, nil, err
		}
	}
	pack, err := g.packOf(op.Plan)
	if err != nil {
		return nil, nil, err
	}
	defer pack.Close()
	project := g.Project(op.Project)
	offer := op.again(pack)
	offer.sameBasis = true
	var stuck []Note
	for _, t := range op.Targets {
		c, obstacle, err := project.rebased(t.Change(), offer.Content, slices.Contains(forced, t))
		if err != nil {
			return nil, nil, err
		}
		if obstacle != "" {
			stuck = append(stuck, Note{t.Path.String(), obstacle})
		}
		if c.Before != c.After {
			offer.Changes = append(offer.Changes, c)
		}
	}
	plan, err := project.Offer(ctx, offer)
	return plan, stuck, err
}

// again begins an offer in a stored plan's place. What was said of its files is found anew.
func (op *Operation) again(pack *blob.Pack) Offer {
	return Offer{
		Session: op.SessionID, Origin: op.Origin, Content: maps.Clone(pack.Set), LeftOut: op.LeftOut, Replaces: op,
		Warnings: slices.DeleteFunc(slices.Clone(op.Warnings), func(n Note) bool { return n.Path != "" }),
	}
}

// Bind replaces a stored plan with one that has the same changes, and is bound
// to a feature as that now stands.
func (g *Gate) Bind(ctx context.Context, id string, p Purpose) (*Plan, error) {
	op, err := g.Find(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case op.Status != Pending:
		return nil, op.closed()
	case !op.Stored():
		return nil, fault.New(fault.Conflict, "plan %s is held by an agent's server, and only that can bind it", clip.ID(op.ID)).Then("deny it with a reason, and the agent will plan again")
	case op.Origin.Kind == FromUndo:
		return nil, fault.New(fault.InvalidInput, "plan %s is an undo, which needs no binding", clip.ID(op.ID)).Then("review it with `%s`", op.ApproveCommand())
	case p.Feature == "" && op.Workflow.FeatureID == "":
		return nil, fault.New(fault.SpecRequired, "plan %s has no feature yet", clip.ID(op.ID)).Then("name one with --feature")
	}
	pack, err := g.packOf(op.Plan)
	if err != nil {
		return nil, err
	}
	defer pack.Close()
	offer := op.again(pack)
	offer.Changes, offer.Workflow, offer.strict = changesOf(op.Targets), p.Or(op.Workflow.Purpose()).Workflow(), true
	return g.Project(op.Project).Offer(ctx, offer)
}

// rebased returns c starting from the present, or else c itself and why.
func (g *Gate) rebased(c workspace.Change, content blob.Set, overwrite bool) (_ workspace.Change, obstacle string, err error) {
	now, err := g.Stat(c.Path)
	if err != nil {
		return c, "", errUnreadable(c.Path, err)
	}
	if now == c.Before {
		return c, "", nil
	}
	if now.HasContent() && content[now.Hash] == nil {
		maps.Copy(content, inProject(g.Workspace, c.Path, now.Hash))
	}
	switch {
	case now == c.After || overwrite && now.Mode != workspace.Special:
		c.Before = now
		return c, "", nil
	case c.Before == workspace.Absent:
		return c, "both you and the plan created it", nil
	case c.Before == workspace.Unknown && now == workspace.Absent:
		return c, "whether it was there when the command started is not known", nil
	case now == workspace.Absent:
		return c, "you deleted it, and the plan changes it", nil
	case c.After == workspace.Absent:
		return c, "you changed it, and the plan deletes it", nil
	case c.Before == workspace.Unknown:
		return c, "what it held when the command started is not known", nil
	case c.Before.Mode.Type() != workspace.File || now.Mode.Type() != workspace.File || c.After.Mode.Type() != workspace.File:
		return c, "only ordinary files can be merged", nil
	}
	mode, ok := pick(c.Before.Mode, now.Mode, c.After.Mode)
	if !ok {
		return c, "both you and the plan changed its mode", nil
	}
	merged, obstacle := mergeContent(content, c.Before, now, c.After)
	if obstacle == "" {
		merged.Mode = mode
		c.Before, c.After = now, merged
	}
	return c, obstacle, nil
}

// pick merges a value that at most one side changed.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if theirs == base {
		return ours, true
	}
	return theirs, ours == base || ours == theirs
}

func mergeContent(content blob.Set, base, ours, theirs workspace.State) (merged workspace.State, obstacle string) {
	base.Mode, ours.Mode, theirs.Mode = 0, 0, 0
	if merged, ok := pick(base, ours, theirs); ok {
		return merged, ""
	}
	var texts [3][]byte
	for i, s := range []workspace.State{base, ours, theirs} {
		if s.Size > MaxShownSize {
			return merged, "it is too large to merge"
		}
		var err error
		if texts[i], err = blob.Read(content, s.Hash); err != nil {
			return merged, "what it held when the plan was made is no longer kept"
		}
		if diff.IsBinary(texts[i]) {
			return merged, "it is binary"
		}
	}
	text, line, ok := diff.Merge(texts[0], texts[1], texts[2])
	if !ok {
		return merged, fmt.Sprintf("both you and the plan changed it at line %d", line)
	}
	return workspace.State{Hash: content.Add(text), Size: int64(len(text))}, ""
}
