package route

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"drawbridge/internal/project/source"
)

// The bounds on following one package's code. Past any, its routes are not fully known.
const (
	maxCodeSteps  = 5_000_000
	maxCodeDepth  = 2000
	maxCodeRoutes = 100_000
	maxCodeText   = 4096
)

// A codeAt is a place in a file.
type codeAt struct {
	file string
	line int
}

// A router is what code hangs routes and other routers on.
type router struct {
	framework string
	at        codeAt
	// A part cannot serve by itself, so its paths are known only once it is mounted.
	part, mounted bool
	routes        []Route
	mounts        []mount
	whole         *router // the Hono app that this is a base path of
}

// A mount puts a router below a prefix.
type mount struct {
	prefix string
	child  *router
}

func (r *router) mount(prefix string, child *router) {
	if child != r && !slices.Contains(r.mounts, mount{prefix, child}) {
		child.mounted, r.mounts = true, append(r.mounts, mount{prefix, child})
	}
}

// add notes a route. Code may repeat one on purpose: in a branch, or to pass a request on.
func (r *router) add(at codeAt, pattern, handler string, methods ...string) {
	r.routes = append(r.routes, Route{Kind: API, Pattern: pattern, Methods: methods, File: at.file, Line: at.line, Handler: handler, Shared: true})
}

// A routing gathers what one package's code declares.
type routing struct {
	tree         *source.Tree
	app          App
	routers      []*router
	steps, depth int
}

func (g *routing) newRouter(framework string, at codeAt, part bool) *router {
	r := &router{framework: framework, at: at, part: part}
	g.routers = append(g.routers, r)
	return r
}

func (g *routing) group(parent *router, prefix string) *router {
	r := g.newRouter(parent.framework, parent.at, true)
	parent.mount(prefix, r)
	return r
}

func (g *routing) unknown(at codeAt, why string) {
	if at.line > 0 {
		at.file += fmt.Sprint(":", at.line)
	}
	why = at.file + " " + why
	if len(g.app.Unknown) < 20 && !slices.Contains(g.app.Unknown, why) {
		g.app.Unknown = append(g.app.Unknown, why)
	}
}

func (g *routing) problem(at codeAt, message string) {
	g.app.Problems = append(g.app.Problems, source.Problem{File: at.file, Line: at.line, Message: message})
	g.unknown(at, "could not be read")
}

func (g *routing) middleware(at codeAt, name string) {
	if m := (Middleware{ID: name, Source: "application", File: at.file}); name != "" &&
		!slices.Contains(g.app.Middleware, m) {
		g.app.Middleware = append(g.app.Middleware, m)
	}
}

// enter spends a step and a level, if there are any left. The caller then calls leave.
func (g *routing) enter() bool {
	if g.steps++; g.steps > maxCodeSteps || g.depth > maxCodeDepth {
		g.unknown(codeAt{file: g.app.Dir}, "has more routing code than can be followed")
		return false
	}
	g.depth++
	return true
}

func (g *routing) leave() { g.depth-- }

// serve returns a router with a folder's files.
func (g *routing) serve(at codeAt, dir string) *router {
	r := g.newRouter("", at, true)
	files := g.tree.Under(dir)
	if dir == "" || dir == "." || len(files) == 0 {
		g.unknown(at, "serves a folder that is built, ignored or computed")
		return r
	}
	if slices.ContainsFunc(g.tree.Opaque, func(name string) bool { return strings.HasPrefix(name, dir+"/") }) {
		g.unknown(at, "serves a folder with ignored files")
	}
	for _, f := range files {
		name := literal(f.Name[len(dir):])
		r.routes = append(r.routes, Route{Kind: Asset, Pattern: name, File: f.Name, Shared: true})
		if path.Base(name) == "index.html" {
			r.routes = append(r.routes, Route{Kind: Page, Pattern: path.Dir(name), File: f.Name, Shared: true})
		}
	}
	return r
}

