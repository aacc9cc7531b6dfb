package mcpserver

import (
	"cmp"
	"fmt"

	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/qa"
)

var cocoqaTrace = &tool{
	name: "cocoqa_trace", title: "Trace QA", toolset: lifecycleTools, effect: reads,
	description: "Get a feature's QA cases, evidence and what is left before release.",
	properties:  `"feature": {"type": "string"}, "mode": {"type": "string", "enum": ["standard", "thorough"]}, "limit": {"type": "integer"}`,
	required:    []string{"feature"},
	handler:     handle(traceQA),
}

const maxQAQuestions = 4

type qaTraceParams struct {
	bridgeScope
	Feature string  `json:"feature"`
	Mode    qa.Mode `json:"mode"`
	Limit   *int    `json:"limit"`
}

func traceQA(c *call, s *gate.Session, p qaTraceParams) (any, error) {
	if p.Feature == "" {
		return nil, errMissing("feature")
	}
	limit := *cmp.Or(p.Limit, new(maxQAQuestions))
	if limit < 1 || limit > maxQAQuestions {
		return nil, errRange("limit", 1, maxQAQuestions)
	}
	r, err := qa.Propose(c.ctx, s.Workspace, p.Feature, p.Mode)
	if err != nil {
		return nil, err
	}
	t := r.Trace(limit)
	if !t.MutationRequired && len(t.Questions) > 0 {
		t.MutationRequired = true
		t.NextAction = fmt.Sprintf(`Ask the user the questions, and with a mechanical plan add to "answers" in %s: `+
			`"<question id>": {"status": "answered", "value": "<text>", "updatedAt": %q}. `+
			"Results written there count for nothing; they come from `drawbridge qa run` and `drawbridge qa record`.",
			r.File(), artifact.Now())
	}
	return t, nil
}
