package route

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
)

// siteWords are the words by which a script shows that it may add routes or answer requests.
var siteWords = source.Fact[[]string]{Learn: func(_ string, text []byte) (found []string, _ error) {
	for _, word := range []string{
		"rewrite", "redirect", "Response(", "Response.json", "basePath", "pageExtensions", "pathname", ".url", "injectRoute", "addMiddleware",
		"astro:build:done", "configureServer", "pages:extend", "extendPages", "addServerHandler", "publicAssets", "addRoute", "navigateTo", ".path", ".fullPath",
	} {
		if bytes.Contains(text, []byte(word)) {
			found = append(found, word)
		}
	}
	return found, nil
}}

// uses makes the app unknown if f has one of the words.
func (s *site) uses(f *source.File, words ...string) {
	found, err := siteWords.Of(f)
	if err != nil || slices.ContainsFunc(found, func(w string) bool { return slices.Contains(words, w) }) {
		s.unknown("%s may answer other paths", f.Name)
	}
}

// maxFollowed is how many files are read from one config or middleware.
const maxFollowed = 40

// follow makes the app unknown if f imports, at any remove, a package that is
// suspect or a file of the project's with one of the words.
func (s *site) follow(f *source.File, suspect func(string) bool, words ...string) {
	for i, queue := 0, []*source.File{f}; i < len(queue) && f != nil; i++ {
		if i == maxFollowed {
			s.unknown("%s imports more than %d files", f.Name, maxFollowed)
			return
		}
		for _, name := range s.settings(queue[i]).imports {
			switch next, local := s.imported(queue[i], name); {
			case !local && suspect(name):
				s.unknown("%s uses %s, which may add routes", queue[i].Name, name)
			case next != nil && !slices.Contains(queue, next) &&
				slices.Contains(siteScripts, strings.TrimPrefix(path.Ext(next.Name), ".")):
				s.uses(next, words...)
				queue = append(queue, next)
			case local && next == nil:
				s.unknown("%s imports %s, which was not found", queue[i].Name, name)
			}
		}
	}
}

// imported finds the file that an import names, by a relative path or a customary alias.
func (s *site) imported(from *source.File, name string) (f *source.File, local bool) {
	var stems []string
	name, _, _ = strings.Cut(name, "?") // as in logo.svg?raw
	switch first, rest, _ := strings.Cut(name, "/"); first {
	case ".", "..":
		stems = []string{path.Join(path.Dir(from.Name), name)}
	case "@", "~":
		stems = []string{path.Join(s.Dir, "src", rest), path.Join(s.Dir, rest)}
	case "$lib":
		stems = []string{path.Join(s.Dir, "src/lib", rest)}
	case "@layouts":
		stems = []string{path.Join(s.Dir, "src/layouts", rest)}
	}
	for _, stem := range stems {
		for _, f := range []*source.File{s.t.File(stem), siteFile(s.t, strings.TrimSuffix(stem, ".js"), siteScripts), siteFile(s.t, stem+"/index", siteScripts)} {
			if f != nil {
				return f, true
			}
		}
	}
	return nil, stems != nil
}

// siteMentions reports whether name contains one of the space-separated parts.
func siteMentions(name, parts string) bool {
	return slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return strings.Contains(name, part) })
}
