package gate

import (
	"context"
	"maps"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// Edit replaces a pending plan with one in which some of its files have the person's
// own content. It keeps the plan's author, and notes which files were edited.
func (g *Gate) Edit(ctx context.Context, id string, files map[string][]byte) (*plan.Plan, error) {
	rec, err := g.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := rec.Undecided(); err != nil {
		return nil, err
	}
	d, pack, err := g.redraft(rec.Plan)
	if err != nil {
		return nil, err
	}
	defer pack.Close()
	d.KeepBasis = true
	for _, name := range slices.Sorted(maps.Keys(files)) {
		at, found := d.Changes.Index(name)
		if !found || !d.Changes[at].After.IsFile() {
			return nil, fault.New(fault.InvalidInput, "plan %s writes no file %.200q", clip.ID(rec.ID), name).
				Then("choose from the files that `drawbridge show %s --stat` lists", clip.ID(rec.ID))
		}
		edited := workspace.StateOf(files[name], d.Changes[at].After.Mode)
		if edited != d.Changes[at].After && !slices.Contains(d.Edited, name) {
			d.Edited = append(d.Edited, name)
		}
		d.Content.Add(files[name])
		d.Changes[at].After = edited
	}
	if slices.Equal(d.Changes, rec.Changes) {
		return rec.Plan, nil
	}
	d.Changes = slices.DeleteFunc(d.Changes, func(c workspace.Change) bool { return c.Before == c.After })
	return g.Derive(ctx, rec, d)
}

// Editable returns what a change writes, if that is a text file of a size that can be shown.
func (r *Review) Editable(c workspace.Change) (text []byte, ok bool) {
	if !c.After.IsFile() || c.After.Size > plan.MaxShownSize {
		return nil, false
	}
	text, ok = r.read(c.Path, c.After)
	return text, ok && !diff.IsBinary(text)
}
