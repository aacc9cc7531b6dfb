package mcpserver

import (
	"drawbridge/internal/app"
	"drawbridge/internal/gate"
)

var projectDoctor = &tool{
	name: "project_doctor", title: "Check the project", toolset: projectTools, effect: reads,
	description: "Find dead links, clashing routes and broken files, with remedies. deep lists unverified links; strict fails on warnings.",
	properties:  `"deep": {"type": "boolean"}, "strict": {"type": "boolean"}, ` + pageProperties,
	handler:     handle(diagnose),
}

type doctorParams struct {
	pageParams
	Deep   bool `json:"deep"`
	Strict bool `json:"strict"`
}

type doctorResult struct {
	app.Report
	Total      int    `json:"total"`
	NextCursor string `json:"nextCursor,omitempty"`
}

func diagnose(c *call, s *gate.Session, p doctorParams) (any, error) {
	report, err := app.Diagnose(c.ctx, s.Gate, app.Rigour{InView: c.InView, Deep: p.Deep, Strict: p.Strict})
	if err != nil {
		return nil, err
	}
	return p.page(100, func(offset, limit int) any {
		total := len(report.Diagnostics)
		r := doctorResult{*report, total, nextCursor(offset, limit, total)}
		r.Diagnostics = r.Diagnostics[min(offset, total):min(offset+limit, total)]
		r.Truncated = r.Truncated || r.NextCursor != ""
		return r
	})
}
