package project

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/internal/project/openapi"
	"drawbridge/internal/project/route"
	"drawbridge/internal/project/source"
)

// An App is a framework in a folder.
type App struct {
	Framework string `json:"framework"`
	Dir       string `json:"dir"`
	Base      string `json:"base,omitempty"`
	Routes    int    `json:"routes"`
	// Incomplete says why it may answer more than the routes that are listed.
	Incomplete []string `json:"incomplete,omitempty"`
}

// A Route is a page or an API. Its pattern includes its app's base.
type Route struct {
	route.Route
	// App is the app's folder, unless that is the project's.
	App string `json:"app,omitempty"`
}

type served struct {
	apps         []App
	routes       []Route
	apis         []API
	middleware   []route.Middleware
	descriptions []string
	problems     []source.Problem
}

const maxReasons = 5

var endpoints = source.Summary[served]{Make: func(t *source.Tree) (s served) {
	for _, app := range route.Apps(t) {
		before := len(s.routes)
		for _, r := range app.Routes {
			if r.Kind == route.Asset {
				continue
			}
			if base := strings.TrimSuffix(app.Base, "/"); base != "" {
				r.Pattern = base + strings.TrimSuffix(r.Pattern, "/")
			}
			r.Layouts = orEmpty(r.Layouts)
			s.routes = append(s.routes, Route{r, unlessTop(app.Dir)})
		}
		s.apps = append(s.apps,
			App{app.Framework, app.Dir, app.Base, len(s.routes) - before, window(app.Unknown, 0, maxReasons)})
		s.middleware, s.problems = append(s.middleware, app.Middleware...), append(s.problems, app.Problems...)
	}
	slices.SortStableFunc(s.apps,
		func(a, b App) int { return cmp.Or(b.Routes-a.Routes, strings.Compare(a.Dir, b.Dir)) })
	slices.SortStableFunc(s.routes, func(a, b Route) int {
		return cmp.Or(strings.Compare(a.App, b.App), strings.Compare(a.Pattern, b.Pattern))
	})
	operations, descriptions, problems := openapi.Read(t)
	s.apis, s.descriptions, s.problems = describe(apisOf(s.routes), operations), descriptions, append(s.problems,
		problems...)
	return s
}}

func unlessTop(dir string) string {
	if dir == "." {
		return ""
	}
	return dir
}

// PagesOf lists the addresses, without parameters, of the pages that these files serve.
func PagesOf(t *source.Tree, files []string) (addresses []string) {
	for _, r := range endpoints.Of(t).routes {
		if r.Kind == route.Page && !strings.ContainsAny(r.Pattern, ":*") && slices.Contains(files, r.File) {
			addresses = append(addresses, r.Pattern)
		}
	}
	return slices.Compact(addresses)
}
