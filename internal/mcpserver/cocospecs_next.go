package mcpserver

import (
	"cmp"
	"context"
	"fmt"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/qa"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/workspace"
)

var cocospecsNext = &tool{
	name: "cocospecs_next", title: "Spec questions", toolset: lifecycleTools, effect: reads,
	description: "Get the next questions for a feature's spec. Use it only if project_inspect lists specs, or the person asks for one.",
	properties: `"feature": {"type": "string"}, "title": {"type": "string"}, "brief": {"type": "string"},
		"mode": {"type": "string", "enum": ["quick", "standard", "thorough"]}, "limit": {"type": "integer"}`,
	required: []string{"feature"},
	handler:  handle(nextSpecQuestions),
}

const maxSpecQuestions = 4

type specNextParams struct {
	bridgeScope
	Feature string    `json:"feature"`
	Title   string    `json:"title"`
	Brief   string    `json:"brief"`
	Mode    spec.Mode `json:"mode"`
	Limit   *int      `json:"limit"`
}

type specNextResult struct {
	Lifecycle        string     `json:"lifecycle"`
	State            spec.State `json:"state"`
	Source           string     `json:"source"`
	CanonicalFile    string     `json:"canonicalFile"`
	MutationRequired bool       `json:"mutationRequired"`
	Feature          struct {
		ID    string `json:"id"`
		Title string `json:"title"`
	} `json:"feature"`
	Mode     spec.Mode `json:"mode,omitempty"`
	Progress struct {
		Answered int  `json:"answered"`
		Total    int  `json:"total"`
		Complete bool `json:"complete"`
	} `json:"progress"`
	Questions []artifact.Question `json:"questions"`
	// LaterQuestions lets an agent that knows the answers write them all in one plan.
	LaterQuestions   []string          `json:"laterQuestions,omitempty"`
	UnknownQuestions []string          `json:"unknownQuestions,omitempty"`
	Approval         artifact.Approval `json:"approval"`
	Proposal         *spec.Spec        `json:"proposal,omitempty"`
	// Companions are the other files that belong in the spec's plan.
	Companions []companion `json:"companions,omitempty"`
	NextAction string      `json:"nextAction"`
}

type companion struct {
	Path      string   `json:"path"`
	Content   any      `json:"content"`
	Note      string   `json:"note"`
	Questions []string `json:"questions,omitempty"`
}

// companionsOf drafts the QA plan and the Design Profile, unless the project has them.
func companionsOf(ctx context.Context, w *workspace.Workspace, s *spec.Spec) (all []companion, _ error) {
	file := artifact.QA.File(s.Feature.ID)
	if _, err := artifact.ReadFile(w, file); artifact.Missing(err) {
		draft, questions := qa.Draft(qa.Feature{ID: s.Feature.ID, Title: s.Feature.Title})
		const note = `Answer these in its "answers", likewise. Those on design are only for visual work.`
		all = append(all, companion{file, draft, note, questions})
	}
	if _, err := artifact.ReadFile(w, design.File); !artifact.Missing(err) {
		return all, nil
	}
	profile, _, err := design.Draft(ctx, w)
	const note = "Only for visual work. It is drafted from the project's styles; correct what you know better."
	return append(all, companion{Path: design.File, Content: profile, Note: note}), err
}

func nextSpecQuestions(c *call, session *gate.Session, p specNextParams) (any, error) {
	if p.Feature == "" {
		return nil, errMissing("feature")
	}
	limit := *cmp.Or(p.Limit, new(maxSpecQuestions))
	if limit < 1 || limit > maxSpecQuestions {
		return nil, errRange("limit", 1, maxSpecQuestions)
	}
	s, err := spec.New(session.Workspace, p.Feature, p.Title, p.Brief, p.Mode)
	if err != nil {
		return nil, err
	}
	r := specNextResult{Lifecycle: "cocospec", Source: "canonical", Questions: []artifact.Question{}, Approval: artifact.Unapproved}
	switch f, err := feature.Find(session.Workspace, p.Feature); {
	case fault.Is(err, fault.SpecRequired):
		r.Source = "proposed"
		r.Proposal = s
	case err != nil:
		return nil, err
	case f.Spec == nil:
		return r.ofForeign(f), nil
	default:
		s = f.Spec
		r.Approval = f.Approval
		r.NextAction = f.Next()
	}
	report := s.Check()
	r.Feature.ID = s.Feature.ID
	r.Feature.Title = s.Feature.Title
	r.CanonicalFile = s.File()
	r.Mode = s.Mode
	r.Progress.Answered = report.Answered
	r.Progress.Total = report.Total
	r.UnknownQuestions = report.Unknown
	r.settle(report.Complete)
	for i, q := range s.Open() {
		if i < limit {
			r.Questions = append(r.Questions, q)
		} else {
			r.LaterQuestions = append(r.LaterQuestions, q.String())
		}
	}
	if report.Complete {
		return r, nil
	}
	r.LaterQuestions = append(r.LaterQuestions, s.FollowUps()...)
	r.NextAction = howToAnswer(s, r.Proposal != nil)
	r.Companions, err = companionsOf(c.ctx, session.Workspace, s)
	return r, err
}

// ofForeign describes another tool's spec, which has no interview.
func (r specNextResult) ofForeign(f *feature.Feature) specNextResult {
	r.Feature.ID = f.ID
	r.Feature.Title = f.Title
	r.CanonicalFile = f.File
	r.Approval = f.Approval
	r.NextAction = f.Next()
	r.settle(len(f.Open) == 0)
	return r
}

func (r *specNextResult) settle(complete bool) {
	r.Progress.Complete = complete
	r.MutationRequired = !complete
	switch {
	case !complete:
		r.State = spec.Draft
	case r.Approval == artifact.Approved:
		r.State = spec.Approved
	default:
		r.State = spec.Ready
	}
}

func howToAnswer(s *spec.Spec, proposed bool) string {
	start := fmt.Sprintf("Read %s with project_read", s.File())
	if proposed {
		start = "Take data.proposal as the content of the new file " + s.File()
	}
	return fmt.Sprintf(`Draft every answer now, to questions and laterQuestions, and ask the person only what you `+
		`cannot tell from the task and the project. For a small change, mode "quick" asks less. `+
		`%s, and add to its "answers" one member for each: `+
		`"<question id>": {"status": "answered", "value": <value>, "updatedAt": %q}. The value is a string for text, `+
		`one of the options for choice, an array of strings for list, and an object for structured. `+
		`Use the status "assumed" for your own guess, and "not-applicable" (no value) where a question does not apply. `+
		`Send the file and data.companions in one mutation_plan with workflow {"version": 1, "intent": "mechanical"}, `+
		`and call mutation_execute. Leave "state" alone: only a person approves the spec, `+
		"with that plan or later with `drawbridge spec approve %s`.", start, artifact.Now(), s.Feature.ID)
}
