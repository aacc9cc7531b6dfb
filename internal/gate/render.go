package gate

import (
	"fmt"
	"io"
	"strings"

	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

// Describe says in a few words who proposed a plan, and why.
func (o Origin) Describe() string {
	who := string(o.Kind)
	if o.By != "" {
		who = o.By
	}
	switch {
	case o.Kind == FromUndo:
		return o.Summary
	case o.Summary == "":
		return diff.Visible(who)
	}
	return diff.Visible(who + ": " + o.Summary)
}

// A painter writes lines of text, in colour or not.
type painter struct {
	w      io.Writer
	colour bool
}

const (
	plain  = ""
	bold   = "1"
	faint  = "2"
	red    = "31"
	yellow = "33"
)

// line writes one line. Nothing in it can move the cursor or start another.
func (p painter) line(style, format string, args ...any) {
	text := diff.Visible(fmt.Sprintf(format, args...))
	if p.colour && style != plain {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p.w, text)
}

// WriteHeading writes who proposed the plan and what became of it.
func (r *Review) WriteHeading(w io.Writer, colour bool) {
	p := painter{w, colour}
	p.line(bold, "Plan %s (%s): %s", clip.ID(r.ID), r.Status, human.Count(len(r.Targets), "file"))
	p.line(plain, "From %s", r.Origin.Describe())
	if r.Project != "." {
		p.line(plain, "In %s/", r.Project)
	}
	if r.RequiredRole != Developer {
		p.line(plain, "Needs approval by a %s", r.RequiredRole)
	}
	r.writeFeature(p)
	if d := r.Decision; d != nil {
		p.line(plain, "%s", strings.TrimSuffix(fmt.Sprintf("Decision: %s, as %s, by %s. %s", d.Choice, d.Role, d.Channel, d.Reason), " "))
		for _, c := range d.Comments {
			p.line(plain, "  %s: %s", c.Place(), strings.ReplaceAll(c.Text, "\n", " "))
		}
		if d.Choice == Approve && len(d.ApprovedTargets) < len(r.Targets) {
			p.line(plain, "Approved only: %s", joinPaths(d.ApprovedTargets))
		}
	}
	if r.Execution != nil {
		p.line(plain, "Outcome: %s", r.Execution.Summary())
	}
	if next := r.ReplacedBy(); next != "" {
		p.line(plain, "Replaced by plan %s", clip.ID(next))
	}
}

// writeFeature writes what a bound plan is to be held to.
func (r *Review) writeFeature(p painter) {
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
	facts := []string{map[string]string{WithReference: "Visual, after reference " + b.CocoRef, NoReference: "Visual, with no reference", NotApplicable: "Not visual"}[b.ReferenceDecision]}
	if b.UXContractHash != "" {
		facts = append(facts, "bound to the UX contract")
	}
	if b.DesignProfileHash != "" {
		facts = append(facts, "bound to the Design Profile")
	}
	p.line(plain, "%s", strings.Join(facts, "; "))
}

// WriteNotes writes the conflicts, the warnings, and what was left out.
func (r *Review) WriteNotes(w io.Writer, colour bool) {
	p := painter{w, colour}
	for _, c := range r.Conflicts {
		p.line(red, "conflict: %s", c)
	}
	r.Plan.WriteNotes(w, colour)
	if r.Blocked != "" {
		p.line(red, "blocked: %s", r.Blocked)
	}
}

// WriteNotes writes the warnings, and what was left out.
func (p *Plan) WriteNotes(w io.Writer, colour bool) {
	out := painter{w, colour}
	for _, n := range p.Warnings {
		out.line(yellow, "warning: %s", n)
	}
	for _, n := range p.LeftOut {
		if strings.Contains(n.Message, n.Path) {
			n.Path = ""
		}
		out.line(faint, "left out: %s", n)
	}
}

// WriteDiffs writes the diff of each of targets.
func (r *Review) WriteDiffs(w io.Writer, targets []Target, colour bool) error {
	p := painter{w, colour}
	for _, t := range targets {
		d, err := r.Diff(t)
		if err != nil {
			return err
		}
		heading := fmt.Sprintf("%s %s", t.Kind, t.Path)
		if len(d.Hunks) > 0 {
			heading += fmt.Sprintf(" (+%d -%d)", d.Added, d.Removed)
		}
		p.line(plain, "")
		p.line(bold, "%s", heading)
		for _, fact := range d.Facts {
			p.line(yellow, "! %s", fact)
		}
		if err := d.Write(w, colour); err != nil {
			return err
		}
	}
	return nil
}

// WriteText writes the whole review. The notes come last, beside the question
// that follows, since a long diff would scroll them away.
func (r *Review) WriteText(w io.Writer, targets []Target, colour bool) error {
	r.WriteHeading(w, colour)
	if err := r.WriteDiffs(w, targets, colour); err != nil {
		return err
	}
	if len(r.Conflicts)+len(r.Warnings)+len(r.LeftOut)+len(r.Blocked) > 0 {
		fmt.Fprintln(w)
		r.WriteNotes(w, colour)
	}
	return nil
}

// ApproveCommand is what a person types to review and approve the plan.
func (p *Plan) ApproveCommand() string {
	command := "drawbridge approve " + clip.ID(p.ID)
	if p.RequiredRole != Developer {
		command += " --role " + string(p.RequiredRole)
	}
	return command
}
