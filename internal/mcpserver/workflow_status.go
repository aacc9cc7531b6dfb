package mcpserver

import (
	"cmp"
	"slices"

	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle"
	"drawbridge/internal/lifecycle/binding"
)

var workflowStatus = &tool{
	name: "workflow_status", title: "Show the lifecycle's state", toolset: lifecycleTools, effect: reads,
	description: "Only for a project that has specs. List them, and its UX contracts, references and QA plans, " +
		"each with its next step. With feature, list its acceptance criteria.",
	properties: `"lifecycle": {"type": "string", "enum": ["all", "cocospec", "cocoux", "cocoref", "cocoqa"]}, "feature": {"type": "string"}, ` + pageProperties,
	handler:    handle(showWorkflow),
}

type workflowStatusParams struct {
	pageParams
	Lifecycle string `json:"lifecycle"`
	Feature   string `json:"feature"`
}

type workflowStatusResult struct {
	Records    []lifecycle.Record `json:"records"`
	Total      int                `json:"total"`
	NextCursor string             `json:"nextCursor,omitempty"`
	NextAction string             `json:"nextAction"`
}

func showWorkflow(c *call, s *gate.Session, p workflowStatusParams) (any, error) {
	records, err := lifecycle.Records(c.ctx, s.Gate, cmp.Or(p.Lifecycle, lifecycle.All), p.Feature)
	if err != nil {
		return nil, err
	}
	next := lifecycle.Next(records)
	if len(records) == 0 && binding.UseOf(s.Workspace) == binding.Unused {
		next = "This project has no specs and requires none, so plan its changes as mechanical."
	}
	return p.page(100, func(offset, limit int) any {
		r := workflowStatusResult{Total: len(records), NextAction: next}
		if p.Feature != "" && len(records) > 0 && len(records[0].Criteria) > 0 {
			criteria := records[0].Criteria
			r.Records = slices.Clone(records)
			r.NextCursor = nextCursor(offset, limit, len(criteria))
			r.Records[0].Criteria = criteria[min(offset, len(criteria)):min(offset+limit, len(criteria))]
			r.Records[0].More = r.NextCursor != ""
			return r
		}
		r.Records = make([]lifecycle.Record, 0)
		r.NextCursor = nextCursor(offset, limit, len(records))
		for _, record := range records[min(offset, len(records)):min(offset+limit, len(records))] {
			r.Records = append(r.Records, record.Brief())
		}
		return r
	})
}
