package route

import (
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
)

// assets adds the files of a folder that is served as it is.
func (s *site) assets(dir string) {
	for name, f := range s.under(dir) {
		s.Routes = append(s.Routes,
			Route{Kind: Asset, Pattern: "/" + literal(name), File: f.Name, Shared: s.Framework != "next"})
	}
	// What a build writes there is ignored, and may not exist yet.
	if f := s.t.File(path.Join(s.Dir, ".gitignore")); f != nil {
		rules, _ := staticIgnored.Of(f)
		if slices.ContainsFunc(rules,
			func(rule string) bool { return strings.Contains("/"+rule+"/", "/"+path.Clean(dir)+"/") }) {
			s.unknown("%s ignores files in %s", f.Name, dir)
		}
	}
}

var staticIgnored = source.Fact[[]string]{Learn: func(_ string, text []byte) (rules []string, _ error) {
	for line := range strings.Lines(string(text)) {
		if line[0] != '#' && line[0] != '!' {
			rules = append(rules, strings.TrimSpace(line))
		}
	}
	return rules, nil
}}

// staticApps returns a site for each topmost index.html that is in none of the apps.
func staticApps(t *source.Tree, apps []App) (found []App) {
	taken := map[string]bool{}
	for _, app := range apps {
		taken[app.Dir] = true
	}
	var dirs []string
	for _, f := range t.Files() {
		if f.Name == "index.html" || strings.HasSuffix(f.Name, "/index.html") {
			dirs = append(dirs, path.Dir(f.Name))
		}
	}
	slices.SortStableFunc(dirs,
		func(a, b string) int { return len(strings.TrimPrefix(a, ".")) - len(strings.TrimPrefix(b, ".")) })
	for _, dir := range dirs {
		s := &site{App: &App{Framework: "static", Dir: dir}, t: t}
		owner := sitePackages.Of(t).Owner(dir + "/index.html")
		switch {
		case owner != nil && owner.Dir == dir && owner.Uses("vite") && !taken[dir]:
			s.Framework = "vite"
			s.Routes = []Route{{Kind: Page, Pattern: "/", File: path.Join(dir, "index.html")}}
			s.unknown("its router is not known")
		case slices.ContainsFunc(staticAbove(dir), func(dir string) bool { return taken[dir] }):
			continue
		default:
			staticSite(s, owner)
		}
		taken[dir], found = true, append(found, *s.App)
	}
	return found
}

// staticAbove returns dir and each folder above it.
func staticAbove(dir string) []string {
	dirs := []string{dir}
	for dir != "." && dir != "/" {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func staticSite(s *site, owner *Package) {
	for name, f := range s.under(".") {
		r := Route{Kind: Asset, Pattern: "/" + literal(name), File: f.Name}
		switch path.Ext(name) {
		case ".html", ".htm":
			r.Kind = Page
			if path.Base(name) == "index.html" {
				r.Pattern = strings.TrimSuffix(r.Pattern, "index.html")
			}
		case ".php", ".asp", ".aspx", ".jsp", ".cgi":
			s.unknown("it has %s pages", path.Ext(name))
		}
		s.Routes = append(s.Routes, r)
	}
	if owner != nil && (len(owner.Dependencies) > 0 || owner.Scripts["build"] != "" ||
		owner.Uses("vite", "parcel", "webpack", "@11ty/eleventy")) {
		s.unknown("%s may build or serve it", path.Join(owner.Dir, "package.json"))
	}
	if !slices.Contains([]string{".", "public", "docs", "site", "www", "website", "html"}, path.Base(s.Dir)) {
		s.unknown("%s may not be the top of the site", s.Dir)
	}
	for _, dir := range staticAbove(s.Dir) {
		for _, name := range []string{
			"go.mod", "Gemfile", "_config.yml", "hugo.toml", "config.toml", "mkdocs.yml", "composer.json", "requirements.txt", "pyproject.toml",
			"manage.py", "app.py", "Cargo.toml", "pom.xml", "build.gradle", "mix.exs", "server.js",
		} {
			if f := s.t.File(path.Join(dir, name)); f != nil {
				s.unknown("%s may build or serve it", f.Name)
			}
		}
	}
}
