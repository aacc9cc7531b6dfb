package view

import (
	"cmp"
	"context"
	"slices"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// Harvest turns all that the view holds, and the project lacks, into one plan,
// which replaces the view's last one. The plan has no id if nothing is left to
// approve, and still names what was left out.
//
// Without a purpose, the plan is bound as the last one was.
func (v *View) Harvest(ctx context.Context, purpose plan.Purpose) (*plan.Plan, Behind, error) {
	p, behind, err := v.harvest(ctx, purpose)
	return p, behind, cmp.Or(err, v.save())
}

func (v *View) harvest(ctx context.Context, purpose plan.Purpose) (*plan.Plan, Behind, error) {
	c, err := v.compare(ctx, v.survey)
	if err != nil {
		return nil, Behind{}, err
	}
	defer c.close()
	earlier, err := v.follow(ctx, cmp.Or(v.Plan, v.TrialOf))
	if err != nil {
		return nil, Behind{}, err
	}
	d := v.draftAfter(earlier, purpose)
	c.addTo(d)
	behind, notes := c.leftBehind()
	d.LeftOut = append(d.LeftOut, notes...)

	var p *plan.Plan
	if v.onlyTried(earlier, d) && purpose == (plan.Purpose{}) {
		d.Warn(earlier.Warnings...)
		p = earlier.With(d.Notes)
	} else {
		if p, err = v.gate.Derive(ctx, earlier, d); err != nil {
			return nil, behind, err
		}
		v.Plan = p.ID
		v.TrialOf = ""
	}
	v.Origin = d.Origin
	v.Unplanned = len(slices.DeleteFunc(slices.Clone(p.LeftOut), func(n plan.Note) bool { return n.Disposable }))
	v.Masks = masksOf(c.differences)
	v.closeTurns(p.LeftOut)
	return p, behind, nil
}

// draftAfter begins the view's next plan. While any of the earlier plan's work
// is still in the view, the new one keeps its author, summary and warnings.
func (v *View) draftAfter(earlier *plan.Record, purpose plan.Purpose) *plan.Draft {
	d := &plan.Draft{Project: v.Workspace(), Content: blob.Set{}, Workflow: purpose.Workflow()}
	if earlier != nil {
		done := earlier.Emptied() || earlier.Status == plan.Completed && earlier.LeftInView() == 0
		if !done {
			d = earlier.Draft(v.Workspace())
			d.LeftOut = nil // the comparison finds what is still there
		}
		d.Workflow = earlier.Workflow.Declared()
	}
	if purpose != (plan.Purpose{}) {
		d.Workflow = purpose.Workflow()
	}
	d.SourceID = v.ID
	v.tell(d)
	return d
}

// onlyTried reports whether the view holds no more and no less than the plan that it has on trial.
func (v *View) onlyTried(trial *plan.Record, d *plan.Draft) bool {
	same := func(a, b workspace.Change) bool {
		return a.Path == b.Path && a.Before == b.Before && a.After == b.After
	}
	return trial != nil && trial.SourceID != v.ID && trial.Open() &&
		slices.EqualFunc(trial.Changes, d.Changes.Sorted(), same)
}

func masksOf(differences []difference) (masks []string) {
	for _, d := range differences {
		if d.mask == d.name && d.class.measured() {
			masks = append(masks, d.name)
		}
	}
	return masks
}
