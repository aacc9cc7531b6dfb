package project

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/openapi"
	"drawbridge/internal/project/route"
)

// An API is one method on one pattern.
type API struct {
	ID      string `json:"id"`
	Method  string `json:"method"`
	Pattern string `json:"pattern"`
	// File and Line are the handler's, if one was found, and else the description's.
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Handler string `json:"handler,omitempty"`
	Source  string `json:"source"` // route or openapi
	App     string `json:"app,omitempty"`
	Details
}

// Details are what a lookup tells of an API, and an inspection leaves out.
type Details struct {
	Summary     string              `json:"summary,omitempty"`
	Tags        []string            `json:"tags,omitempty"`
	Parameters  []openapi.Parameter `json:"parameters,omitempty"`
	DescribedIn *Place              `json:"describedIn,omitempty"`
}

// A Place is a line of a file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

const anyMethod = "ANY"

// APIs returns those in which every word of the query occurs. A query may also
// give a URL's path, such as /users/42. Matches of the id or pattern come first.
func (p *Project) APIs(ctx context.Context, query string) ([]API, error) {
	t, err := p.Tree(ctx)
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.ToLower(query))
	var found [3][]API
	for _, a := range endpoints.Of(t).apis {
		rank := 0
		for _, word := range words {
			rank = max(rank, a.rank(word))
		}
		if rank < len(found) {
			found[rank] = append(found[rank], a)
		}
	}
	return slices.Concat(found[:]...), nil
}

// rank is 0 for the closest match, and 3 for none.
func (a API) rank(word string) int {
	has := func(texts ...string) bool { return strings.Contains(strings.ToLower(strings.Join(texts, " ")), word) }
	switch {
	case strings.EqualFold(word, a.ID) || strings.EqualFold(word, a.Method) || strings.EqualFold(word, a.Pattern):
		return 0
	case slices.Contains([]string{"get", "post", "put", "patch", "delete"}, word) && a.Method == anyMethod:
		return 2
	case has(a.ID, a.Method, a.Pattern) || word[0] == '/' && answers(strings.ToLower(a.Pattern), word):
		return 1
	case has(a.Handler, a.Summary, a.File) || has(a.Tags...):
		return 2
	}
	return 3
}

func answers(pattern, address string) bool {
	address, _, _ = strings.Cut(address, "?")
	app := route.App{Routes: []route.Route{{Kind: route.API, Pattern: pattern}}}
	return len(app.Match(address)) > 0
}

// shape returns a pattern without the names of its parameters, and those parameters.
func shape(pattern string) (string, []openapi.Parameter) {
	var bare strings.Builder
	var parameters []openapi.Parameter
	for {
		i := strings.IndexAny(pattern, ":*")
		if i < 0 {
			return strings.TrimSuffix(bare.String()+pattern, "/"), parameters
		}
		rest := strings.TrimLeft(pattern[i+1:], "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		name := cmp.Or(pattern[i+1:len(pattern)-len(rest)], "*")
		parameters = append(parameters,
			openapi.Parameter{Name: name, In: "path", Required: !strings.HasPrefix(rest, "?")})
		bare.WriteString(pattern[:i] + ":")
		pattern = strings.TrimPrefix(rest, "?")
	}
}

func apisOf(routes []Route) (apis []API) {
	for _, r := range routes {
		if r.Kind != route.API {
			continue
		}
		methods := r.Methods
		if len(methods) == 0 {
			methods = []string{anyMethod}
		}
		_, parameters := shape(r.Pattern)
		for _, method := range methods {
			apis = append(apis, API{
				ID: cmp.Or(r.ID, r.Pattern), Method: method, Pattern: r.Pattern, File: r.File, Line: r.Line, Handler: r.Handler,
				Source: "route", App: r.App, Details: Details{Parameters: parameters},
			})
		}
	}
	return apis
}

// describe joins each operation to the route that handles it.
func describe(handlers []API, operations []openapi.Operation) (apis []API) {
	byShape, described := map[string][]int{}, make([]bool, len(handlers))
	for i, h := range handlers {
		bare, _ := shape(h.Pattern)
		byShape[h.Method+bare] = append(byShape[h.Method+bare], i)
	}
	for _, o := range operations {
		a := API{
			Method: o.Method, Pattern: o.Base + o.Pattern, File: o.File, Line: o.Line, Source: "openapi",
			Details: Details{o.Summary, o.Tags, o.Parameters, &Place{o.File, o.Line}},
		}
		// A server's path is often added by a proxy, so the route may lack it.
		full, _ := shape(a.Pattern)
		short, _ := shape(o.Pattern)
		if found := slices.Concat(byShape[o.Method+full], byShape[anyMethod+full],
			byShape[o.Method+short], byShape[anyMethod+short]); len(found) > 0 {
			i := slices.MaxFunc(found, func(i, j int) int {
				return sharedDepth(handlers[i].File, o.File) - sharedDepth(handlers[j].File, o.File)
			})
			h := handlers[i]
			a.ID = h.ID
			a.Pattern = h.Pattern
			a.File = h.File
			a.Line = h.Line
			a.Handler = h.Handler
			a.App = h.App
			described[i] = true
			if a.Parameters == nil {
				a.Parameters = h.Parameters
			}
		}
		a.ID = cmp.Or(o.ID, a.ID, a.Pattern)
		apis = append(apis, a)
	}
	for i, h := range handlers {
		if !described[i] {
			apis = append(apis, h)
		}
	}
	slices.SortStableFunc(apis, func(a, b API) int {
		return cmp.Or(strings.Compare(a.Pattern, b.Pattern), strings.Compare(a.Method, b.Method),
			strings.Compare(a.File, b.File))
	})
	// A description is often kept in both JSON and YAML.
	return slices.CompactFunc(apis, func(a, b API) bool {
		return a.Pattern == b.Pattern && a.Method == b.Method && a.ID == b.ID && a.App == b.App &&
			strings.TrimSuffix(a.File, path.Ext(a.File)) == strings.TrimSuffix(b.File, path.Ext(b.File))
	})
}

// sharedDepth counts the folders that hold both files.
func sharedDepth(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return strings.Count(a[:n], "/")
}
