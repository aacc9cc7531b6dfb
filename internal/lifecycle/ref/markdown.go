package ref

import (
	"fmt"

	"drawbridge/internal/lifecycle/mdtext"
)

// Markdown renders the ref for a person.
func (r *Ref) Markdown() string {
	return fmt.Sprintf("# Reference: %s\n\nRendered from `%s`. State: %s.\n",
		mdtext.Inline(r.Title), r.File(), r.State) +
		mdtext.Table("## References", "Kind | Source | Note", r.References,
			func(f Reference) []string { return []string{f.Kind, f.Source, f.Note} }) +
		mdtext.Table("## Components", "Requirement | Description | Status | Component | Why", r.Requirements, func(q Requirement) []string {
			return []string{q.ID, q.Description, q.Status, q.Component(), q.Rationale}
		}) +
		mdtext.Table("## History", "Requirement | Action | Detail", r.Decisions,
			func(d Decision) []string { return []string{d.RequirementID, d.Action, d.Detail} }) +
		mdtext.List("## Other fields", r.Doc.Unknown())
}

// Component names what meets the requirement, if anything does yet.
func (q Requirement) Component() string {
	switch c := q.Candidate; {
	case c == nil:
		return q.Existing
	case q.Status == approved:
		return c.TargetComponent
	case c.PreviewURL != "":
		return c.Component + " at " + c.PreviewURL
	default:
		return c.Component
	}
}
