package plan

import (
	"slices"

	"github.com/google/uuid"

	"drawbridge/internal/datadiff"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// MaxShownSize is the largest file whose lines are compared and shown.
const MaxShownSize = 8 << 20

// A Draft is a set of changes on its way to being a plan.
type Draft struct {
	Project  *workspace.Workspace
	SourceID string
	Origin   Origin
	Workflow Workflow
	Changes  Changes // in any order
	// Content has what each change writes and, where that is known, what it replaces.
	Content  blob.Set
	Base     Base
	Commits  Commits
	Database datadiff.Changes
	Notes
	// Checks are those of the plan that it is derived from.
	Checks Checks

	// Moves gives, for each deleted file whose content lives on, its new name.
	Moves map[workspace.Path]string
	// Included are the files that the person has asked for by name, whatever they hold.
	Included map[workspace.Path]bool

	// Strict refuses a workflow that cannot be bound. Without it the plan gets a
	// warning instead, so that a view's work is not lost.
	Strict bool
	// Inspected is whether the agent's session has inspected the project.
	Inspected bool
	// KeepBasis binds a derived plan to the same spec as the earlier one, even if
	// that spec has changed since.
	KeepBasis bool
}

// Draft begins a plan that is like p, but has no changes yet. Warnings about
// single files or data are left behind, since those are found again.
func (p *Plan) Draft(w *workspace.Workspace) *Draft {
	return &Draft{
		Project: w.At(p.Project), SourceID: p.SourceID, Origin: p.Origin, Workflow: p.Workflow.Declared(),
		Content: blob.Set{}, Base: p.Base, Checks: p.Checks, Database: p.unpromoted(),
		Notes: Notes{
			Warnings: slices.DeleteFunc(slices.Clone(p.Warnings),
				func(n Note) bool { return n.Path != "" || n.Data }),
			LeftOut:    slices.Clone(p.LeftOut),
			LaterTurns: slices.Clone(p.LaterTurns),
			Edited:     slices.Clone(p.Edited),
			Network:    p.Traffic(),
		},
	}
}

// Findings are what the rules add to a draft.
type Findings struct {
	Binding  Binding
	Feature  *Feature
	Warnings []Note
	Links    []Link
}

// Seal makes a new plan of a draft that the rules have examined.
func (d *Draft) Seal(found Findings, role Role) *Plan {
	p := &Plan{
		Version: home.RecordVersion, ID: uuid.NewString(), SourceID: d.SourceID,
		ToolID: "mutation.execute", Action: WriteAction, PermissionLevel: "write",
		RequiredRole: role, Workflow: found.Binding, Changes: d.Changes.Sorted(),
		CreatedAt: Now(), Project: d.Project.Sub(), Origin: d.Origin,
		Feature: found.Feature, Notes: d.Notes, Links: found.Links, Base: d.Base, Commits: d.Commits,
		Checks: d.Checks.Inherited(), Database: d.Database,
	}
	p.Warn(found.Warnings...)
	p.Warn(DataWarnings(p.Database)...)
	p.ReviewedHashes = p.HashOf(p.Changes)
	return p
}
