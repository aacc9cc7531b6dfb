package qa

import (
	"cmp"
	"fmt"
	"strings"

	"drawbridge/internal/lifecycle/mdtext"
)

func (r *Record) renderings() map[string]string {
	return map[string]string{
		"test-plan.md":    r.heading("Test plan") + r.sourceList() + r.decisions() + r.caseTable() + r.gateTable(),
		"traceability.md": r.heading("Traceability") + r.traceTable(),
		"qa-report.md":    r.Markdown(),
		"defects.md":      r.heading("Defects") + cmp.Or(r.defectList(), "\nNone was reported.\n"),
	}
}

// Markdown is the report: all that a person approves.
func (r *Record) Markdown() string {
	text := r.heading("QA report")
	text += fmt.Sprintf("\nState: %s. The evidence holds for this version of the spec, and of %s.\n",
		r.State, mdtext.Inline(r.Scope()))
	if len(r.Issues) > 0 {
		text += "\n## Left to do\n\n"
		for _, issue := range r.Issues {
			text += fmt.Sprintf("- %s %s: %s\n", issue.Kind, mdtext.Inline(issue.ID), mdtext.Inline(issue.Message))
		}
	}
	return text + r.gateTable() + r.caseTable() + r.pageList() + r.defectList() + r.decisions()
}

func (r *Record) heading(kind string) string {
	return "# " + kind + ": " + mdtext.Inline(r.Feature.Title) + "\n"
}

func outcome(status Status, required bool) string {
	if required || status == NotApplicable {
		return string(status)
	}
	return string(status) + " (optional)"
}

func (r *Record) sourceList() string {
	return mdtext.Table("## Sources", "Kind | File | State", r.Sources,
		func(s Source) []string { return []string{s.Kind, s.File, s.State} })
}

func (r *Record) decisions() string {
	return mdtext.Table("## Decisions", "Question | Status | Answer", r.Questions(), func(q Question) []string {
		a := r.Answers[q.ID]
		return []string{q.Prompt, cmp.Or(string(a.Status), "open"), strings.Join(a.Items(), "; ")}
	})
}

func (r *Record) caseTable() string {
	return mdtext.Table("## Cases", "Case | Result | What must hold | Evidence", r.Cases, func(c Case) []string {
		return []string{c.ID, outcome(c.Status, c.Required), c.Title, c.Proof()}
	})
}

// Proof leaves out a note that only qa.json vouches for.
func (c Case) Proof() string {
	if c.Status == Pending {
		return ""
	}
	return c.Evidence
}

func (r *Record) traceTable() string {
	return mdtext.Table("## From requirement to result", "Source | Case | Result | Evidence", r.Cases, func(c Case) []string {
		return []string{c.Source, c.ID, outcome(c.Status, c.Required), c.Proof()}
	})
}

func (r *Record) gateTable() string {
	return cmp.Or(mdtext.Table("## The project's checks", "Gate | Result | Command", r.Gates, func(g Gate) []string {
		return []string{g.ID, outcome(g.Status, g.Required), strings.Join(r.subject.check(g).argv, " ")}
	}), "\nThe project has no checks of its own to run.\n")
}

func (r *Record) pageList() (text string) {
	for _, p := range r.Pages {
		text += fmt.Sprintf("\n## %s\n\nSeen at %d viewports. Faults found: %d.\n",
			mdtext.Inline(p.URL), len(p.Shots), len(p.Findings))
		if len(p.Unreached) > 0 {
			text += "Out of the view's reach: " + mdtext.Inline(strings.Join(p.Unreached, ", ")) + ".\n"
		}
		text += bullets(p.Findings)
	}
	if len(r.OfProfile) > 0 {
		text += "\n## The Design Profile\n\n" + bullets(r.OfProfile)
	}
	if files := r.Files(); files != nil {
		text += "\n## The files that it covers\n\n" + bullets(files)
	}
	return text
}

func bullets[T any](items []T) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString("- " + mdtext.Inline(fmt.Sprint(item)) + "\n")
	}
	return text.String()
}

func (r *Record) defectList() (text string) {
	for _, d := range r.Defects {
		text += fmt.Sprintf("\n## Defect %s: %s\n\nSeverity %s, %s.\n\n",
			mdtext.Inline(d.ID), mdtext.Inline(d.Title), d.Severity, d.Status)
		for i, step := range d.Steps {
			text += fmt.Sprintf("%d. %s\n", i+1, mdtext.Inline(step))
		}
		for _, field := range [][2]string{{"Expected", d.Expected}, {"Actual", d.Actual}, {"Evidence", d.Evidence}, {"Resolution", d.Resolution}} {
			if field[1] != "" {
				text += "\n" + field[0] + ": " + mdtext.Inline(field[1]) + "\n"
			}
		}
	}
	return text
}