// apps returns an app for each framework that has routes. What one may also
// answer, another may: they can be mounted in each other. Where routes are not
// fully known, the expected frameworks have an app, and failing all, the fallback.
func (g *routing) apps(fallback string, expected ...string) (apps []App) {
	type key struct {
		at               codeAt
		pattern, methods string
	}
	found, seen, open := map[string][]Route{}, map[key]bool{}, map[*router]bool{}
	var flatten func(r *router, framework, prefix string)
	flatten = func(r *router, framework, prefix string) {
		if open[r] || !g.enter() {
			return
		}
		defer g.leave()
		open[r], framework = true, cmp.Or(r.framework, framework)
		for _, route := range r.routes {
			route.Pattern = "/" + strings.Join(split(prefix+"/"+route.Pattern), "/")
			k := key{codeAt{route.File, route.Line}, route.Pattern, strings.Join(route.Methods, " ")}
			if g.steps++; len(seen) >= maxCodeRoutes {
				g.steps = maxCodeSteps + 1
			} else if !seen[k] {
				route.Layouts = append([]string{}, route.Layouts...)
				seen[k], found[framework] = true, append(found[framework], route)
			}
		}
		for _, m := range r.mounts {
			flatten(m.child, framework, prefix+"/"+m.prefix)
		}
		delete(open, r)
	}
	g.steps = 0
	for _, r := range g.routers {
		if !r.mounted && !r.part {
			flatten(r, "", "")
		}
	}
	bare := len(found) == 0
	for _, r := range g.routers {
		if !r.mounted && r.part && r.framework != "" && len(r.routes)+len(r.mounts) > 0 {
			if g.unknown(r.at, "has a router that is not seen to be mounted"); bare {
				flatten(r, "", "")
			}
		}
	}
	if g.enter(); len(g.app.Unknown) > 0 {
		for _, framework := range expected {
			found[framework] = slices.Clip(found[framework])
		}
		if len(found) == 0 {
			found[fallback] = nil
		}
	}
	for _, framework := range slices.Sorted(maps.Keys(found)) {
		app := g.app
		app.Framework, app.Routes, app.Unknown = framework, found[framework], slices.Clone(app.Unknown)
		apps = append(apps, app)
		g.app.Problems = nil
		g.app.Middleware = nil
	}
	return apps
}

var codeParams = sync.OnceValue(func() *regexp.Regexp {
	const braces = `(?:[^{}]|\{[^{}]*\})*`
	return regexp.MustCompile(`:(\w+)(\([^)]*\)|\{[^/:]` + braces +
		`\})?([?*+]?)|\{(\w+)(\.\.\.|:` + braces + `)?\}|\*(\w*)`)
})

// codePattern translates the routers' ways to write a parameter. It fails for
// what is left of a regular expression.
func codePattern(written string) (string, bool) {
	pattern := codeParams().ReplaceAllStringFunc(written, func(param string) string {
		m := codeParams().FindStringSubmatch(param)
		name, rule := cmp.Or(m[1], m[4], m[6], "splat"), m[2]+m[5]
		switch {
		case param[0] == '*', m[3] == "*", rule == "...", rule == "(*)", strings.Contains(rule, ".*"):
			return "*" + name + "?"
		case m[3] == "+", strings.Contains(rule, ".+"), strings.Contains(rule, "/") && !strings.Contains(rule, "^/"):
			return "*" + name
		}
		return ":" + name + m[3]
	})
	if strings.ContainsAny(pattern, `(){}[]+|\`) ||
		strings.Count(pattern, "?") > strings.Count(pattern, ":")+strings.Count(pattern, "*") {
		return "", false
	}
	return pattern, true
}

func codeMethod(name string) bool {
	return slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "CONNECT", "TRACE"}, strings.ToUpper(name))
}

// codeAmong reports whether word is in a list that spaces separate.
func codeAmong(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}
