package qa

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/secret"
	"drawbridge/internal/workspace"
)

// maxText bounds what is typed for one result or defect, in bytes.
const maxText = 8000

// Create writes a feature's plan, or brings the one it has up to date. An empty
// mode leaves that as it is.
func Create(ctx context.Context, w *workspace.Workspace, name string, mode Mode) (*Record, error) {
	r, err := begin(ctx, w, name, mode)
	if err != nil {
		return nil, err
	}
	r.Mode = cmp.Or(mode, r.Mode)
	return r, r.save(ctx)
}

// save writes the plan with a copy of the results, and its renderings. Of a pending plan, nothing reaches the project.
func (r *Record) save(ctx context.Context) error {
	if err := r.refresh(); err != nil || r.Pending != nil {
		return err
	}
	r.UpdatedAt = artifact.Now()
	if r.Ready() {
		r.ApprovedAt = cmp.Or(r.ApprovedAt, r.UpdatedAt)
	} else {
		r.ApprovedAt = ""
	}
	if err := r.doc.Save(ctx, r.store.w, &r.Plan); err != nil {
		return err
	}
	r.saved = true
	for name, text := range r.renderings() {
		if err := artifact.WriteFile(r.store.w, path.Join(path.Dir(r.File()), name), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

// Question finds one of the interview's questions.
func (r *Record) Question(id string) (artifact.Question, error) {
	var known []string
	for _, q := range r.Questions() {
		known = append(known, q.ID)
		if q.ID == id {
			return q.Question, nil
		}
	}
	return artifact.Question{}, fault.New(fault.InvalidInput, "%.60q is not one of the questions", id).
		Then("choose from %s", strings.Join(known, ", "))
}

// Answer saves the answer to a question.
func (r *Record) Answer(ctx context.Context, q artifact.Question, a artifact.Answer) error {
	if err := fitToKeep(a.Items()...); err != nil {
		return err
	}
	r.Answers[q.ID] = a
	return r.save(ctx)
}

func fitToKeep(texts ...string) error {
	text := strings.Join(texts, "\n")
	if len(text) > maxText {
		return fault.New(fault.InvalidInput, "the text has %d bytes, over the limit of %d", len(text), maxText).
			Then("sum it up, and name the file that has the rest")
	}
	if len(secret.Introduced("qa.md", nil, []byte(text))) > 0 {
		return fault.New(fault.Sensitive, "the text seems to hold a secret, and qa.json is a project file").
			Then("leave the secret out")
	}
	return nil
}

// Judge returns a case with a person's verdict on it, for [Record.Attest].
func (r *Record) Judge(id string, status Status, evidence string) (Case, error) {
	i := index(r.Cases, id)
	if i < 0 {
		return Case{}, fault.New(fault.InvalidInput, "there is no case %.60q", id).
			Then("choose from %s", some(ids(r.Cases), 30))
	}
	c := r.Cases[i]
	browser := strings.HasPrefix(c.Source, fromBrowser)
	switch {
	case !slices.Contains([]Status{Passed, Failed, Blocked, NotApplicable}, status):
		return c, fault.New(fault.InvalidInput, "%.40q is not a result", status).
			Then("choose passed, failed, blocked or not-applicable")
	case c.Source == fromProfile:
		return c, fault.New(fault.InvalidInput, "%s is computed, not recorded", id).Then("mend the Design Profile")
	// Only where it is a guess that the feature has pages can a person say that it has none.
	case browser && (status != NotApplicable || r.subject.visual || c.Status == Failed):
		return c, fault.New(fault.InvalidInput, "%s is measured, not recorded", id).
			Then("run `drawbridge qa run %s --url URL`", r.Feature.ID)
	case status == NotApplicable && strings.HasPrefix(c.Source, fromSpec):
		return c, fault.New(fault.InvalidInput, "%s is an acceptance criterion, so it applies", id).
			Then("test it, or take it out of the spec")
	case strings.TrimSpace(evidence) == "":
		return c, fault.New(fault.InvalidInput, "a result needs evidence").
			Then("say what you did and saw, with --evidence").
			OnPage("say what you did and saw, in the field below the cases")
	}
	c.Status = status
	c.Evidence = strings.TrimSpace(evidence)
	c.UpdatedAt = artifact.Now()
	c.Required = c.Required && status != NotApplicable
	return c, fitToKeep(evidence)
}

// Attest seals verdicts. One that lets a case through must come from a person.
func (r *Record) Attest(ctx context.Context, verdicts ...Case) error {
	err := r.sealResult(ctx, nil, func(e *results) {
		for _, c := range verdicts {
			e.Cases = put(e.Cases, caseResult{c, r.subject.basis})
		}
	})
	if err != nil {
		return err
	}
	return r.save(ctx)
}

// Report opens a defect, or opens again one that was closed.
func (r *Record) Report(ctx context.Context, d Defect) (err error) {
	if d.ID, err = artifact.Slug(d.ID); err != nil {
		return err
	}
	if i := index(r.Defects, d.ID); i >= 0 && r.Defects[i].Status == defectOpen {
		return fault.New(fault.Conflict, "the defect %s is open already", d.ID).Then("choose another name")
	}
	if len(d.Steps) == 0 {
		d.Steps = []string{d.Title}
	}
	d.Status = defectOpen
	d.CreatedAt = artifact.Now()
	return r.putDefect(ctx, d)
}

// Resolve closes a defect as mended, or as accepted for release.
func (r *Record) Resolve(ctx context.Context, id, resolution string, accept bool) error {
	i := index(r.Defects, id)
	if i < 0 {
		return fault.New(fault.InvalidInput, "there is no defect %.60q", id).
			Then("`drawbridge qa check %s` lists the open ones", r.Feature.ID)
	}
	d := r.Defects[i]
	d.Resolution = strings.TrimSpace(resolution)
	if d.Resolution == "" {
		return fault.New(fault.InvalidInput, "closing a defect needs a reason").Then("give it with --resolution")
	}
	d.Status = defectResolved
	if accept {
		d.Status = defectAccepted
	}
	return r.putDefect(ctx, d)
}

func (r *Record) putDefect(ctx context.Context, d Defect) error {
	if problem := d.problem(); problem != "" {
		return fault.New(fault.InvalidInput, "the defect %s %s", d.ID, problem).Then("see the command's --help")
	}
	if err := fitToKeep(append([]string{d.Title, d.Expected, d.Actual, d.Evidence, d.Resolution}, d.Steps...)...); err != nil {
		return err
	}
	d.UpdatedAt = artifact.Now()
	r.Defects = put(r.Defects, d)
	if err := r.store.update(ctx, nil, func(e *evidence) { e.Defects = put(e.Defects, d) }); err != nil {
		return err
	}
	return r.save(ctx)
}

// AwaitsPersonOnly reports whether answers, verdicts and waivers are all that it lacks.
func (r *Record) AwaitsPersonOnly() bool {
	return !slices.ContainsFunc(r.Issues, func(issue Issue) bool {
		if issue.Kind != "case" {
			return issue.Kind != "question"
		}
		c := r.Cases[index(r.Cases, issue.ID)]
		return c.Measured() && c.Status != Failed
	})
}

// Approvable says why a person cannot approve yet, if they cannot.
func (r *Record) Approvable() error {
	if len(r.Issues) == 0 {
		return nil
	}
	var left []string
	for _, issue := range r.Issues {
		left = append(left, issue.ID+" ("+issue.Message+")")
	}
	return fault.New(fault.QualityGateFailed, "%s has not passed QA: %s", r.Feature.ID, some(left, 1)).
		Then("%s", r.Next())
}

// Approve records that a person approved the QA whose hash they were shown.
func Approve(ctx context.Context, g *gate.Gate, name, shownHash string, channel plan.Channel) error {
	r, err := Load(ctx, g.Workspace, name)
	if err != nil {
		return err
	}
	if r.Hash != shownHash {
		return fault.New(fault.Conflict, "the QA of %s, or a file that it covers, changed after it was shown",
			r.Feature.ID).Then("review it again")
	}
	if err := r.Approvable(); err != nil {
		return err
	}
	if err := artifact.Approve(ctx, g, r.Subject(), channel); err != nil {
		return err
	}
	return r.save(ctx)
}
