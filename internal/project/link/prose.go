package link

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
)

// generators are the files by which a folder is known to be made into a site.
var generators = []string{
	"mkdocs.yml", "mkdocs.yaml", "_config.yml", "_config.yaml", "hugo.toml", "hugo.yaml", "book.toml", "conf.py", "docfx.json", "_quarto.yml",
	"docusaurus.config.js", "docusaurus.config.ts", "docusaurus.config.mjs", ".vitepress", ".vuepress", "_sidebar.md", "_toctree.yml",
	"mint.json", "docs.json", ".gitbook.yaml", ".eleventy.js", "eleventy.config.js", "gatsby-config.js", "zensical.toml",
}

// published reports whether a Markdown file may be shown at an address of its
// own, and not as a file of the repository.
func (s *site) published(name string) bool {
	dir := path.Dir(name)
	if syntaxOf(name) == mdx || within(dir, "content", "contents", "posts", "_posts", "blog",
		"public", "static", "templates", "ISSUE_TEMPLATE", "PULL_REQUEST_TEMPLATE") ||
		strings.Contains(strings.ToLower(path.Base(name)), "template") {
		return true
	}
	if strings.EqualFold(name, "README.md") {
		return false
	}
	if len(s.owners(name)) > 0 && within(dir, "src", "app") && !strings.EqualFold(path.Base(name), "README.md") {
		return true
	}
	for ; ; dir = path.Dir(dir) {
		if slices.ContainsFunc(generators, func(mark string) bool { return s.exists(path.Join(dir, mark)) }) {
			return true
		} else if dir == "." {
			return false
		}
	}
}

// followProse follows a link of a Markdown file that is not itself a route.
func (s *site) followProse(f *source.File, to address) Result {
	name := path.Join(path.Dir(f.Name), unescape(to.path))
	if to.path == "" {
		name = f.Name
	} else if to.rooted() {
		name = path.Join(".", unescape(to.path))
	}
	published := s.published(f.Name)
	switch {
	case to.rooted() && published:
		return s.followPublished(f, to, name)
	case !fs.ValidPath(name):
		return unverified("it leads out of the project")
	case s.File(name) != nil && syntaxOf(name).prose() && to.fragment != "":
		return s.inProse(s.File(name), to, published)
	case s.exists(name):
		return Result{Status: Verified, Kind: ToFile, Found: name}
	case s.Hides(name):
		return unverified("it may be a file that is ignored")
	case to.rooted() && !syntaxOf(name).prose():
		if r := s.followPath(f, to); !r.Broken() {
			return r
		}
		return unverified("it is not known where this file is shown")
	case published || s.rendered(f, name):
		return unverified("a site generator decides where it leads")
	case strings.Contains(to.path, "../") &&
		within(name, "issues", "pulls", "pull", "wiki", "releases", "actions", "discussions", "blob", "tree"):
		return unverified("it may be a page of the repository's host")
	}
	return dead("there is no file "+name, func() string { return s.nearestFile(name) })
}

// followPublished follows a path in a page's source. Only what an app keeps as
// its content is certain to be shown by that app.
func (s *site) followPublished(f *source.File, to address, name string) Result {
	r := s.followPath(f, to)
	switch {
	case !r.Broken():
		return r
	case s.exists(name):
		return Result{Status: Verified, Kind: ToFile, Found: name}
	case within(path.Dir(f.Name), "content", "posts", "_posts") && !slices.ContainsFunc(s.owners(f.Name), isStatic):
		return r
	}
	return unverified("it is not known where this file is shown")
}

// rendered reports whether name may be what a wiki or a generator makes of a file.
func (s *site) rendered(from *source.File, name string) bool {
	if syntaxOf(name).prose() {
		return false
	}
	stem := strings.TrimSuffix(name, ".html")
	if d, err := documents.Of(from); err == nil && d.frontMatter && path.Ext(stem) == "" {
		return true
	}
	return s.File(stem+".md") != nil || s.File(stem+".mdx") != nil
}

func (s *site) inProse(f *source.File, to address, published bool) Result {
	d, err := documents.Of(f)
	if err != nil {
		return unverified("%s could not be read", f.Name)
	}
	fragment := strings.TrimPrefix(to.fragment, "user-content-")
	if slices.ContainsFunc(d.anchors, func(a string) bool { return strings.EqualFold(a, fragment) }) {
		if to.path == "" {
			return Result{Status: Verified, Kind: ToAnchor, Found: f.Name}
		}
		return Result{Status: Verified, Kind: ToFile, Found: f.Name}
	}
	bare := skeleton(fragment)
	if fragment == "readme" || strings.Trim(fragment, "LC-0123456789") == "" ||
		slices.ContainsFunc(d.anchors, func(a string) bool { return skeleton(a) == bare }) {
		return unverified("renderers differ on that anchor")
	}
	return missingAnchor(f.Name, fragment, d.anchors, published || d.open)
}

// nearestFile looks among the files of that name, and those beside where it should be.
func (s *site) nearestFile(name string) string {
	var names []string
	for _, f := range s.Files() {
		if path.Base(f.Name) == path.Base(name) || strings.HasPrefix(f.Name,
			strings.TrimPrefix(path.Dir(name)+"/", "./")) && path.Ext(f.Name) == path.Ext(name) {
			names = append(names, f.Name)
		}
	}
	return nearest("", name, names)
}
