package view

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/workspace"
)

// settle readies a view for another turn: it takes in what became of its plan,
// and lets all that holds nothing new show the project again.
func (v *View) settle(ctx context.Context) error {
	// Only a turn that was killed leaves names without a base.
	late := lateSurvey(ctx, v.Workspace(), cmp.Or(v.EnteredAt, v.UsedAt))
	head := v.gate.Head(ctx).Commit
	indexMoved := v.indexMoved()
	headMoved := head != "" && head != v.base() && (v.base() != "" || indexMoved)
	dropGit := (headMoved || indexMoved) && !v.hasGitWork()
	if own := cmp.Or(v.head(), v.base()); headMoved && !dropGit && own != "" {
		v.lag = &lag{from: v.base(), to: head, own: own}
	} else {
		v.standAt(head)
	}
	if err := v.followPlan(ctx, headMoved); err != nil {
		return err
	}
	c, err := v.compare(ctx, late)
	if err != nil {
		return err
	}
	defer c.Close()
	held := map[string]bool{}
	for _, d := range c.differences {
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
		v.Absorbed = 0
		err = filetree.Remove(v.gitPath())
	}
	return errors.Join(err, v.layer().forget(settled), v.save())
}

// followPlan takes in what has been written, and puts the result of a rebase in the view.
// Where the project has new commits, it rebases the plan, as `git pull` would its files.
func (v *View) followPlan(ctx context.Context, rebase bool) error {
	plans, err := v.lineOf(ctx, v.Plan)
	if len(plans) == 0 {
		return err
	}
	first, current := plans[0], plans.last()
	if rebase && current.Status == plan.Pending && v.EnteredAt.IsZero() {
		// What cannot be merged stays a conflict in the next plan.
		if _, _, err := v.gate.Rebase(ctx, current.ID, gate.RebaseOptions{}); err == nil {
			return v.followPlan(ctx, false)
		}
	}
	v.takeIn(plans.done())
	// After a turn that was killed, the view may hold later work than its plan.
	if current.Status != plan.Pending || current.ID == first.ID || !v.EnteredAt.IsZero() {
		return nil
	}
	v.Plan = current.ID
	unchanged := func(c workspace.Change) bool {
		at, found := first.Changes.Index(c.Path.String())
		return found && first.Changes[at] == c
	}
	return v.overlayPlan(current.Plan, slices.DeleteFunc(slices.Clone(current.Changes), unchanged))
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
