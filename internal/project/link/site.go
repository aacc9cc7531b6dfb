package link

import (
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/route"
	"drawbridge/internal/project/source"
)

// A site is a tree with what it serves.
type site struct {
	*source.Tree
	apps    []*route.App
	served  map[string]served // by file
	matches map[question][]route.Route
}

type served struct {
	app *route.App
	route.Route
}

type question struct {
	app  *route.App
	path string
}

func newSite(t *source.Tree) *site {
	s := &site{Tree: t, served: map[string]served{}, matches: map[question][]route.Route{}}
	for _, app := range route.Apps(t) {
		s.apps = append(s.apps, &app)
		for _, r := range app.Routes {
			if _, seen := s.served[r.File]; !seen && r.Kind != route.API {
				s.served[r.File] = served{&app, r}
			}
		}
	}
	return s
}

func (s *site) match(app *route.App, urlPath string) []route.Route {
	found, asked := s.matches[question{app, urlPath}]
	if !asked {
		found = app.Match(urlPath)
		s.matches[question{app, urlPath}] = found
	}
	return found
}

// owners returns the apps of the package that holds a file. A package with none
// is shared, and its links depend on who uses it.
func (s *site) owners(file string) (apps []*route.App) {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		for _, app := range s.apps {
			if app.Dir == dir {
				apps = append(apps, app)
			}
		}
		if len(apps) > 0 || dir == "." || s.File(path.Join(dir, "package.json")) != nil ||
			s.File(path.Join(dir, "go.mod")) != nil {
			return apps
		}
	}
}

func (s *site) follow(file string, to address) Result {
	own, isServed := s.served[file]
	f := s.File(file)
	if f == nil || s.Hides(file) {
		return unverified("its file is ignored")
	}
	switch {
	case syntaxOf(file).prose() && own.Kind != route.Page:
		return s.followProse(f, to)
	case to.path == "":
		return s.onPage(f, to.fragment)
	case to.rooted():
		return s.followPath(f, to)
	case !isServed || strings.ContainsAny(own.Pattern, ":*") || own.Line > 0:
		return unverified("it is relative to whichever page shows it")
	}
	return s.followRelative(f, own, to)
}

// followRelative follows a relative link of a page whose own address is known.
func (s *site) followRelative(f *source.File, own served, to address) Result {
	if d, err := documents.Of(f); err != nil || d.rebased {
		return unverified("the page has a <base>")
	}
	here := path.Join("/", own.app.Base, own.Pattern)
	if syntaxOf(f.Name) != plainHTML {
		// Whether the page's address ends in a slash is up to its host.
		var r Result
		for _, dir := range []string{path.Dir(here), here} {
			next := s.followPath(f, to.from(dir))
			r = next
			if !r.Broken() {
				return r
			}
		}
		if s.exists(path.Join(path.Dir(f.Name), unescape(to.path))) ||
			own.app.Framework != "sveltekit" && syntaxOf(f.Name) == jsx {
			return unverified("the framework decides where a relative link leads")
		}
		return r
	}
	name := path.Join(path.Dir(f.Name), unescape(to.path))
	if target := s.File(name); target != nil {
		return s.arrive(s.served[name], name, to.fragment)
	}
	if path.Base(f.Name) != "index.html" || path.Base(here) == "index.html" {
		here = path.Dir(here)
	}
	if s.Hides(name) || strings.HasPrefix(path.Join("."+here, to.path), "..") {
		return unverified("it leads out of what is known of the site")
	}
	return s.followPath(f, to.from(here))
}

func (s *site) exists(name string) bool { return s.File(name) != nil || len(s.Under(name)) > 0 }

