package mcpserver

import (
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/project"
)

var apiLookup = &tool{
	name: "api_lookup", title: "Look up an API", toolset: projectTools, effect: reads,
	description: "Find endpoints in routes and OpenAPI, with parameters and handler. Query by words or as GET /users/42.",
	properties:  `"query": {"type": "string"}, ` + pageProperties,
	handler:     handle(lookUpAPI),
}

type lookupParams struct {
	pageParams
	Query string `json:"query"`
}

type lookupResult struct {
	APIs       []project.API `json:"apis"`
	Total      int           `json:"total"`
	NextCursor string        `json:"nextCursor,omitempty"`
}

func lookUpAPI(c *call, s *gate.Session, p lookupParams) (any, error) {
	if utf8.RuneCountInString(p.Query) > maxQuery {
		return nil, fault.New(fault.InvalidInput, "query is over the limit of %d characters", maxQuery).
			Then("give a few words, or a path")
	}
	apis, err := project.Of(s.Workspace).APIs(c.ctx, p.Query)
	if err != nil {
		return nil, err
	}
	return p.page(100, func(offset, limit int) any {
		return lookupResult{project.Page(apis, offset, limit), len(apis), nextCursor(offset, limit, len(apis))}
	})
}
