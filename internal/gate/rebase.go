package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// Rebase replaces a stored plan with one that starts from the project as it is
// now, merging what both changed. Files that overwrite picks take the plan's
// side without a merge. Those that cannot be merged stay in conflict, and are
// returned with the reason.
func (g *Gate) Rebase(ctx context.Context, id string, overwrite []string) (*plan.Plan, []plan.Note, error) {
	rec, err := g.Find(ctx, id)
	switch {
	case err != nil:
		return nil, nil, err
	case !rec.Stored():
		return nil, nil, errHeld(rec, "which cannot merge")
	case rec.Status != plan.Pending && !rec.Lapsed():
		return nil, nil, rec.Undecided()
	}
	var forced plan.Changes
	if len(overwrite) > 0 {
		if forced, err = rec.Select(overwrite); err != nil {
			return nil, nil, err
		}
	}
	d, pack, err := g.redraft(rec.Plan)
	if err != nil {
		return nil, nil, err
	}
	defer pack.Close()
	d.KeepBasis = true
	var stuck []plan.Note
	for i, c := range d.Changes {
		var obstacle string
		if d.Changes[i], obstacle, err = rebased(d, c, slices.Contains(forced, c)); err != nil {
			return nil, nil, err
		}
		if obstacle == "" {
			continue
		}
		note := plan.Note{Path: c.Path.String(), Message: obstacle}
		explains := func(n plan.Note) bool { return n.Unmergeable && n.Path == note.Path }
		if at := slices.IndexFunc(rec.Warnings, explains); at >= 0 {
			note = rec.Warnings[at]
			d.Warn(note)
		}
		stuck = append(stuck, note)
	}
	d.Changes = slices.DeleteFunc(d.Changes, func(c workspace.Change) bool { return c.Before == c.After })
	p, err := g.Derive(ctx, rec, d)
	return p, stuck, err
}

// rebased returns c starting from the present, or else c itself and why.
func rebased(d *plan.Draft, c workspace.Change, overwrite bool) (_ workspace.Change, obstacle string, err error) {
	now, err := d.Project.Stat(c.Path)
	if err != nil {
		return c, "", workspace.Unreadable(c.Path, err)
	}
	if now == c.Before {
		return c, "", nil
	}
	if now.HasContent() && d.Content[now.Hash] == nil {
		maps.Copy(d.Content, d.Project.AsBlob(c.Path, now.Hash))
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
	case !c.Before.IsFile() || !now.IsFile() || !c.After.IsFile():
		return c, "only ordinary files can be merged", nil
	}
	mode, ok := pick(c.Before.Mode, now.Mode, c.After.Mode)
	if !ok {
		return c, "both you and the plan changed its mode", nil
	}
	merged, obstacle := mergeContent(d.Content, c.Before, now, c.After)
	if obstacle == "" {
		merged.Mode = mode
		c.Before = now
		c.After = merged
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

func mergeContent(blobs blob.Set, base, ours, theirs workspace.State) (merged workspace.State, obstacle string) {
	content := func(s workspace.State) workspace.State { return workspace.State{Hash: s.Hash, Size: s.Size} }
	if merged, ok := pick(content(base), content(ours), content(theirs)); ok {
		return merged, ""
	}
	var texts [3][]byte
	for i, s := range []workspace.State{base, ours, theirs} {
		if s.Size > plan.MaxShownSize {
			return merged, "it is too large to merge"
		}
		var err error
		if texts[i], err = blob.Read(blobs, s.Hash); err != nil {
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
	return workspace.State{Hash: blobs.Add(text), Size: int64(len(text))}, ""
}