// followPath follows a path from the top of the file's own apps.
func (s *site) followPath(f *source.File, to address) Result {
	var requests []request
	for _, app := range s.owners(f.Name) {
		r := newRequest(app, f, to)
		found := s.match(app, r.path())
		// Markdown that spells out the base is taken at its word.
		if len(found) > 0 && (r.basing != perhaps || to.tag == "" && syntaxOf(f.Name).prose()) {
			return s.arrive(served{app, found[0]}, found[0].File, to.fragment)
		}
		requests = append(requests, r)
	}
	if len(requests) == 0 {
		return unverified("no known app holds its file")
	}
	for _, r := range requests {
		if why := s.doubt(r); why != "" {
			return unverified("%s", why)
		}
	}
	first := requests[0]
	return dead(first.unanswered(to.tag), func() string {
		all := route.App{Base: first.app.Base}
		for _, r := range requests {
			all.Routes = append(all.Routes, r.app.Routes...)
		}
		return first.spell(all.Nearest(first.written))
	})
}

// doubt says why a request that the app has no route for may be answered all the same.
func (s *site) doubt(r request) string {
	app, urlPath := r.app, r.path()
	inner, inside := r.inApp()
	first, rest, _ := strings.Cut(urlPath[1:], "/")
	switch {
	case r.basing == perhaps && len(s.match(app, r.written))+len(s.match(app, r.withBase())) > 0:
		return "it is not known whether " + app.Base + " is put before it"
	case len(app.Unknown) > 0:
		return "not all routes are known: " + app.Unknown[0]
	case !inside && !s.forgetsBase(r):
		return "it is outside " + app.Base
	case slices.ContainsFunc(s.match(app, path.Join("/", app.Base, "en", inner)), localised):
		return "a language may be put before it"
	case len(s.match(app, urlPath+".html"))+len(s.match(app, urlPath+"/index.html")) > 0:
		return "some hosts add .html"
	case isStatic(app) && len(s.match(app, strings.TrimSuffix(urlPath, ".html")+".md")) > 0:
		return "some hosts render Markdown"
	case isStatic(app) && rest != "" && len(s.match(app, "/"+rest)) > 0 && !s.exists(path.Join(app.Dir, first)):
		return "the site may be served below /" + first
	}
	for _, dir := range []string{".", "public", "static"} {
		if s.Hides(path.Join(app.Dir, dir, unescape(inner))) {
			return "it may be a file that is ignored"
		}
	}
	for _, other := range s.apps {
		if slices.ContainsFunc(s.match(other, urlPath), beginsFixed) {
			return "another app has it, in " + other.Dir
		}
	}
	if generated(inner) {
		return "a build step or the host may supply it"
	}
	return ""
}

func beginsFixed(r route.Route) bool {
	return !strings.HasPrefix(r.Pattern, "/*") && !strings.HasPrefix(r.Pattern, "/:")
}

func localised(r route.Route) bool {
	for _, name := range []string{"/:lang", "/:locale", "/:lng", "/:country"} {
		if strings.HasPrefix(r.Pattern, name) {
			return true
		}
	}
	return false
}

func generated(urlPath string) bool {
	for _, prefix := range []string{"/_", "/.", "/cdn-cgi/"} {
		if strings.HasPrefix(urlPath, prefix) {
			return true
		}
	}
	stem, _, hasExtension := strings.Cut(path.Base(urlPath), ".")
	stem, _, _ = strings.Cut(stem, "-")
	return hasExtension && slices.Contains([]string{"sitemap", "rss", "feed", "atom", "robots", "llms"}, stem)
}

// arrive is the result of a link that has found its file.
func (s *site) arrive(at served, file, fragment string) Result {
	r := Result{Status: Verified, Kind: ToAsset, Found: file}
	switch at.Kind {
	case route.API:
		r.Kind = ToAPI
	case route.Page:
		r.Kind = ToRoute
	}
	if f := s.File(file); fragment != "" && f != nil && (r.Kind == ToRoute || syntaxOf(file) == plainHTML) {
		if anchor := s.onPage(f, fragment); anchor.Status != Verified {
			return anchor
		}
	}
	return r
}

func isStatic(app *route.App) bool { return app.Framework == "static" }
