package textview

import (
	"fmt"
	"strings"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/diffview"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

// Title says what happens to a file, as in "update a.go" or "rename a.go -> b.go".
func Title(f plan.File) string {
	if f.Renamed() {
		return fmt.Sprintf("rename %s -> %s", f.From, f.Path)
	}
	return fmt.Sprintf("%s %s", plan.VerbOf(f.Change), f.Path)
}

// Diffs writes the diff of each of the changes.
func (p Printer) Diffs(r *gate.Review, changes plan.Changes) error {
	for _, f := range r.Files(changes) {
		if err := p.File(r, f); err != nil {
			return err
		}
	}
	return nil
}

// File writes the diff of one file.
func (p Printer) File(r *gate.Review, f plan.File) error {
	d, err := r.Diff(f, diff.Options{})
	if err == nil {
		p.diff(r, f, d)
	}
	return err
}

func (p Printer) diff(r *gate.Review, f plan.File, d gate.FileDiff) {
	p.FileHeading(f, d)
	if p.Fold && d.Fold != "" {
		p.Folded(r.ID, f, d)
		return
	}
	p.Lines(f, d.Text)
}

// Folded stands in for the lines of a file in the plan with that id, and says how to read them.
func (p Printer) Folded(id string, f plan.File, d gate.FileDiff) {
	p.line(faint, "folded, as %s; to read it: drawbridge show %s --targets %s", d.Fold, clip.ID(id), f.Path)
}

// FileHeading writes what comes before the lines of a file.
func (p Printer) FileHeading(f plan.File, d gate.FileDiff) {
	heading := Title(f)
	if len(d.Hunks) > 0 {
		heading += fmt.Sprintf(" (+%d -%d)", d.Added, d.Removed)
	}
	p.line(plain, "")
	p.line(bold, "%s", heading)
	for _, fact := range d.Facts {
		p.line(yellow, "! %s", fact)
	}
}

// Lines writes the notes and the hunks of a file.
func (p Printer) Lines(f plan.File, text diff.Text) {
	var painter diff.Painter = diff.Plain{}
	if p.Colour {
		painter = diffview.Terminal(f.Path.String())
	}
	_ = text.Write(p.W, painter) // as with every line, the writer keeps its error
}

// commits writes each commit's message and diff. A file's diff that the review has shown is only named.
func (p Printer) commits(r *gate.Review, changes plan.Changes) error {
	type edit struct{ title, before, after string }
	editOf := func(f plan.File) edit { return edit{Title(f), f.Before.Hash, f.After.Hash} }
	commits := r.CommitsFor(changes)
	if len(commits) == 0 {
		return nil
	}
	shown := map[edit]bool{}
	for _, f := range r.Files(changes) {
		shown[editOf(f)] = true
	}
	for i, commit := range commits {
		p.line(plain, "")
		p.line(bold, "commit %d of %d, %.7s: %s", i+1, len(commits), commit.ID, commit.Subject())
		p.line(faint, "by %s", commit.By())
		for line := range strings.Lines(commit.Body()) {
			p.line(plain, "    %s", strings.TrimSuffix(line, "\n"))
		}
		own := r.OfCommit(commit)
		var above []string
		var others []plan.File
		for _, f := range own.Files(own.Changes) {
			if shown[editOf(f)] {
				above = append(above, f.Path.String())
			} else {
				others = append(others, f)
			}
		}
		if len(above) > 0 {
			p.line(faint, "as above: %s", human.Few(above, 5))
		}
		p.Fold = false // no other command shows these lines
		for _, f := range others {
			if err := p.File(own, f); err != nil {
				return err
			}
		}
	}
	return nil
}
