package mcpserver

import (
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/binding"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/project"
)

var projectInspect = &tool{
	name: "project_inspect", title: "Inspect the project", toolset: projectTools, effect: reads,
	description: "Start here. Lists the project's frameworks, routes, APIs, components, middleware, dependencies and Design Profile. Pass nextCursor as cursor for more.",
	properties:  pageProperties,
	handler:     handle(inspectProject),
}

type inspectResult struct {
	project.Inspection
	Specs      *specsHint `json:"specs,omitempty"`
	Pagination pagination `json:"pagination"`
}

// A specsHint is the one place from which an agent learns that a project uses specs.
type specsHint struct {
	Use        binding.Use `json:"use"`
	NextAction string      `json:"nextAction"`
}

func specsHintOf(s *gate.Session) *specsHint {
	use := binding.UseOf(s.Workspace)
	if use == binding.Unused {
		return nil
	}
	return &specsHint{use, `Plan a change that users will notice with intent "user-facing" and a feature whose spec ` +
		"is approved. workflow_status lists the features, and cocospecs_next drafts a new one."}
}

type pagination struct {
	Limit      int    `json:"limit"`
	Truncated  bool   `json:"truncated"`
	NextCursor string `json:"nextCursor,omitempty"`
}

func inspectProject(c *call, s *gate.Session, p pageParams) (any, error) {
	if err := project.CheckAppFolder(c.ctx, s.Workspace); err != nil {
		return nil, err
	}
	specs := specsHintOf(s)
	in, err := project.Of(s.Workspace).Inspect(c.ctx, design.Summaries)
	if err != nil {
		return nil, err
	}
	result, err := p.page(100, func(offset, limit int) any {
		next := nextCursor(offset, limit, in.Totals.Longest())
		return inspectResult{in.Page(offset, limit), specs, pagination{limit, next != "", next}}
	})
	if err == nil {
		s.MarkInspected()
	}
	return result, err
}
