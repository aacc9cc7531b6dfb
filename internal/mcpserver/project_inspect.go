package mcpserver

import (
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/project"
)

var projectInspect = &tool{
	name: "project_inspect", title: "Inspect the project", toolset: projectTools, effect: reads,
	description: "Start here: frameworks, routes, APIs, components, middleware, dependencies and Design Profile. One cursor pages all lists.",
	properties:  pageProperties,
	handler:     handle(inspectProject),
}

type inspectResult struct {
	project.Inspection
	Pagination pagination `json:"pagination"`
}

type pagination struct {
	Limit      int    `json:"limit"`
	Truncated  bool   `json:"truncated"`
	NextCursor string `json:"nextCursor,omitempty"`
}

func inspectProject(c *call, s *gate.Session, p pageParams) (any, error) {
	in, err := project.Of(s.Workspace).Inspect(c.ctx, design.Summaries)
	if err != nil {
		return nil, err
	}
	result, err := p.page(100, func(offset, limit int) any {
		next := nextCursor(offset, limit, in.Totals.Longest())
		return inspectResult{in.Page(offset, limit), pagination{limit, next != "", next}}
	})
	if err == nil {
		s.MarkInspected()
	}
	return result, err
}
