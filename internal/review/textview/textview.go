// Package textview writes a plan for a person to read, in a terminal or a client's form.
package textview

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

// A Printer writes the parts of a review, in colour or not.
type Printer struct {
	W      io.Writer
	Colour bool
}

const (
	plain  = ""
	bold   = "1"
	faint  = "2"
	red    = "31"
	yellow = "33"
)

// line writes one line. Nothing in it can move the cursor or start another.
func (p Printer) line(style, format string, args ...any) {
	text := diff.Visible(fmt.Sprintf(format, args...))
	if p.Colour && style != plain {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p.W, text)
}

// Heading writes who proposed the plan and what became of it.
func (p Printer) Heading(r *plan.Record) {
	noun := "Plan"
	if r.Status == plan.Running {
		noun = "View"
	}
	p.line(bold, "%s %s (%s): %s", noun, clip.ID(r.ID), r.Status, human.Count(len(r.Changes), "file"))
	p.line(plain, "From %s", r.Origin.Describe())
	for _, turn := range r.LaterTurns {
		p.line(plain, "Then %s", turn.Describe())
	}
	if r.Project != "." {
		p.line(plain, "In %s/", r.Project)
	}
	if r.RequiredRole != plan.Developer {
		p.line(plain, "Needs approval by a %s", r.RequiredRole)
	}
	p.feature(r.Plan)
	if d := r.Decision; d != nil {
		decision := fmt.Sprintf("Decision: %s, as %s, by %s. %s", d.Choice, d.Role, d.Channel, d.Reason)
		p.line(plain, "%s", strings.TrimSpace(decision))
		for _, c := range d.Comments {
			p.line(plain, "  %s: %s", c.Place(), strings.ReplaceAll(c.Text, "\n", " "))
		}
		if d.Choice == plan.Approve && len(d.ApprovedTargets) < len(r.Changes) {
			p.line(plain, "Approved only: %s", plan.JoinPaths(d.ApprovedTargets))
		}
	}
	if r.Execution != nil {
		p.line(plain, "Outcome: %s", r.Execution.Summary())
	}
	if next := r.ReplacedBy(); next != "" {
		p.line(plain, "Replaced by plan %s", clip.ID(next))
	}
}

// feature writes what a bound plan is to be held to.
func (p Printer) feature(r *plan.Plan) {
	f, b := r.Feature, r.Workflow
	if f == nil {
		return
	}
	p.line(plain, "For feature %s: %s (%s)", b.FeatureID, f.Title, f.File)
	for _, criterion := range f.Criteria {
		p.line(plain, "  - %s", criterion)
	}
	if f.Unlisted > 0 {
		p.line(plain, "  and %d more", f.Unlisted)
	}
	facts := []string{map[string]string{
		plan.WithReference: "Visual, after reference " + b.CocoRef,
		plan.NoReference:   "Visual, with no reference",
		plan.NotApplicable: "Not visual",
	}[b.ReferenceDecision]}
	if b.UXContractHash != "" {
		facts = append(facts, "bound to the UX contract")
	}
	if b.DesignProfileHash != "" {
		facts = append(facts, "bound to the Design Profile")
	}
	p.line(plain, "%s", strings.Join(facts, "; "))
}

// Cautions writes the conflicts, the notes, and what blocks an approval.
func (p Printer) Cautions(r *gate.Review) {
	for _, c := range r.Conflicts {
		p.line(red, "conflict: %s", c)
	}
	p.Notes(r.Notes, r.ID)
	if r.Blocked != "" {
		p.line(red, "blocked: %s", r.Blocked)
	}
}

// Notes writes the warnings, and what was left out of the plan or view with this id.
func (p Printer) Notes(notes plan.Notes, id string) {
	for _, n := range notes.Warnings {
		p.line(yellow, "warning: %s", n)
	}
	for _, n := range notes.LeftOut {
		p.line(faint, "left out: %s", n.Sentence())
	}
	if slices.ContainsFunc(notes.LeftOut, func(n plan.Note) bool { return n.Includable }) {
		p.line(faint, "to bring a path in: drawbridge include %s PATH", clip.ID(id))
	}
}

// Diffs writes the diff of each of the changes.
func (p Printer) Diffs(r *gate.Review, changes plan.Changes) error {
	for _, c := range changes {
		d, err := r.Diff(c)
		if err != nil {
			return err
		}
		heading := fmt.Sprintf("%s %s", plan.VerbOf(c), c.Path)
		if len(d.Hunks) > 0 {
			heading += fmt.Sprintf(" (+%d -%d)", d.Added, d.Removed)
		}
		p.line(plain, "")
		p.line(bold, "%s", heading)
		for _, fact := range d.Facts {
			p.line(yellow, "! %s", fact)
		}
		if err := d.Write(p.W, p.Colour); err != nil {
			return err
		}
	}
	return nil
}

// Review writes the whole review. The cautions come last, beside the question
// that follows, since a long diff would scroll them away.
func (p Printer) Review(r *gate.Review, changes plan.Changes) error {
	p.Heading(r.Record)
	if err := p.Diffs(r, changes); err != nil {
		return err
	}
	if len(r.Conflicts)+len(r.Warnings)+len(r.LeftOut)+len(r.Blocked) > 0 {
		fmt.Fprintln(p.W)
		p.Cautions(r)
	}
	return nil
}
