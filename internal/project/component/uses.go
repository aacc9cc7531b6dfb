package component

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
)

// An imported is a name that a file takes from a module: "default", "*" or its own.
type imported struct{ local, name, from string }

func (s script) imports() (all []imported) {
	for i := range s.tokens {
		if s.at(i) != "import" || s.at(i+1) == "type" {
			continue
		}
		if from, ok := s.literal(i + 2); ok && s.is(i-4, "(", "(", ")", "=>") && s.at(i-6) == "=" { // const X = lazy(() => import("x"))
			all = append(all, imported{s.at(i - 7), "default", from})
		}
		var names []binding
		j := i + 1
		if s.word(j) {
			names, j = append(names, binding{"default", s.at(j)}), j+1
			if s.at(j) == "," {
				j++
			}
		}
		if s.is(j, "*", "as") {
			names, j = append(names, binding{"*", s.at(j + 2)}), j+3
		} else if s.at(j) == "{" {
			listed, end := s.bindings(j)
			names, j = append(names, listed...), end
		}
		if from, ok := s.literal(j + 1); ok && s.at(j) == "from" {
			for _, b := range names {
				all = append(all, imported{b.inner, b.outer, from})
			}
		}
	}
	return all
}

// A use is a tag of one file, and where the file has it from, if it says.
type use struct {
	name, from string
	isDefault  bool
	count      int32
}

var usesIn = &source.Fact[[]use]{Learn: func(file string, text []byte) (uses []use, _ error) {
	if !bytes.Contains(text, []byte("</")) && !bytes.Contains(text, []byte("/>")) {
		return nil, nil
	}
	var s script
	counts := map[string]int32{}
	if isWhole(file) {
		code, markup := divide(text)
		s = scan(code)
		for i, part := range strings.Split(markup, "<") {
			if tag := tagName(part); i > 0 && capitalised(tag) {
				counts[tag]++
			} else if i > 0 && extension(file) == ".vue" && strings.Contains(tag, "-") {
				counts[pascal(tag)]++
			}
		}
	} else {
		s = scan(string(text))
		for i, t := range s.tokens {
			// A type's arguments follow its name at once.
			if s.at(i) == "<" && capitalised(s.at(i+1)) && (!s.word(i-1) || s.tokens[i-1].to < t.from) {
				counts[tagName(s.text[t.to:])]++
			}
		}
	}
	imports := map[string]imported{}
	for _, im := range s.imports() {
		imports[im.local] = im
	}
	for tag, count := range counts {
		local, member, dotted := strings.Cut(tag, ".")
		im := imports[local]
		u := use{name: local, from: strings.Clone(im.from), isDefault: im.name == "default" && !dotted, count: count}
		if im.name != "" && im.name != "default" && im.name != "*" {
			u.name = im.name
		}
		if member != "Root" { // <Card.Root> is Card, and <Card.Title> CardTitle
			u.name += member
		}
		u.name = strings.Clone(u.name)
		uses = append(uses, u)
	}
	return uses, nil
}}

func tagName(text string) string {
	i := 0
	for i < len(text) && (isWord(text[i]) || text[i] == '.' || text[i] == '-') {
		i++
	}
	return text[:i]
}

// used counts the tags of each component, outside tests and stories.
var used = &source.Summary[map[key]int]{Make: func(t *source.Tree) map[key]int {
	all, _ := List(t)
	r := resolver{map[string][]*Component{}, map[string][]*Component{}}
	for i := range all {
		c := &all[i]
		r.byName[c.Name] = append(r.byName[c.Name], c)
		if name := nuxtName(c); name != c.Name {
			r.byName[name] = append(r.byName[name], c)
		}
		if base := path.Base(module(c.File)); c.isDefault {
			r.byModule[base] = append(r.byModule[base], c)
		}
	}
	files := slices.DeleteFunc(slices.Clone(t.Files()), func(f *source.File) bool {
		ext := extension(f.Name)
		return !isWhole(f.Name) && (!isScript(f.Name) || ext == ".ts") && ext != ".mdx" || isAside(f.Name)
	})
	found, _ := usesIn.All(files) // List reports the files that cannot be read
	counts := map[key]int{}
	for i, uses := range found {
		for _, u := range uses {
			if c := r.resolve(files[i].Name, u); c != nil {
				counts[c.key()] += int(u.count)
			}
		}
	}
	return counts
}}

// nuxtName returns BaseButton for components/base/Button.vue.
func nuxtName(c *Component) string {
	_, below, found := strings.Cut(c.File, "components/")
	if !found || extension(below) != ".vue" {
		return c.Name
	}
	name := c.Name
	for dir := path.Dir(below); dir != "."; dir = path.Dir(dir) {
		if prefix := pascal(path.Base(dir)); !strings.HasPrefix(c.Name, prefix) &&
			!strings.HasPrefix(c.Name, pascal(dir)) {
			name = prefix + name
		}
	}
	return name
}

// module returns a file or an import's path without what may be left unsaid.
func module(name string) string {
	if isWhole(name) || isScript(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.TrimSuffix(name, "/index")
}

type resolver struct{ byName, byModule map[string][]*Component }

// resolve picks the component that an import fits best, and the nearest of equals.
func (r resolver) resolve(file string, u use) (best *Component) {
	var defaults []*Component
	if u.isDefault {
		defaults = r.byModule[path.Base(module(path.Join(path.Dir(file), u.from)))]
	}
	most, wanted := 0, target(file, u.from)
	for _, candidates := range [][]*Component{defaults, r.byName[u.name]} {
		for _, c := range candidates {
			if fit := fits(c, file, u.from, wanted); fit > 0 {
				if score := fit<<16 + sharedPrefix(file, c.File); score > most {
					best, most = c, score
				}
			}
		}
	}
	return best
}

// target returns the path that an import names, or its end if it begins with an alias or a scope.
func target(file, from string) string {
	switch {
	case from == "":
		return ""
	case from[0] == '.':
		return module(path.Join(path.Dir(file), from))
	case strings.ContainsAny(from[:1], "@~$#"):
		if _, rest, ok := strings.Cut(from, "/"); ok {
			return module(rest)
		}
		return from[1:]
	default:
		return module(from)
	}
}

// fits says how surely an import means c, from 0 for not at all.
func fits(c *Component, file, from, wanted string) int {
	if isFramework(from) || c.Kind == Framework {
		if isFramework(from) && c.Kind == Framework {
			return 3
		}
		return 0
	}
	have := module(c.File)
	first, _, _ := strings.Cut(wanted, "/")
	switch relative := strings.HasPrefix(from, "."); {
	case from == "" && c.File == file, have == wanted, from != "" && !relative && strings.HasSuffix(have, "/"+wanted):
		return 3
	case from == "" && extension(file) != ".vue" && extension(file) != ".mdx": // only those have tags that need no import
		return 0
	case from == "", relative && (wanted == "." || strings.HasPrefix(have, wanted+"/")), !relative &&
		strings.Contains("/"+have, "/"+wanted+"/"):
		return 2 // through a folder's index
	case !relative && from[0] == '@' && strings.Contains("/"+have, "/packages/"+first+"/"):
		return 1
	default:
		return 0
	}
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
