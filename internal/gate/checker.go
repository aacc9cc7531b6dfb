package gate

import (
	"context"
	"slices"

	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// A Checker holds the rules that need to understand a project. It is never
// asked about an undo, which only brings back what the project held.
type Checker interface {
	// Plan is asked before a plan is made. An error refuses it, so a sandbox's
	// changes, which would be lost, are to get warnings instead.
	Plan(context.Context, Draft) (Findings, error)
	// Approve is asked before an approval of the chosen changes is recorded, and
	// may be asked twice. An error refuses it and leaves the plan pending.
	Approve(ctx context.Context, plan *Plan, all Subject, chosen []workspace.Change) (warnings []Note, err error)
	// Holds is asked before an approval, and again under the lock before the
	// write, whether the plan's binding still covers the chosen changes.
	Holds(project *workspace.Workspace, plan *Plan, chosen []workspace.Change) error
}

// A Subject is some changes to a project.
type Subject struct {
	Project *workspace.Workspace
	Origin  Origin
	Changes []workspace.Change
	// Content has what each change writes, and may have what it replaces.
	Content blob.Source
}

// Before returns what a change replaces, if that is still to be had.
func (s Subject) Before(c workspace.Change) ([]byte, error) {
	if content, err := blob.Read(s.Content, c.Before.Hash); err == nil {
		return content, nil
	}
	return blob.Read(inProject(s.Project, c.Path, c.Before.Hash), c.Before.Hash)
}

// A Draft is what is about to become a plan.
type Draft struct {
	Subject
	Workflow Workflow
	// Inspected is whether the proposer's session has inspected the project.
	Inspected bool
	// Strict is whether a workflow that cannot be bound refuses the draft, which
	// it does wherever no work is lost by that.
	Strict bool
}

// Findings are what a [Checker] adds to a plan.
type Findings struct {
	Binding  Binding
	Feature  *Feature
	Warnings []Note
	Links    []Link
}

// A Link is one that a plan adds. It has either evidence, or the reason why it
// is unverified.
type Link struct {
	Source   string `json:"source"`
	Line     int    `json:"line"`
	Target   string `json:"target"`
	Kind     string `json:"kind,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// NoChecks is the [Checker] that objects to nothing, for using the gate's own rules alone.
type NoChecks struct{}

// Plan implements [Checker].
func (NoChecks) Plan(_ context.Context, d Draft) (Findings, error) {
	return Findings{Binding: d.Workflow.Binding()}, nil
}

// Approve implements [Checker].
func (NoChecks) Approve(context.Context, *Plan, Subject, []workspace.Change) ([]Note, error) {
	return nil, nil
}

// Holds implements [Checker].
func (NoChecks) Holds(*workspace.Workspace, *Plan, []workspace.Change) error { return nil }

// holds asks the checker whether a plan's binding covers some of its targets.
func (g *Gate) holds(plan *Plan, chosen []Target) error {
	if plan.Origin.Kind == FromUndo {
		return nil
	}
	return g.checker.Holds(g.At(plan.Project), plan, changesOf(chosen))
}

// examine asks the checker about a draft of this project.
func (g *Gate) examine(ctx context.Context, d Draft) (Findings, error) {
	if d.Project = g.Workspace; d.Origin.Kind == FromUndo {
		return NoChecks{}.Plan(ctx, d)
	}
	return g.checker.Plan(ctx, d)
}

// examineChoice asks the checker about an approval, and adds its warnings to
// this copy of the plan, for whoever is about to show it.
func (g *Gate) examineChoice(ctx context.Context, plan *Plan, content blob.Source, chosen []Target) error {
	if plan.Origin.Kind == FromUndo {
		return nil
	}
	if err := g.holds(plan, chosen); err != nil {
		return err
	}
	all := Subject{g.At(plan.Project), plan.Origin, changesOf(plan.Targets), content}
	warnings, err := g.checker.Approve(ctx, plan, all, changesOf(chosen))
	for _, warning := range warnings {
		if !slices.Contains(plan.Warnings, warning) {
			plan.Warnings = append(plan.Warnings, warning)
		}
	}
	return err
}
