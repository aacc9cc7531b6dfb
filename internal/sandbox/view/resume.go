package view

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/text/diff"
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
		if p, _, err := v.gate.Rebase(ctx, current.ID, gate.RebaseOptions{}); err == nil {
			if p.ID != current.ID {
				v.Merged = p.ID
			}
			return v.followPlan(ctx, false)
		}
	}
	v.takeIn(plans.done())
	// After a turn that was killed, the view may hold later work than its plan.
	if !isUnwritten(current) || current.ID == first.ID || !v.EnteredAt.IsZero() {
		return nil
	}
	v.Plan = current.ID
	return v.overlayPlan(current.Plan, current.Changes.Without(first.Changes))
}

// isUnwritten reports whether a plan's work is still its view's to go on with.
func isUnwritten(rec *plan.Record) bool {
	return rec.Status == plan.Pending || rec.Status == plan.Denied && time.Since(rec.Decision.DecidedAt) < Life
}

// MergeDenied merges the person's own edits into a view whose plan they have denied, so that
// its agent can go on from there. It returns the files that then have conflict markers.
// Call it before [View.Begin].
func (v *View) MergeDenied(ctx context.Context) (marked []string, err error) {
	rec, err := v.follow(ctx, v.Plan)
	if rec == nil || rec.Status != plan.Denied || !isUnwritten(rec) || !v.EnteredAt.IsZero() {
		return nil, err
	}
	if err := v.followPlan(ctx, false); err != nil {
		return nil, err
	}
	conflicts, err := v.gate.ConflictsOf(rec.Plan)
	if err != nil || len(conflicts) == 0 {
		return rec.Marked(), err
	}
	err = v.gate.Merged(rec.Plan, func(merged plan.Changes, content blob.Set) error {
		for _, c := range merged {
			if hasMarkers(content, c.After) {
				marked = append(marked, c.Path.String())
			}
		}
		v.takeIn(rec.Changes.Without(rec.Changes.Only(merged.Paths()))) // the project has these already
		return v.overlay(merged.Without(rec.Changes), content)
	})
	return marked, cmp.Or(err, v.save())
}

func hasMarkers(content blob.Set, s workspace.State) bool {
	if !s.HasContent() || s.Size > plan.MaxShownSize {
		return false
	}
	text, _ := blob.Read(content, s.Hash) // putting it in the view reports that
	return diff.FirstMarker(text) > 0
}

// overlayPlan makes the view hold some of a plan's changes.
func (v *View) overlayPlan(p *plan.Plan, changes plan.Changes) error {
	content, err := v.gate.ContentOf(p)
	if err != nil {
		return err
	}
	defer content.Close()
	return v.overlay(changes, content.Set)
}

func (v *View) overlay(changes plan.Changes, content blob.Set) error {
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
