package component

import (
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/source"
)

// typed reads the type at token i: objects and names, joined by & or |.
func (r reader) typed(i int) {
	for ; i < len(r.tokens); i++ {
		for r.at(i+1) == "." {
			i += 2
		}
		switch name := r.at(i); {
		case name == "&" || name == "|":
			continue
		case name == "{":
			r.fields(i)
		case r.at(i+1) == "<" && slices.Contains([]string{"Readonly", "PropsWithChildren", "FC"}, name), name == "(":
			if r.followed++; r.followed < maxTypes && name == "(" {
				r.typed(i + 1)
			} else if r.followed < maxTypes {
				r.typed(i + 2)
			}
		case r.at(i-1) != ".":
			r.named(name)
		}
		i = r.skip(i)
		if r.at(i) == "<" {
			i = r.skip(i)
		}
		if r.at(i) != "&" && r.at(i) != "|" {
			return
		}
	}
}

func (r reader) fields(open int) {
	r.members(open, func(name string, from, to int) {
		p := Prop{Name: name, Required: r.at(from) != "?"}
		if !p.Required {
			from++
		}
		if r.at(from) == ":" {
			from++
		}
		p.Type = r.source(from, to)
		r.add(p, false)
	})
}

// named reads a type that the file declares, or imports from another of the project.
func (r reader) named(name string) {
	if r.followed++; r.followed > maxTypes {
		return
	}
	for i := range r.tokens {
		if r.at(i+1) != name || r.at(i) != "interface" && r.at(i) != "type" {
			continue
		}
		i += 2
		if r.at(i) == "<" {
			i = r.skip(i)
		}
		for ; i < len(r.tokens) && r.at(i) != "=" && r.at(i) != "{"; i = r.skip(i) {
			if r.at(i) == "}" || r.at(i) == "," && r.at(i-2) == "type" {
				break // it was an import
			}
			if r.at(i) == "extends" || r.at(i) == "," {
				r.typed(i + 1)
			}
		}
		if r.at(i) == "=" {
			r.typed(i + 1)
			return
		} else if r.at(i) == "{" {
			r.fields(i)
			return
		}
	}
	r.elsewhere(name)
}

func (r reader) elsewhere(name string) {
	for i := range r.tokens {
		if r.at(i) != "{" || r.at(i-1) != "import" && r.at(i-2) != "import" && r.at(i-3) != "import" {
			continue
		}
		names, end := r.bindings(i)
		from, _ := r.literal(end + 1)
		if n := slices.IndexFunc(names, func(b binding) bool { return b.inner == name }); n >= 0 {
			if f := r.locate(from); f != nil {
				newReader(r.tree, f, r.gathered).named(names[n].outer)
			}
			return
		}
	}
}

// locate returns the file that an import names. An alias is taken to stand for
// one of the folders above the importing file.
func (r reader) locate(from string) *source.File {
	wanted := target(r.file, from)
	modules := []string{wanted}
	if !strings.HasPrefix(from, ".") {
		modules = nil
		for dir := r.file; dir != "."; {
			dir = path.Dir(dir)
			modules = append(modules, path.Join(dir, wanted))
		}
	}
	for _, m := range modules {
		for _, suffix := range []string{".ts", ".tsx", ".d.ts", "/index.ts", path.Ext(from)} {
			if f := r.tree.File(m + suffix); f != nil {
				return f
			}
		}
	}
	return nil
}
