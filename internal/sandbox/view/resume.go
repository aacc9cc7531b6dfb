package view

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/workspace"
)

// follow returns a plan, or the one that has taken its place.
func (v *View) follow(ctx context.Context, id string) (rec *plan.Record, err error) {
	for ; id != ""; id = rec.ReplacedBy() {
		if rec, err = v.gate.Find(ctx, id); errors.Is(err, gate.ErrNoPlan) {
			return nil, nil // the project's records were removed
		} else if err != nil {
			return nil, err
		}
	}
	return rec, nil
}

// settle readies a view for another turn: it takes in what became of its plan,
// and lets all that holds nothing new show the project again.
func (v *View) settle(ctx context.Context) error {
	// Only a turn that was killed leaves names without a base.
	late := lateSurvey(ctx, v.Workspace(), cmp.Or(v.EnteredAt, v.UsedAt))
	dropGit := v.repositoryMoved() && v.commits() == 0
	written, err := v.followPlan(ctx)
	if err != nil {
		return err
	}
	c, err := v.compare(ctx, late)
	if err != nil {
		return err
	}
	defer c.close()
	held := map[string]bool{}
	for i, d := range c.differences {
		if written[d.name] == d.view && d.class.measured() {
			d.base = d.view
			c.differences[i] = d
			v.Bases[d.name] = d.view
		}
		// Under a mask it is all or nothing, since the mask cannot be lifted in part.
		if d.pending() || !d.class.measured() && (d.class != inGit || !dropGit) {
			held[d.name] = true
			held[d.mask] = true
		}
	}
	var settled []string
	kept := slices.DeleteFunc(c.differences, func(d difference) bool {
		if held[d.name] || d.mask != "" && held[d.mask] {
			return false
		}
		settled = append(settled, d.name)
		if d.mode != workspace.Folder {
			delete(v.Bases, d.name)
		}
		return true
	})
	v.Masks = masksOf(kept)
	// What was let in is judged anew if it is changed after it has been written.
	v.Included = slices.DeleteFunc(v.Included, func(name string) bool { return !held[name] })
	v.Tracked = slices.DeleteFunc(v.Tracked, func(name string) bool { return !held[name] })
	if dropGit {
		err = filetree.Remove(v.gitPath())
	}
	return errors.Join(err, v.layer().forget(settled), v.save())
}

// repositoryMoved reports whether the person has staged or committed since the
// last turn. Then the view's own index would mislead git.
func (v *View) repositoryMoved() bool {
	info, err := os.Lstat(filepath.Join(git.Dir(v.Workspace().Top()), "index"))
	return err == nil && stampOf(info).after(v.UsedAt)
}

// followPlan puts the result of a rebase in the view. It returns, for each name
// that has been written since, what the view had proposed for it.
func (v *View) followPlan(ctx context.Context) (written map[string]workspace.State, err error) {
	current, err := v.follow(ctx, v.Plan)
	if current == nil {
		return nil, err
	}
	first, err := v.gate.Find(ctx, v.Plan)
	if err != nil {
		return nil, err
	}
	if current.Status == plan.Pending && current.ID != first.ID {
		v.Plan = current.ID
		unchanged := func(c workspace.Change) bool { return slices.Contains(first.Changes, c) }
		merged := slices.DeleteFunc(slices.Clone(current.Changes), unchanged)
		if err := v.overlayPlan(current.Plan, merged); err != nil {
			return nil, err
		}
	}
	// A change is done with if it was written, or a rebase found nothing left of it.
	open := map[workspace.Path]bool{}
	for _, c := range current.Changes {
		open[c.Path] = !current.Emptied()
	}
	if current.Status == plan.Completed {
		for _, p := range current.Execution.AffectedTargets {
			open[p] = false
		}
	}
	written = map[string]workspace.State{}
	for _, c := range first.Changes {
		if !open[c.Path] {
			written[path.Join(v.Project, c.Path.String())] = c.After
		}
	}
	return written, nil
}

// overlayPlan makes the view hold some of a plan's changes.
func (v *View) overlayPlan(p *plan.Plan, changes plan.Changes) error {
	content, err := v.gate.ContentOf(p)
	if err != nil {
		return err
	}
	defer content.Close()
	// Deletions go first, since a file may take the place of their folder.
	for _, deletions := range []bool{true, false} {
		for _, c := range changes {
			if (c.After == workspace.Absent) != deletions {
				continue
			}
			name := path.Join(v.Project, c.Path.String())
			if err := v.put(name, c.After, content); err != nil {
				return err
			}
			v.Bases[name] = c.Before
			v.keepBase(content, c.Before)
		}
	}
	return nil
}
