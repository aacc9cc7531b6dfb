package gate

import (
	"cmp"
	"context"
	"fmt"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/land"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

func (g *Gate) workOf(p *plan.Plan, chosen plan.Changes, content blob.Set, message string) land.Work {
	return land.Work{
		Project: g.Workspace.At(p.Project), Changes: chosen, Commits: p.CommitsFor(chosen), Content: content,
		Message: cmp.Or(plan.CleanMessage(message), p.Message(chosen)),
	}
}

// BranchWarnings warns if the project is no longer on the branch that a plan was made on.
func (g *Gate) BranchWarnings(ctx context.Context, p *plan.Plan) []plan.Note {
	now := g.Head(ctx)
	if p.Base == (plan.Base{}) || now == (plan.Base{}) || now.Branch == p.Base.Branch {
		return nil
	}
	return []plan.Note{{Message: fmt.Sprintf("the plan was made on %s, and the project is now on %s", p.Base, now)}}
}

// CheckBranch says why a plan could not be put on a branch of this name, so that nobody is asked in vain.
func (g *Gate) CheckBranch(ctx context.Context, r *Review, name string, v Verdict) error {
	switch {
	case r.Status == plan.Running || r.Status == plan.Lost || r.ReplacedBy() != "":
		return r.Undecided()
	case !r.Kept():
		return fault.New(fault.Unavailable,
			"the content of plan %s is no longer kept: that lasts seven days", clip.ID(r.ID)).
			Then("commit the files that it wrote, if it was approved")
	}
	return cmp.Or(v.Role.Check(), checkReviewed(r.Plan, v.Hashes), g.permits(r.Plan, v.Role, r.Changes),
		policy.CheckMarkers(r.Plan, r.Changes), land.CheckName(ctx, g.Workspace.Top(), name))
}

// Branch commits a plan's work on a new branch, which starts where the work began. It leaves
// the work tree, the index and the plan as they are. Of v, it takes who asks and the message.
func (g *Gate) Branch(
	ctx context.Context, id, name string, v Verdict,
) (l *plan.Landing, warnings []plan.Note, err error) {
	r, err := g.Review(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	if err := g.CheckBranch(ctx, r, name, v); err != nil {
		return nil, nil, err
	}
	start := r.Base.Commit
	if r.Base == (plan.Base{}) {
		start = g.Head(ctx).Commit
	}
	l, tangled, err := land.Branch(ctx, g.workOf(r.Plan, r.Changes, r.content.Set, v.Message), start, name)
	if err != nil {
		return nil, nil, err
	}
	if len(tangled) > 0 {
		message := "the branch also has what you had not committed in " + human.Few(tangled, 5)
		warnings = append(warnings, plan.Note{Message: message})
	}
	return l, warnings, g.Log(ctx, audit.Event{
		Type: audit.Branched, PlanID: r.ID, SourceID: r.SourceID, Role: string(v.Role), Channel: string(v.Channel),
		Targets: len(r.Changes), Hashes: r.ReviewedHashes, Subject: l.Ref,
	})
}
