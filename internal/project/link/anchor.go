package link

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/route"
	"drawbridge/internal/project/source"
)

// shells are the files, in an app, that may surround a page without being its layouts.
var shells = []string{
	"app.html", "app.vue", "index.html", "layouts/default.vue",
	"pages/_app.js", "pages/_app.jsx", "pages/_app.tsx", "pages/_document.js", "pages/_document.jsx", "pages/_document.tsx",
}

// onPage looks for an anchor in a file and in what surrounds it.
func (s *site) onPage(f *source.File, fragment string) Result {
	own, parts := s.served[f.Name], []*source.File{f}
	whole := own.Kind == route.Page && own.Line == 0 || own.app != nil && syntaxOf(f.Name) == plainHTML
	if whole && syntaxOf(f.Name) != plainHTML {
		parts = append(parts, s.around(own)...)
	}
	var anchors []string
	open := !whole
	for _, part := range parts {
		d, err := documents.Of(part)
		if err != nil {
			return unverified("%s could not be read", part.Name)
		}
		if slices.Contains(d.anchors, fragment) {
			return Result{Status: Verified, Kind: ToAnchor, Found: part.Name}
		}
		anchors, open = append(anchors, d.anchors...), open || d.open || syntaxOf(part.Name).prose()
	}
	return missingAnchor(f.Name, fragment, anchors, open)
}

func (s *site) around(page served) (files []*source.File) {
	names := slices.Clone(page.Layouts)
	for _, shell := range shells {
		for _, dir := range []string{".", "src", "app"} {
			names = append(names, path.Join(page.app.Dir, dir, shell))
		}
	}
	for _, name := range names {
		if f := s.File(name); f != nil {
			files = append(files, f)
		}
	}
	return files
}

func missingAnchor(file, fragment string, anchors []string, open bool) Result {
	switch {
	case fragment == "" || strings.EqualFold(fragment, "top"):
		return Result{Status: Verified, Kind: ToAnchor, Found: file} // browsers know it
	case strings.ContainsAny(fragment, "/!=:") ||
		slices.Contains([]string{"app", "root", "__next", "__nuxt"}, fragment):
		return unverified("the fragment is for the browser or a framework")
	case open:
		return unverified("a component or a script may supply the anchor")
	}
	return dead(file+" has no such anchor", func() string { return nearest("#", fragment, anchors) })
}

// nearest returns the name that is most like want, after a prefix.
func nearest(prefix, want string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	pairs := map[string]bool{}
	for i := range max(len(want)-1, 0) {
		pairs[strings.ToLower(want[i:i+2])] = true
	}
	// Each pair of letters that they share counts for it, and any other against.
	likeness := func(name string) (score int) {
		for i := range max(len(name)-1, 0) {
			if score--; pairs[strings.ToLower(name[i:i+2])] {
				score += 3
			}
		}
		return score
	}
	return prefix + slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(likeness(a), likeness(b)) })
}
