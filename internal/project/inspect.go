package project

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"drawbridge/internal/project/component"
	"drawbridge/internal/project/route"
	"drawbridge/internal/project/source"
	"drawbridge/internal/secret"
)

// An Inspection is what a project contains. Its lists are shared, and must not be changed.
type Inspection struct {
	// Framework is that of the app with the most routes, or "none".
	Framework      string         `json:"framework"`
	Version        int            `json:"version"`
	ProjectRoot    string         `json:"projectRoot"`
	PackageName    string         `json:"packageName"`
	PackageVersion string         `json:"packageVersion"`
	Totals         Totals         `json:"totals"`
	DesignProfile  *DesignProfile `json:"designProfile,omitempty"`

	Frameworks   []App                 `json:"frameworks"`
	Routes       []Route               `json:"routes"`
	APIs         []API                 `json:"apis"`
	Components   []component.Component `json:"components"`
	Islands      []component.Island    `json:"islands"`
	Middleware   []route.Middleware    `json:"middleware"`
	Dependencies []Dependency          `json:"dependencies"`
	Capabilities []Capability          `json:"generatedCapabilities"`
	Problems     []source.Problem      `json:"problems"`

	dirs []string // the top, and then each package
}

// Totals are the lengths of the whole lists, whatever the page.
type Totals struct {
	Files        int `json:"files"`
	Frameworks   int `json:"frameworks"`
	Routes       int `json:"routes"`
	APIs         int `json:"apis"`
	Components   int `json:"components"`
	Islands      int `json:"islands"`
	Middleware   int `json:"middleware"`
	Dependencies int `json:"dependencies"`
	Capabilities int `json:"generatedCapabilities"`
	Problems     int `json:"problems"`
}

// Longest is the length of the longest list.
func (t Totals) Longest() int {
	return max(t.Frameworks, t.Routes, t.APIs, t.Components, t.Islands,
		t.Middleware, t.Dependencies, t.Capabilities, t.Problems)
}

var contents = source.Summary[Inspection]{Make: func(t *source.Tree) Inspection {
	in := Inspection{Framework: "none", Version: 1, dirs: []string{"."}}
	s := endpoints.Of(t)
	in.Frameworks = s.apps
	in.Routes = s.routes
	in.APIs = s.apis
	in.Middleware = s.middleware
	if len(s.apps) > 0 {
		in.Framework = s.apps[0].Framework
	}
	packages, ofPackages := route.Packages(t)
	components, ofComponents := component.List(t)
	islands, ofIslands := component.Islands(t)
	in.Components = components
	in.Islands = islands
	in.Problems = slices.Concat(s.problems, ofPackages, ofComponents, ofIslands)
	for _, p := range packages {
		if p.Dir != "." {
			in.dirs = append(in.dirs, p.Dir)
		}
	}
	in.addPackages(t, packages)
	return in
}}

// Inspect returns what the project contains now. A front shows it by [Inspection.Page].
// The caller says how a Design Profile is read, since those belong to the lifecycle.
func (p *Project) Inspect(ctx context.Context, profiles *source.Fact[*DesignProfile]) (Inspection, error) {
	t, err := p.Tree(ctx)
	if err != nil {
		return Inspection{}, err
	}
	in := contents.Of(t)
	in.Problems = slices.Clone(in.Problems) // the summary is shared
	in.addDesignProfile(t, profiles)
	slices.SortFunc(in.Problems, func(a, b source.Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Message, b.Message))
	})
	in.Problems = slices.Compact(in.Problems)
	in.ProjectRoot = p.dir
	in.Capabilities = p.capabilities(t, in.dirs, endpoints.Of(t).descriptions)
	in.Totals = Totals{
		len(t.Files()), len(in.Frameworks), len(in.Routes), len(in.APIs), len(in.Components), len(in.Islands),
		len(in.Middleware), len(in.Dependencies), len(in.Capabilities), len(in.Problems),
	}
	return in, nil
}

// Page cuts every list at the same offset, and makes the result safe to show.
func (in Inspection) Page(offset, limit int) Inspection {
	in.Frameworks, in.Routes, in.APIs = window(in.Frameworks, offset, limit), window(in.Routes, offset, limit), window(in.APIs, offset, limit)
	in.Components, in.Islands = window(in.Components, offset, limit), window(in.Islands, offset, limit)
	in.Middleware, in.Dependencies = window(in.Middleware, offset, limit), window(in.Dependencies, offset, limit)
	in.Capabilities, in.Problems = window(in.Capabilities, offset, limit), window(in.Problems, offset, limit)
	for i := range in.APIs {
		in.APIs[i].Details = Details{}
	}
	return shown(in)
}

// Page returns part of a list, made safe to show.
func Page[T any](list []T, offset, limit int) []T { return shown(window(list, offset, limit)) }

// maxShownText is where a text in a reply is cut, in bytes.
const maxShownText = 500

// shown redacts a value, and keeps one odd text in it from filling a reply.
func shown[T any](value T) T { return secret.RedactAll(value, maxShownText) }

// window copies part of a list. It is never nil, which JSON would show as null.
func window[T any](list []T, offset, limit int) []T {
	list = list[min(offset, len(list)):]
	return append([]T{}, list[:min(limit, len(list))]...)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
