// Package textview writes a plan for a person to read, in a terminal or a client's form.
package textview

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

// A Printer writes the parts of a review, in colour or not.
type Printer struct {
	W      io.Writer
	Colour bool
	// Fold leaves out the lines of lock files and generated files.
	Fold bool
	// Since, if it is set, is the plan that the person last reviewed. A review then opens on what has changed.
	Since *gate.Review
}

const (
	plain  = ""
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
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
	p.line(bold, "%s %s (%s): %s", noun, clip.ID(r.ID), r.Status, r.Extent())
	p.line(plain, "From %s", r.Origin.Describe())
	for _, turn := range r.LaterTurns {
		p.line(plain, "Then %s", turn.Describe())
	}
	if r.LastRun() != "" {
		p.line(plain, "Its run: drawbridge runs %s", clip.ID(r.LastRun()))
	}
	if r.Origin.Race != "" {
		p.line(plain, "Its race: drawbridge compare %s", clip.ID(r.Origin.Race))
	}
	if r.Base != (plan.Base{}) {
		p.line(plain, "Made on %s", r.Base)
	}
	if len(r.Edited) > 0 {
		p.line(plain, "Edited by the reviewer: %s", human.Few(r.Edited, 10))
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
		for _, part := range d.Parts {
			p.line(plain, "Approved only %s of %s", human.Count(len(part.Hunks), "hunk"), part.Path)
		}
	}
	for _, s := range r.ApprovedSpecs() {
		p.line(plain, "Approved with it: the spec %s", s.ID)
	}
	if r.Execution != nil {
		p.line(plain, "Outcome: %s", r.Execution.Summary())
	}
	if committed := r.Committed(); committed != "" {
		p.line(plain, "%s", committed)
	}
	if next := r.ReplacedBy(); next != "" {
		p.line(plain, "Replaced by plan %s", clip.ID(next))
	} else if r.Next() != "" {
		p.line(plain, "The rest is plan %s", clip.ID(r.Next()))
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

// Spec writes a spec that can be approved with its plan.
func (p Printer) Spec(s *spec.Spec) {
	fmt.Fprintln(p.W)
	p.line(bold, "This plan writes the spec %s, which reads:", s.Feature.ID)
	for line := range strings.Lines(s.Markdown()) {
		p.line(plain, "%s", strings.TrimRight("  "+line, " \n"))
	}
}

// Cautions writes the conflicts, the notes, and what blocks an approval.
func (p Printer) Cautions(r *gate.Review) {
	for _, objection := range r.Checks.Objections() {
		p.line(red, "%s", objection)
	}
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

// Review writes the whole review.
func (p Printer) Review(r *gate.Review, changes plan.Changes) error {
	if err := p.Body(r, changes); err != nil {
		return err
	}
	p.End(r)
	return nil
}

// Body writes all of a review but its cautions.
func (p Printer) Body(r *gate.Review, changes plan.Changes) error {
	var diffs [][]byte // one buffer for all would take several times their size as it grew
	var one bytes.Buffer
	later := p
	later.W = &one
	var rows []row
	for _, f := range r.Files(changes) {
		d, err := r.Diff(f, diff.Options{})
		if err != nil {
			return err
		}
		rows = append(rows, row{f, d.Added, d.Removed})
		// The summary says all that there is to say of a file that has only moved.
		if !f.Renamed() || f.Before != f.After || len(changes) == 2 {
			one.Reset()
			later.diff(r, f, d)
			diffs = append(diffs, bytes.Clone(one.Bytes()))
		}
	}
	p.Heading(r.Record)
	p.Checks(r.Record)
	if p.Since != nil {
		if err := p.since(r); err != nil {
			return err
		}
	}
	if len(rows) > 1 {
		p.summary(rows)
	}
	for _, text := range diffs {
		if _, err := p.W.Write(text); err != nil {
			return err
		}
	}
	p.Database(r.Database)
	return p.commits(r, changes)
}

// End writes the contacts and the cautions. They come last, beside the question that follows,
// since a long diff would scroll them away.
func (p Printer) End(r *gate.Review) {
	if len(r.Conflicts)+len(r.Warnings)+len(r.LeftOut)+len(r.Blocked)+len(r.Traffic().Mode)+len(r.Checks) > 0 {
		fmt.Fprintln(p.W)
		p.Contacts(r.Record)
		p.Cautions(r)
		p.promotion(r.Record)
	}
}
