package review

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/delegate"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/human"
)

// A question holds the warnings that the page has not shown: those of a choice of files, or of
// a change of branch. It also asks for the second yes that a failed check takes.
type question struct {
	Warnings []plan.Note
	// Token comes back with the form once the person accepts just these.
	Token string
}

// decidePlan takes the form. With part set, a script sent it: the answer is
// then a question, a link to go on to, or empty.
func (s *Server) decidePlan(w http.ResponseWriter, r *http.Request) error {
	rec, err := s.gate.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	v, err := verdictOf(r, rec)
	if err != nil {
		return err
	}
	if v.Choice == revise {
		return s.revise(w, r, rec, v)
	}
	if v.Specs, err = s.tickedSpecs(r, rec); err != nil {
		return err
	}
	objections := rec.Checks.Objections()
	switched := r.PostForm.Has("branch") && r.PostForm.Get("branch") != s.gate.Head(r.Context()).Branch
	partial := len(v.Targets) < rec.Count(rec.Changes) || len(v.Hunks) > 0
	if v.Choice == plan.Approve && rec.Status == plan.Pending && (partial || switched || objections != nil) {
		if !switched {
			rec.Warn(s.gate.BranchWarnings(r.Context(), rec.Plan)...)
		}
		known := len(rec.Warnings)
		ticked, err := s.gate.Admit(r.Context(), rec.Plan, v)
		if err != nil {
			return err
		}
		q := &question{Warnings: slices.Concat(objections, rec.Warnings[known:])}
		q.Token = blob.Hash(fmt.Append(nil, q.Warnings))
		if len(q.Warnings) > 0 && r.PostForm.Get("accepted") != q.Token {
			return s.ask(w, r, q, ticked)
		}
		v.DespiteChecks = objections != nil
	}
	// Closing the tab does not interrupt a write. How a write ended is on the plan's page.
	decided, err := s.gate.Decide(context.WithoutCancel(r.Context()), rec.ID, v)
	if decided == nil {
		return err
	}
	if s.OnDecision != nil {
		s.OnDecision(decided, err)
	}
	if r.Form.Has("part") {
		w.WriteHeader(http.StatusNoContent)
	} else {
		http.Redirect(w, r, s.url("plans", rec.ID), http.StatusSeeOther)
	}
	return nil
}

// tickedSpecs returns the plan's specs if the form approves them too. The plan's hashes bind their text.
func (s *Server) tickedSpecs(r *http.Request, rec *plan.Record) (ticked []plan.Spec, err error) {
	if !r.PostForm.Has("specs") {
		return nil, nil
	}
	review, err := s.gate.Review(r.Context(), rec.ID)
	if err != nil {
		return nil, err
	}
	defer review.Close()
	for _, proposed := range spec.Proposed(review, review.Changes) {
		ticked = append(ticked, proposed.Shown())
	}
	return ticked, nil
}

// revise is the form's choice that denies a plan, and sends it back to its delegate.
const revise plan.Choice = "revise"

// revise leads to the job that takes the feedback.
func (s *Server) revise(w http.ResponseWriter, r *http.Request, rec *plan.Record, v gate.Verdict) error {
	ctx := context.WithoutCancel(r.Context())
	id, err := delegate.Revise(ctx, s.gate, rec.ID, v, delegate.Bounds{}, delegate.Request{})
	if err != nil {
		return err
	}
	if r.Form.Has("part") {
		return s.execute(w, http.StatusOK, "plan", "onward", s.url("runs", id))
	}
	http.Redirect(w, r, s.url("runs", id), http.StatusSeeOther)
	return nil
}

func (s *Server) ask(w http.ResponseWriter, r *http.Request, q *question, ticked plan.Changes) error {
	if r.Form.Has("part") {
		return s.execute(w, http.StatusOK, "plan", "answer", q)
	}
	p, err := s.openPlan(r)
	if err != nil {
		return err
	}
	defer p.Close()
	p.Answer = q
	p.Reason = r.PostForm.Get("reason")
	p.ticked = ticked
	p.Specless = !r.PostForm.Has("specs")
	p.addFiles(r)
	return s.renderPlan(w, p)
}

func verdictOf(r *http.Request, rec *plan.Record) (gate.Verdict, error) {
	form := r.PostForm
	v := gate.Verdict{
		Choice: plan.Choice(form.Get("choice")), Role: cmp.Or(plan.Role(form.Get("role")), plan.Developer),
		Reason: strings.ReplaceAll(form.Get("reason"), "\r\n", "\n"), Hashes: form.Get("hashes"), Channel: plan.ByPage,
	}
	// To the gate, no hashes mean any, and no targets all.
	incomplete := errIncomplete()
	var hunks map[int][]int
	unreadable := errors.Join(
		json.Unmarshal([]byte(cmp.Or(form.Get("comments"), "[]")), &v.Comments),
		json.Unmarshal([]byte(cmp.Or(form.Get("hunks"), "{}")), &hunks),
	)
	if v.Hashes == "" || !slices.Contains([]plan.Choice{plan.Approve, plan.Deny, revise}, v.Choice) ||
		unreadable != nil {
		return v, incomplete
	}
	if v.Choice != plan.Approve || rec.Status != plan.Pending {
		return v, nil
	}
	// The script joins the files into one field, since a form can have only so many.
	seen := map[int]bool{}
	for _, field := range strings.FieldsFunc(strings.Join(form["file"], ","), func(r rune) bool { return r == ',' }) {
		i, err := strconv.Atoi(field)
		if err != nil || i < 0 || i >= len(rec.Changes) || seen[i] {
			return v, incomplete
		}
		seen[i] = true
		v.Targets = append(v.Targets, rec.Changes[i].Path.String())
	}
	v.Commit = form.Has("commit")
	v.Message = form.Get("message")
	v.Hunks = map[string][]int{}
	for i, chosen := range hunks {
		if !seen[i] {
			return v, incomplete
		}
		v.Hunks[rec.Changes[i].Path.String()] = chosen
	}
	switch {
	case form.Has("count") && form.Get("count") != strconv.Itoa(len(v.Targets)):
		return v, fault.New(fault.Conflict, "the button said %.10s, but the form has %s ticked, so nothing was decided",
			form.Get("count"), human.Count(len(v.Targets), "file")).Then("reload the plan, and check the ticks")
	case len(v.Targets) == 0:
		return v, fault.New(fault.InvalidInput, "no file is ticked").Then("tick the files to approve, or deny the plan")
	case rec.RequiredRole != plan.Developer && !form.Has("role"):
		return v, fault.New(fault.AccessDenied, "this plan needs approval by a %s", rec.RequiredRole).
			Then("if you are one, tick the box beside Approve")
	}
	return v, nil
}

func errIncomplete() error {
	return fault.New(fault.InvalidInput, "the form is incomplete, so nothing was decided").Then("reload the plan")
}
