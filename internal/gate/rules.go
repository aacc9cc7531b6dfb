package gate

import (
	"cmp"
	"context"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/workspace"
)

// Rules are those that need to understand a project, such as its links and its
// specs. Package policy has the others.
type Rules interface {
	// Examine is asked before a plan is made. An error refuses the plan, so a
	// view's work, which would be lost, should get warnings instead.
	Examine(context.Context, *plan.Draft) (plan.Findings, error)
	// Choose is asked before some of a plan's changes are approved, and may be
	// asked twice. An error refuses the approval and leaves the plan pending.
	Choose(ctx context.Context, all *plan.Draft, chosen plan.Changes) (warnings []plan.Note, err error)
	// Holds is asked before an approval, and again under the lock before the
	// write, whether the plan's binding still covers the chosen changes.
	Holds(project *workspace.Workspace, p *plan.Plan, chosen plan.Changes) error
	// Written is told of a write under the lock, and again after a crash.
	Written(project *workspace.Workspace, rec *plan.Record) error
}

// rulesFor returns the rules that apply to plans of one kind.
func (g *Gate) rulesFor(kind plan.Kind) Rules {
	if kind.Restores() {
		return NoRules{}
	}
	return g.rules
}

// holds asks whether some of a plan's changes can be written by themselves, and under its binding.
func (g *Gate) holds(p *plan.Plan, chosen plan.Changes) error {
	project := g.Workspace.At(p.Project)
	return cmp.Or(policy.CheckMarkers(p, chosen), policy.CheckSideFiles(project, chosen),
		g.rulesFor(p.Origin.Kind).Holds(project, p, chosen))
}

// NoRules object to nothing.
type NoRules struct{}

// Examine implements [Rules].
func (NoRules) Examine(_ context.Context, d *plan.Draft) (plan.Findings, error) {
	return plan.Findings{Binding: d.Workflow.Binding()}, nil
}

// Choose implements [Rules].
func (NoRules) Choose(context.Context, *plan.Draft, plan.Changes) ([]plan.Note, error) {
	return nil, nil
}

// Holds implements [Rules].
func (NoRules) Holds(*workspace.Workspace, *plan.Plan, plan.Changes) error { return nil }

// Written implements [Rules].
func (NoRules) Written(*workspace.Workspace, *plan.Record) error { return nil }
