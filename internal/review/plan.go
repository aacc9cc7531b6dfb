package review

import (
	"fmt"
	"html/template"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/review/diffview"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// A planView is a plan's page, or a part of it.
type planView struct {
	*gate.Review
	URL  string
	View string // unified or split
	// Files are the targets from From to Next. Those up to To are still to load.
	Files          []fileView
	From, Next, To int
	// Answer and Reason are set when a decision comes back with a question.
	Answer *question
	Reason string
	ticked []workspace.Change
}

// number reads a count from the request.
func number(r *http.Request, name string, otherwise int) int {
	if n, err := strconv.Atoi(r.FormValue(name)); err == nil && n >= 0 {
		return n
	}
	return otherwise
}

// openPlan opens the plan, or the running view, that a request names.
func (s *Server) openPlan(r *http.Request) (*planView, error) {
	p := &planView{View: "unified", From: number(r, "from", 0)}
	if r.FormValue("view") == "split" {
		p.View = "split"
	}
	var err error
	if p.Review, err = view.Review(r.Context(), s.gate, r.PathValue("id")); err != nil {
		return nil, err
	}
	p.URL = s.url("plans", p.ID)
	p.To = min(number(r, "to", math.MaxInt), len(p.Changes))
	p.From = min(p.From, p.To)
	return p, nil
}

func (s *Server) plan(w http.ResponseWriter, r *http.Request) error {
	p, err := s.openPlan(r)
	if err != nil {
		return err
	}
	defer p.Close()
	p.addFiles(r.Form.Has("whole"))
	return s.renderPlan(w, p)
}

func (s *Server) renderPlan(w http.ResponseWriter, p *planView) error {
	return s.render(w, page{View: "plan", Title: "Plan " + clip.ID(p.ID), Tab: "queue", Assets: []string{"plan.css", "plan.js"}, Wide: true, Data: p})
}

func (s *Server) planFiles(w http.ResponseWriter, r *http.Request) error {
	p, err := s.openPlan(r)
	if err != nil {
		return err
	}
	defer p.Close()
	p.addFiles(r.Form.Has("whole"))
	return s.execute(w, http.StatusOK, "plan", "files", p)
}

// planNotes answers with the warnings and conflicts alone.
func (s *Server) planNotes(w http.ResponseWriter, r *http.Request) error {
	p, err := s.openPlan(r)
	if err != nil {
		return err
	}
	defer p.Close()
	return s.execute(w, http.StatusOK, "plan", "notes", p)
}

// planStatus tells a tab that the plan has moved on without it.
func (s *Server) planStatus(w http.ResponseWriter, r *http.Request) error {
	rec, err := s.gate.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return s.execute(w, http.StatusOK, "plan", "status", struct {
		*plan.Record
		URL string
		Was plan.Status
	}{rec, s.url("plans", rec.ID), plan.Status(r.FormValue("was"))})
}

func (s *Server) planImage(w http.ResponseWriter, r *http.Request) error {
	p, err := s.openPlan(r)
	if err != nil {
		return err
	}
	defer p.Close()
	i, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || i < 0 || i >= len(p.Changes) {
		return notFound("the plan has no such file")
	}
	content, kind := imageOf(p.Review, p.Changes[i], r.PathValue("side"))
	if kind == "" {
		return notFound("that is not an image")
	}
	// An img element runs nothing. These keep an SVG as inert when it is opened by itself.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("Content-Type", kind)
	_, _ = w.Write(content) // the browser has left
	return nil
}

func (p *planView) Open() bool      { return p.Status == plan.Pending }
func (p *planView) Running() bool   { return p.Status == plan.Running }
func (p *planView) NeedsRole() bool { return p.RequiredRole != plan.Developer }
func (p *planView) MaxReason() int  { return plan.MaxReason }

// CanInclude reports whether the plan is still the last of a view.
func (p *planView) CanInclude() bool {
	return p.Origin.Kind.FromView() && p.ReplacedBy() == "" && !p.Running()
}

func (p *planView) Tone() string {
	switch p.Status {
	case plan.Pending, plan.Running:
		return "info"
	case plan.Approved, plan.Completed:
		return "ok"
	case plan.Cancelled, plan.Expired, plan.Lost:
		return "warn"
	}
	return "bad"
}

// Outcome says what became of a plan that is no longer open.
func (p *planView) Outcome() string {
	var text string
	switch {
	case p.Status == plan.Completed && p.Decision != nil:
		text = fmt.Sprintf("wrote %d of %s", len(p.Decision.ApprovedTargets), human.Count(len(p.Changes), "file"))
	case p.Execution != nil:
		text = p.Execution.Summary()
	case p.Unwritten():
		text = "approved, but its write was interrupted"
	case p.Status == plan.Approved:
		text = fmt.Sprintf("approved %d of %s, for the agent to write", len(p.Decision.ApprovedTargets), human.Count(len(p.Changes), "file"))
	case p.Status == plan.Denied:
		text = "denied, and nothing was written"
	default:
		text = fault.From(p.Undecided()).Message
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// A linkedNote leads to its file, if the plan has that.
type linkedNote struct {
	plan.Note
	Link string
}

func (p *planView) linked(n plan.Note) linkedNote {
	i, found := p.Changes.Index(n.Path)
	if !found {
		return linkedNote{Note: n}
	}
	return linkedNote{n, fmt.Sprintf("%s?view=%s&from=%d#file-%[3]d", p.URL, p.View, i)}
}

func (p *planView) WarningNotes() (notes []linkedNote) {
	for _, n := range p.Warnings {
		notes = append(notes, p.linked(n))
	}
	return notes
}

func (p *planView) ConflictNotes() (notes []linkedNote) {
	for _, c := range p.Conflicts {
		notes = append(notes, p.linked(plan.Note{Path: c.Path.String(), Message: c.Reason}))
	}
	return notes
}

func (p *planView) Tree() template.HTML {
	tree := diffview.Tree{Changes: p.Changes, Start: p.From, Page: "?view=" + p.View, Flagged: map[string]bool{}, Unticked: map[string]bool{}}
	if p.Open() {
		tree.Form = "decide"
	}
	for _, n := range slices.Concat(p.WarningNotes(), p.ConflictNotes()) {
		tree.Flagged[n.Path] = true
	}
	if p.Answer != nil {
		for _, t := range p.Changes {
			tree.Unticked[t.Path.String()] = true
		}
		for _, t := range p.ticked {
			delete(tree.Unticked, t.Path.String())
		}
	}
	return tree.HTML()
}
