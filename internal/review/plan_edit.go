package review

import (
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
)

// maxEdited is the largest file that a form can carry, where each byte may take three.
const maxEdited = maxForm / 4

// An editView is one file of a plan, in a text box.
type editView struct {
	ID, URL    string
	Path, Text string
	Problem    *fault.Error
}

// openEdit opens the file that a request names, unless a text box would change it by itself or show a secret.
func (s *Server) openEdit(r *http.Request) (*editView, error) {
	p, err := s.openPlan(r)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if err := view.CheckEdit(s.gate, p.Record); err != nil {
		return nil, err
	}
	index, err := strconv.Atoi(r.PathValue("index"))
	f, found := p.fileAt(index)
	if err != nil || !found {
		return nil, notFound("the plan has no such file")
	}
	content, isText := p.Editable(f.Change)
	text := string(content)
	var obstacle string
	switch {
	case !isText || !utf8.ValidString(text):
		obstacle = "it is not text in UTF-8"
	case len(text) > maxEdited:
		obstacle = "it is too large"
	case diff.EndingsOf(text) == diff.Mixed || strings.Count(text, "\r") != strings.Count(text, "\r\n"):
		obstacle = "it has more than one kind of line ending"
	case secret.Redact(text) != text:
		obstacle = "it holds a secret"
	default:
		return &editView{ID: p.ID, URL: p.URL, Path: f.Path.String(), Text: text}, nil
	}
	return nil, fault.New(fault.InvalidInput, "%s cannot be edited on this page, since %s", f.Path, obstacle).
		Then("run `drawbridge edit %s %s`", clip.ID(p.ID), f.Path)
}

func (s *Server) edit(w http.ResponseWriter, r *http.Request) error {
	e, err := s.openEdit(r)
	if err != nil {
		return err
	}
	return s.renderEdit(w, http.StatusOK, e)
}

func (s *Server) renderEdit(w http.ResponseWriter, status int, e *editView) error {
	return s.render(w, page{
		View: "edit", Title: "Edit", Tab: "queue", Assets: []string{"plan.css", "edit.js"},
		Wide: true, Status: status, Data: e,
	})
}

func (s *Server) saveEdit(w http.ResponseWriter, r *http.Request) error {
	if !r.PostForm.Has("text") {
		return errIncomplete()
	}
	typed := r.PostForm.Get("text")
	p, err := s.applyEdit(r, typed)
	if err != nil {
		// What was typed comes back with the refusal, so that it is not lost.
		e := &editView{URL: s.url("plans", r.PathValue("id")), Text: typed, Problem: fault.From(err)}
		return s.renderEdit(w, statusOf(err), e)
	}
	s.leadTo(w, r, p)
	return nil
}

func (s *Server) applyEdit(r *http.Request, typed string) (*plan.Plan, error) {
	e, err := s.openEdit(r)
	if err != nil {
		return nil, err
	}
	// A browser sends CRLF, whatever the file has.
	text := diff.EndingsOf(e.Text).Convert(diff.LF.Convert(typed))
	return view.Edit(r.Context(), s.gate, e.ID, map[string][]byte{e.Path: []byte(text)})
}
