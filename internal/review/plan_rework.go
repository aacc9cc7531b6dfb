package review

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"drawbridge/internal/app"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/secret"
)

// includeInPlan adds one left-out path, and leads to the plan that has it.
func (s *Server) includeInPlan(w http.ResponseWriter, r *http.Request) error {
	name, err := url.PathUnescape(r.PostForm.Get("path"))
	if err != nil {
		return errIncomplete()
	}
	p, err := view.Include(r.Context(), s.gate, r.PathValue("id"), []string{name})
	if err != nil {
		return err
	}
	s.leadTo(w, r, p)
	return nil
}

// snapshot leads to a plan of what a running view holds now.
func (s *Server) snapshot(w http.ResponseWriter, r *http.Request) error {
	p, err := view.Snapshot(r.Context(), s.gate, r.PathValue("id"))
	if err != nil {
		return err
	}
	if p.ID == "" {
		return fault.New(fault.InvalidState, "the view holds nothing to approve so far").
			Then("go back, and look again later")
	}
	s.leadTo(w, r, p)
	return nil
}

// leadTo opens a new plan, or the one that was asked about if nothing is left of it.
func (s *Server) leadTo(w http.ResponseWriter, r *http.Request, p *plan.Plan) {
	http.Redirect(w, r, s.url("plans", cmp.Or(p.ID, r.PathValue("id"))), http.StatusSeeOther)
}

// rebase leads to the merged plan, with markers where both sides changed the same lines.
func (s *Server) rebase(w http.ResponseWriter, r *http.Request) error {
	opts := gate.RebaseOptions{Markers: true}
	for _, escaped := range r.PostForm["overwrite"] {
		name, err := url.PathUnescape(escaped)
		if err != nil {
			return errIncomplete()
		}
		opts.Overwrite = append(opts.Overwrite, name)
	}
	p, stuck, err := s.gate.Rebase(r.Context(), r.PathValue("id"), opts)
	if err != nil {
		return err
	}
	if len(stuck) > 0 && strings.HasPrefix(p.ID, r.PathValue("id")) {
		return fault.New(fault.Conflict, "cannot merge %s", stuck[0]).
			Then("go back, and take the plan's version of that file, or untick it")
	}
	s.leadTo(w, r, p)
	return nil
}

func (s *Server) undo(w http.ResponseWriter, r *http.Request) error {
	p, err := s.gate.Undo(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	s.leadTo(w, r, p)
	return nil
}

// A report tells what came of something that a plan's page has done.
type report struct {
	Heading, Output, Back string
	Warnings              []plan.Note
	Problem               *fault.Error
}

func (s *Server) report(w http.ResponseWriter, r *http.Request, data report) error {
	data.Back = s.url("plans", r.PathValue("id"))
	return s.render(w, page{View: "report", Title: data.Heading, Tab: "queue", Data: data})
}

func (s *Server) branch(w http.ResponseWriter, r *http.Request) error {
	form := r.PostForm
	v := gate.Verdict{
		Role: cmp.Or(plan.Role(form.Get("role")), plan.Developer), Hashes: form.Get("hashes"),
		Message: form.Get("message"), Channel: plan.ByPage,
	}
	if v.Hashes == "" {
		return errIncomplete()
	}
	name := strings.TrimSpace(form.Get("name"))
	landing, warnings, err := s.gate.Branch(context.WithoutCancel(r.Context()), r.PathValue("id"), name, v)
	if err != nil {
		return err
	}
	return s.report(w, r, report{Heading: "Made " + landing.Describe(), Warnings: warnings})
}

// install runs the command for a lock file that the plan has written. The form only picks among those.
func (s *Server) install(w http.ResponseWriter, r *http.Request) error {
	rec, err := s.gate.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	installs := app.Installs(s.gate, rec)
	at := number(r, "install", len(installs))
	if at >= len(installs) {
		return notFound("the plan has written no such lock file")
	}
	var output strings.Builder
	data := report{Heading: "Ran " + installs[at].Command}
	if err := installs[at].Run(context.WithoutCancel(r.Context()), nil, &output); err != nil {
		data.Problem = fault.From(err)
	}
	data.Output = secret.Redact(output.String())
	return s.report(w, r, data)
}
