package review

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/qa"
)

const (
	specLifecycle = "cocospec"
	qaLifecycle   = "cocoqa"
)

// A stage is one of a feature's artifacts.
type stage struct{ lifecycle.Record }

// Name is what the manual calls the artifact.
func (s stage) Name() string {
	return map[string]string{specLifecycle: "Spec", "cocoux": "UX", "cocoref": "Reference", qaLifecycle: "QA"}[s.Lifecycle]
}

// Here reports whether the next step is an approval that this page offers.
func (s stage) Here() bool {
	if s.Lifecycle == qaLifecycle {
		return s.State == string(qa.StatePassed)
	}
	return s.Lifecycle == specLifecycle && s.Valid && len(s.Open) == 0 && s.Approval != artifact.Approved
}

// A featureRow is the artifacts that share an id.
type featureRow struct {
	ID, Title string
	Stages    []stage
}

func featureRows(records []lifecycle.Record) (rows []*featureRow) {
	byID := map[string]*featureRow{}
	for _, r := range records {
		row := byID[r.ID]
		if row == nil {
			row = &featureRow{ID: r.ID}
			byID[r.ID] = row
			rows = append(rows, row)
		}
		row.Title = cmp.Or(row.Title, r.Title)
		row.Stages = append(row.Stages, stage{r})
	}
	return rows
}

func (s *Server) features(w http.ResponseWriter, r *http.Request) error {
	records, err := lifecycle.Records(r.Context(), s.gate, lifecycle.All, "")
	if err != nil {
		return err
	}
	return s.render(w, recordsPage("features", "features", "Features", featureRows(records)))
}

// A featureView takes the text and the hash of an artifact from one reading of
// it, so that an approval is of what was shown.
type featureView struct {
	*featureRow
	Spec    *feature.Feature
	QA      *qa.Record
	Refusal *fault.Error
}

// HasQA is true even of a QA plan that cannot be read.
func (v featureView) HasQA() bool {
	return slices.ContainsFunc(v.Stages, func(s stage) bool { return s.Lifecycle == qaLifecycle })
}

// SpecText is all that approving the spec covers.
func (v featureView) SpecText() string {
	text := v.Spec.Markdown()
	if v.Spec.Foreign != nil {
		for _, file := range v.Spec.Foreign.Files {
			text = strings.Replace(text, "==> "+file+" <==\n", "`"+file+"`\n", 1)
		}
	}
	return text
}

func (s *Server) feature(w http.ResponseWriter, r *http.Request) error {
	return s.showFeature(w, r, nil)
}

// showFeature shows a feature as it is now, below the reason why an approval was refused, if one was.
func (s *Server) showFeature(w http.ResponseWriter, r *http.Request, refusal error) error {
	id := r.PathValue("id")
	records, err := lifecycle.Records(r.Context(), s.gate, lifecycle.All, id)
	if err != nil {
		return err
	} else if len(records) == 0 {
		return notFound("the project has no feature " + id)
	}
	view := featureView{featureRow: featureRows(records)[0]}
	for _, stage := range view.Stages {
		switch {
		case !stage.Valid: // the page says why
		case stage.Lifecycle == specLifecycle:
			view.Spec, err = feature.Find(s.gate.Workspace, view.ID)
		case stage.Lifecycle == qaLifecycle:
			view.QA, err = qa.Load(r.Context(), s.gate.Workspace, view.ID)
		}
		if err != nil {
			return err
		}
	}
	status := http.StatusOK
	if refusal != nil {
		view.Refusal = fault.From(refusal)
		status = statusOf(refusal)
	}
	p := recordsPage("features", "feature", cmp.Or(view.Title, view.ID), view)
	p.Status = status
	return s.render(w, p)
}

func (s *Server) approveFeature(w http.ResponseWriter, r *http.Request) error {
	d := lifecycle.Decision{Lifecycle: r.PostFormValue("lifecycle"), ID: r.PathValue("id"), Hash: r.PostFormValue("hash"), Channel: plan.ByPage}
	if d.Lifecycle != specLifecycle && d.Lifecycle != qaLifecycle {
		return fault.New(fault.InvalidInput, "this page approves only what it shows in full: specs and QA").
			Then("use `drawbridge ux approve` or `drawbridge ref approve`")
	}
	if err := lifecycle.Approve(r.Context(), s.gate, d); err != nil {
		return s.showFeature(w, r, err)
	}
	http.Redirect(w, r, s.url("features", d.ID), http.StatusSeeOther)
	return nil
}

func (s *Server) screenshot(w http.ResponseWriter, r *http.Request) error {
	id, err := artifact.Slug(r.PathValue("id"))
	if err != nil {
		return err
	}
	png, err := qa.Screenshot(s.gate.Workspace, id, r.PathValue("hash"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "image/png")
	_, _ = w.Write(png) //nolint:gosec // a browser takes it only as a picture
	return nil
}
