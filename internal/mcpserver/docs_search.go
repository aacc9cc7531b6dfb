package mcpserver

import (
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/project"
	"drawbridge/internal/project/docs"
	"drawbridge/internal/project/source"
)

var docsSearch = &tool{
	name: "docs_search", title: "Search the docs", toolset: projectTools, effect: reads,
	description: "Search the project's Markdown by section, best first. Takes a question or keywords.",
	properties:  `"query": {"type": "string"}, ` + pageProperties,
	required:    []string{"query"},
	handler:     handle(searchDocs),
}

const maxQuery, maxUnread = 200, 10

type searchParams struct {
	pageParams
	Query string `json:"query"`
}

// tree checks the query, and returns what it is to be looked for in.
func (p searchParams) tree(c *call, s *gate.Session) (*source.Tree, error) {
	if utf8.RuneCountInString(p.Query) > maxQuery {
		return nil, fault.New(fault.InvalidInput, "query is over the limit of %d characters", maxQuery).
			Then("shorten it")
	}
	return project.Of(s.Workspace).Tree(c.ctx)
}

// searched ends the result of a search.
type searched struct {
	Total      int              `json:"total"`
	NextCursor string           `json:"nextCursor,omitempty"`
	Problems   []source.Problem `json:"problems,omitempty"`
}

func searchedPage(offset, limit, total int, unread []source.Problem) searched {
	return searched{total, nextCursor(offset, limit, total), unread[:min(len(unread), maxUnread)]}
}

func searchDocs(c *call, s *gate.Session, p searchParams) (any, error) {
	if strings.TrimSpace(p.Query) == "" {
		return nil, errMissing("query")
	}
	tree, err := p.tree(c, s)
	if err != nil {
		return nil, err
	}
	results := docs.Search(tree, p.Query)
	return p.page(10, func(offset, limit int) any {
		return struct {
			Matches []docs.Match `json:"matches"`
			searched
		}{results.Page(offset, limit), searchedPage(offset, limit, results.Total(), results.Problems)}
	})
}
