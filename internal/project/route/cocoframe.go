package route

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"drawbridge/internal/project/source"
)

func cocoFrameApps(t *source.Tree) (apps []App) {
	extensions := []string{"tsx", "ts"}
	for _, p := range sitePackages.Of(t) {
		s := &site{App: &App{Framework: "cocoframe", Dir: p.Dir}, t: t, pkg: p}
		s.config = s.file("cocoframe.config", siteScripts)
		if s.config == nil && (!p.IsCocoFrame() || !s.has("app")) {
			continue
		}
		for name, f := range s.under("app/routes") {
			stem, ok := siteStem(name, []string{"page.tsx", "page.ts", "route.tsx", "route.ts"})
			if !ok {
				continue
			}
			parts := slices.DeleteFunc(split(stem), func(part string) bool { return part == "index" })
			r := Route{Kind: Page, Pattern: bracketPattern(parts, false), File: f.Name}
			if strings.HasPrefix(name[len(stem):], ".route.") {
				contract, _ := cocoContract.Of(f)
				r.Kind = API
				r.ID = contract.ID
				r.Methods = contract.Methods
				r.Line = contract.Line
			} else {
				r.Layouts = s.layouts("app/routes", f,
					func(dir string) *source.File { return siteFile(t, dir+"/_layout", extensions) })
			}
			s.Routes = append(s.Routes, r)
		}
		if s.config != nil {
			for _, call := range s.settings(s.config).top.get("middleware").calls {
				s.Middleware = append(s.Middleware, Middleware{ID: call.name, Source: call.from, File: s.config.Name})
				if !strings.HasPrefix(call.from, "@cocoframe/") {
					s.unknown("the middleware %s may answer other paths", call.name)
				}
			}
		}
		s.assets("public")
		apps = append(apps, *s.App)
	}
	return apps
}

// IsCocoFrame reports whether p is CocoFrame, or depends on a part of it.
func (p Package) IsCocoFrame() bool {
	for _, group := range p.groups() {
		for name := range group {
			if strings.HasPrefix(name, "@cocoframe/") {
				return true
			}
		}
	}
	return p.Name == "cocoframe"
}

var cocoField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(id|method)\s*:\s*["']([^"'\n]+)["']`)
})

// cocoContract is the first id and method in a route file, as CocoFrame itself reads them.
var cocoContract = source.Fact[Route]{Learn: func(_ string, text []byte) (r Route, _ error) {
	for _, m := range cocoField().FindAllSubmatchIndex(text, -1) {
		if r.Line == 0 {
			r.Line = 1 + strings.Count(string(text[:m[0]]), "\n")
		}
		switch key, value := string(text[m[2]:m[3]]), string(text[m[4]:m[5]]); {
		case key == "id" && r.ID == "":
			r.ID = value
		case key == "method" && r.Methods == nil:
			r.Methods = []string{strings.ToUpper(value)}
		}
	}
	return r, nil
}}
