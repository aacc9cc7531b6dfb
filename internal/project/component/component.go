// Package component finds the React, Vue, Svelte, Astro and CocoFrame
// components of a project, what they take, and how often they are used.
package component

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
)

// The kinds of component: the project's own, and those it imports from CocoFrame.
const (
	Application = "application"
	Framework   = "framework"
)

const frameworkPackage = "@cocoframe/ui"

// A Component is something that a page can be built from.
type Component struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Source is the file or package to import it from.
	Source string `json:"source"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	// Props and Uses are set by [Describe].
	Props []Prop `json:"props,omitempty"`
	Uses  *int   `json:"uses,omitempty"`

	isDefault bool
}

// An Island is a CocoFrame component that runs in the browser.
type Island struct {
	Name string `json:"name"`
	File string `json:"file"`
}

type listing struct {
	all      []Component
	problems []source.Problem
}

// List returns the components in order of name. The caller must not change the lists.
func List(t *source.Tree) ([]Component, []source.Problem) {
	l := listed.Of(t)
	return l.all, l.problems
}

var listed = &source.Summary[listing]{Make: func(t *source.Tree) (l listing) {
	var scripts []*source.File
	for _, f := range t.Files() {
		switch whole := isWhole(f.Name); {
		case !whole && !isScript(f.Name) || isAside(f.Name):
		case !whole:
			scripts = append(scripts, f)
		case !isRoute(f.Name) && (extension(f.Name) != ".vue" || !exportsPage(f.Name)):
			l.all = append(l.all, Component{Name: nameOf(f.Name), Kind: Application, Source: f.Name, File: f.Name, Line: 1, isDefault: true})
		}
	}
	found, errs := declared.All(scripts)
	for i, f := range scripts {
		l.all = append(l.all, found[i]...)
		if errs[i] != nil {
			l.problems = append(l.problems, source.Problem{File: f.Name, Message: errs[i].Error()})
		}
	}
	slices.SortFunc(l.all, func(a, b Component) int {
		if a.Name != b.Name {
			return strings.Compare(a.Name, b.Name)
		}
		return strings.Compare(a.File, b.File)
	})
	l.all = slices.CompactFunc(l.all, func(a, b Component) bool { return a.Name == b.Name && a.File == b.File })
	return l
}}

var declared = &source.Fact[[]Component]{Learn: func(file string, text []byte) (found []Component, _ error) {
	has := func(s string) bool { return bytes.Contains(text, []byte(s)) }
	own := !isRoute(file) && has("export") &&
		(strings.HasSuffix(extension(file), "x") || strings.Contains("/"+file, "/app/components/") ||
			has("</") || has("/>") || has("styled") || has("defineComponent") || has("createElement"))
	if !own && !has(frameworkPackage) {
		return nil, nil
	}
	s := scan(string(text))
	if has(frameworkPackage) {
		for _, im := range s.imports() {
			if isFramework(im.from) && capitalised(im.name) {
				found = append(found,
					Component{Name: strings.Clone(im.name), Kind: Framework, Source: frameworkPackage})
			}
		}
	}
	line, counted := 1, int32(0)
	for _, d := range s.declarations() {
		if own && d.exported && (!d.isDefault || !exportsPage(file)) && s.isComponent(d, file) {
			at := s.tokens[d.from].from
			line, counted = line+strings.Count(s.text[counted:at], "\n"), at
			found = append(found, Component{Name: d.title(file), Kind: Application, Source: file, File: file, Line: line, isDefault: d.isDefault})
		}
	}
	return found, nil
}}

func (d declaration) title(file string) string {
	if capitalised(d.name) {
		return strings.Clone(d.name)
	}
	return nameOf(file)
}

func isFramework(from string) bool {
	return from == frameworkPackage || strings.HasPrefix(from, frameworkPackage+"/")
}

func extension(file string) string { return strings.ToLower(path.Ext(file)) }

// isWhole reports whether a file is one component.
func isWhole(file string) bool {
	ext := extension(file)
	return ext == ".vue" || ext == ".svelte" || ext == ".astro"
}

func isScript(file string) bool {
	ext := extension(file)
	return ext == ".tsx" || ext == ".jsx" || ext == ".ts" || ext == ".js"
}

// isAside reports whether a file is a test, a story or the output of a build.
func isAside(file string) bool {
	dir, base := path.Split(file)
	for part := range strings.SplitSeq(base[strings.IndexByte(base, '.')+1:], ".") {
		switch part {
		case "test", "spec", "stories", "story", "cy", "d", "min":
			return true
		}
	}
	for part := range strings.SplitSeq(dir, "/") {
		switch part {
		case "test", "tests", "__tests__", "__mocks__", "__fixtures__", "e2e", "cypress", ".storybook", "dist", "coverage":
			return true
		}
	}
	return false
}

// isRoute reports whether a framework takes a file for a page or a part of
// one, which nothing else is built from.
func isRoute(file string) bool {
	dir, base := path.Split(file)
	switch stem := strings.TrimSuffix(base, path.Ext(base)); stem {
	case "_layout", "_app", "_document":
		return true
	case "page", "layout", "route", "loading", "error", "global-error", "not-found", "template", "default", "opengraph-image":
		return isScript(base) && strings.Contains("/"+dir, "/app/") && !strings.Contains(dir, "components/")
	default:
		return strings.HasPrefix(stem, "+") || strings.HasSuffix(stem, ".page") || strings.HasSuffix(stem, ".route") ||
			extension(base) == ".astro" && strings.Contains(dir, "src/pages/") && !strings.Contains(file, "/_")
	}
}

// exportsPage reports whether a file is named as a URL is, in a folder of
// routes. Its default export is then a page.
func exportsPage(file string) bool {
	dir, base := path.Split("/" + file)
	return (strings.Contains(dir, "/pages/") || strings.Contains(dir, "/routes/")) &&
		!strings.Contains(dir, "components/") &&
		!capitalised(base) && (!strings.HasPrefix(base, "index.") || !capitalised(path.Base(dir)))
}

// Islands returns CocoFrame's islands in order of name.
func Islands(t *source.Tree) (islands []Island, problems []source.Problem) {
	first := map[[2]string]string{}
	for _, f := range t.Files() {
		if !strings.HasSuffix(f.Name, ".island.tsx") && !strings.HasSuffix(f.Name, ".island.ts") {
			continue
		}
		app, _, inside := strings.Cut("/"+f.Name, "/app/islands/")
		if !inside {
			continue
		}
		name := path.Base(f.Name[:strings.LastIndex(f.Name, ".island.")])
		if other, taken := first[[2]string{app, name}]; taken {
			problems = append(problems, source.Problem{File: f.Name, Message: fmt.Sprintf("the island %q is also in %s; rename one", name, other)})
		}
		first[[2]string{app, name}] = f.Name
		islands = append(islands, Island{name, f.Name})
	}
	slices.SortStableFunc(islands, func(a, b Island) int { return cmp.Compare(a.Name, b.Name) })
	return islands, problems
}

// Describe fills in Props and Uses. It reads each component's file, so it is for one page of results.
func Describe(t *source.Tree, page []Component) {
	uses := used.Of(t)
	source.Each(len(page), func(i int) {
		c := &page[i]
		c.Uses = new(uses[c.key()])
		if f := t.File(c.File); f != nil {
			c.Props = propsOf(t, f, c.Name)
		}
	})
}

type key struct{ name, file string }

func (c Component) key() key { return key{c.Name, c.File} }
