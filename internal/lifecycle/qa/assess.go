package qa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/capture"
)

// refresh sets all in r that follows from its subject and its evidence.
func (r *Record) refresh() (err error) {
	if r.evidence, err = r.store.read(); err != nil {
		return err
	}
	r.Issues, r.Stale, r.Pages, r.Sources = nil, false, nil, r.subject.sources
	for _, err := range r.subject.unready {
		e := fault.From(err)
		r.Issues = append(r.Issues, Issue{"source", r.Feature.ID, e.Message, e.Next})
	}
	r.gatherCases()
	questions := r.OpenQuestions()
	for _, q := range questions {
		r.issue("question", q.ID, "unanswered: "+q.Prompt, "run `drawbridge qa resume %s`, or `qa answer` for each question")
	}
	r.assessGates()
	for i := range r.Cases {
		r.assessCase(&r.Cases[i])
	}
	if len(r.subject.spec.Criteria) == 0 {
		r.issue("source", r.Feature.ID, "the spec has no acceptance criteria to test", "add some to the spec of %s, and approve it again")
	}
	r.Defects = append([]Defect{}, r.Defects...)
	for _, d := range r.evidence.Defects {
		// The file can open a defect again, but cannot close or drop one.
		if i := index(r.Defects, d.ID); i < 0 || d.Status == defectOpen || r.Defects[i].Status != defectOpen {
			r.Defects = put(r.Defects, d)
		}
	}
	failed := slices.ContainsFunc(r.Gates, func(g Gate) bool { return g.Required && g.Status == Failed }) ||
		slices.ContainsFunc(r.Cases, func(c Case) bool { return c.Required && (c.Status == Failed || c.Status == Blocked) })
	for _, d := range r.Defects {
		if d.Status == defectOpen {
			failed = true
			r.issue("defect", d.ID, "open, "+d.Severity+": "+d.Title, "mend it, then run `drawbridge qa resolve %s DEFECT --resolution TEXT`")
		}
	}
	if failed { // then the interview is not what to do next
		first := len(r.subject.unready)
		r.Issues = slices.Concat(r.Issues[:first], r.Issues[first+len(questions):], r.Issues[first:first+len(questions)])
	}
	r.Hash = digest([]any{r.subject.basis, r.Pages, r.content()})
	if r.Approval, err = artifact.Check(r.store.w, r.Subject(), r.State == StateApproved); err != nil {
		return err
	}
	switch {
	case failed:
		r.State = StateFailed
	case len(questions) > 0:
		r.State = StateDraft
	case len(r.Issues) > 0:
		r.State = StateReady
	case r.Approval != artifact.Approved:
		r.State = StatePassed
	default:
		r.State = StateApproved
	}
	return nil
}

// content is what an approval covers of the plan: all but its state and layout.
func (r *Record) content() []any {
	answers := map[string][]string{}
	for id, a := range r.Answers {
		answers[id] = append(a.Items(), string(a.Status))
	}
	return []any{r.Feature, r.Mode, answers, r.Cases, r.Gates, r.Defects}
}

// issue adds one; next has a %s for the feature.
func (r *Record) issue(kind, id, message, next string) {
	r.Issues = append(r.Issues, Issue{kind, id, message, fmt.Sprintf(next, r.Feature.ID)})
}

