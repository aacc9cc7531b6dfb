package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/textview"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// askByHunk goes through the chosen files, and then asks for the decision on what was picked.
func (q *question) askByHunk(ctx context.Context) (plan.Choice, error) {
	r := q.review
	chosen, err := r.Select(q.verdict.Targets)
	if err != nil {
		return "", err
	}
	p := &picker{console: q.console, print: textview.Printer{W: q.out, Colour: colour(q.out)}}
	p.print.Heading(r.Record)
	fmt.Fprintln(q.out, "y = yes, n = no, a = take the rest of the file, s = skip it, q = skip all that is left")
	q.verdict.Targets = nil
	q.verdict.Hunks = map[string][]int{}
	for _, f := range r.Files(chosen) {
		d, err := r.Diff(f, diff.Options{})
		if err != nil {
			return "", err
		}
		inFile := func(c workspace.Conflict) bool { return c.Path == f.Path || c.Path == f.From }
		if slices.ContainsFunc(r.Conflicts, inFile) {
			say("Skipping %s, which is in conflict.", f.Path)
			continue
		}
		taken, hunks := p.pick(ctx, r.ID, f, d)
		if taken {
			q.verdict.Targets = append(q.verdict.Targets, f.Path.String())
		}
		if taken && len(hunks) < d.AllHunks {
			q.verdict.Hunks[f.Path.String()] = hunks
		}
		if p.quit {
			break
		}
	}
	if ctx.Err() != nil || len(q.verdict.Targets) == 0 {
		q.sayPending()
		return "", ctx.Err()
	}
	if chosen, err = q.gate.Admit(ctx, r.Plan, q.verdict); err != nil {
		return "", err
	}
	r.Blocked = "" // what is chosen has passed
	p.print.End(r)
	return q.conclude(ctx, chosen)
}

// A picker asks about one piece of a plan after another.
type picker struct {
	*console
	print textview.Printer
	// rest is the answer for the rest of the file, once the person has given one.
	rest *bool
	quit bool
}

// pick reports whether any of a file is taken, and which of its hunks.
func (p *picker) pick(ctx context.Context, id string, f plan.File, d gate.FileDiff) (taken bool, hunks []int) {
	p.rest = nil
	p.print.FileHeading(f, d)
	whole := !d.Divisible || len(d.Hunks) == 0 || d.Fold != ""
	if d.Fold != "" {
		p.print.Folded(id, f, d)
	} else if whole {
		p.print.Lines(f, d.Text)
	}
	if whole {
		taken = p.takes(ctx, "this file")
	} else if f.Renamed() {
		taken = p.takes(ctx, "the new name")
	}
	if f.Renamed() && !taken {
		return false, nil
	}
	one := d.Text
	for i, h := range d.Hunks {
		if !whole && p.rest == nil {
			one.Hunks = d.Hunks[i : i+1]
			p.print.Lines(f, one)
			one.Notes = nil
		}
		if whole || p.takes(ctx, fmt.Sprintf("hunk %d of %d", i+1, len(d.Hunks))) {
			hunks = append(hunks, h.Index)
		}
	}
	return taken || !whole && len(hunks) > 0, hunks
}

func (p *picker) takes(ctx context.Context, what string) bool {
	for p.rest == nil {
		answer, err := p.ask(ctx, "Take "+what+"? [y/N/a/s/q] ")
		if err != nil {
			answer = "q"
		}
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true
		case "n", "no", "":
			return false
		case "a":
			p.rest = new(true)
		case "s", "d": // git's key for it is d
			p.rest = new(false)
		case "q":
			p.rest = new(false)
			p.quit = true
		}
	}
	return *p.rest
}