func (r *Record) assessCase(c *Case) {
	claim, why := c.Status, "pending: "+c.Title
	next := "try it, then have a person run `drawbridge qa record %s CASE passed --evidence TEXT`"
	c.Status, c.UpdatedAt = Pending, ""
	if claim == Passed {
		why = "pending, since there is no evidence for it on this machine: " + c.Title
	}
	if i := index(r.evidence.Cases, c.ID); i >= 0 && r.evidence.Cases[i].Title == c.Title {
		if result := r.evidence.Cases[i]; result.Basis == r.subject.basis {
			c.Status, c.Evidence, c.UpdatedAt = result.Status, result.Evidence, result.UpdatedAt
			c.Required = c.Required && c.Status != NotApplicable
		} else {
			why = r.stale(result.Basis)
		}
	}
	if check, ok := strings.CutPrefix(c.Source, fromBrowser); ok {
		next = "start the application, and run `drawbridge qa run %s --url URL`"
		switch seen := r.evidence.Browser; {
		case seen == nil || c.Status == NotApplicable && c.UpdatedAt > seen.At:
		case seen.Basis != r.subject.basis:
			why, c.Evidence = r.stale(seen.Basis), ""
		default:
			r.Pages, c.Required, c.UpdatedAt = seen.Pages, true, seen.At
			c.Status, c.Evidence = seen.verdict(capture.Check(check))
		}
	} else if c.Source == fromProfile {
		c.Status, c.Evidence, next = Passed, "computed from "+r.subject.profile.File, "mend the Design Profile, then run `drawbridge qa check %s`"
		for _, pair := range r.subject.profile.Contrast() {
			if !pair.Passed {
				c.Status, c.Evidence = Failed, fmt.Sprintf("%s on %s in the theme %s is %.2f:1, and needs %v:1", pair.Foreground, pair.Background, pair.Theme, pair.Ratio, pair.Required)
			}
		}
	}
	if c.Status == Failed || c.Status == Blocked {
		why, next = string(c.Status)+": "+c.Evidence, "put that right; "+next
	}
	if c.Required && c.Status != Passed {
		r.issue("case", c.ID, why, next)
	}
}

func (b *browserResult) verdict(check capture.Check) (Status, string) {
	var faults, addresses []string
	unmeasured := 0
	for _, p := range b.Pages {
		addresses, unmeasured = append(addresses, p.URL), unmeasured+p.Unmeasured
		for _, f := range p.Findings {
			if f.Check == check {
				faults = append(faults, f.Where+": "+f.Message)
			}
		}
	}
	switch {
	case len(faults) > 0:
		return Failed, some(faults, 1)
	case b.Blocked != "":
		return Blocked, b.Blocked
	case check == capture.Contrast && unmeasured > 0:
		return Passed, fmt.Sprintf("measured on %s, except text over pictures or gradients (%d)", some(addresses, 3), unmeasured)
	}
	return Passed, "measured on " + some(addresses, 3)
}

func (r *Record) assessGates() {
	gates := []Gate{}
	for _, c := range r.subject.checks {
		if c.usual {
			gates = append(gates, Gate{ID: c.ID, Script: c.Script, Required: true})
		}
	}
	for _, g := range r.Gates {
		if index(gates, g.ID) < 0 {
			gates = append(gates, Gate{ID: g.ID, Script: g.Script, Required: g.Required})
		}
	}
	for i := range gates {
		g, c := &gates[i], r.subject.check(gates[i])
		g.Status = Pending
		why, next := "not run: "+strings.Join(c.argv, " "), "run `drawbridge qa run %s`"
		if c.argv == nil {
			why, next = "the project has no script "+g.Script, "add the script, or take the gate out of qa/%s/qa.json"
		} else if !c.usual {
			next = "run `drawbridge qa run %s --gate GATE`"
		}
		if at := index(r.evidence.Gates, g.ID); at >= 0 && c.argv != nil {
			switch result := r.evidence.Gates[at]; {
			case result.Basis != r.subject.basis:
				why = r.stale(result.Basis)
			case result.Definition != c.definition:
				why, r.Stale = "stale: its script changed since", true
			default:
				result.Required = g.Required
				*g = result.Gate
				why, next = string(g.Status)+": "+strings.Join(c.argv, " "), "put that right; "+next
			}
		}
		if g.Required && g.Status != Passed {
			r.issue("gate", g.ID, why, next)
		}
	}
	r.Gates = gates
}

// stale says what has changed since a result was obtained.
func (r *Record) stale(then basis) string {
	r.Stale = true
	if then.Sources != r.subject.basis.Sources {
		return "stale: the spec or the design changed since"
	}
	var names string
	if digest(r.evidence.Files) == then.Files {
		names = some(r.subject.changedSince(r.evidence.Files), 3)
	}
	return "stale: " + cmp.Or(names, "files") + " changed since"
}

func some(list []string, n int) string {
	if len(list) > n {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:n], ", "), len(list)-n)
	}
	return strings.Join(list, ", ")
}
