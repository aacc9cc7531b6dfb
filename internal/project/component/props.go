package component

import (
	"slices"
	"strings"

	"drawbridge/internal/project/source"
	"drawbridge/internal/secret"
)

// A Prop is something that a component takes.
type Prop struct {
	Name     string `json:"name"`
	Type     string `json:"type,omitempty"`
	Required bool   `json:"required,omitempty"`
}

const (
	maxProps      = 60
	maxTypeLength = 120
	maxTypes      = 40 // named types followed for one component, which may form a loop
)

// A reader gathers the props of one component.
type reader struct {
	script
	tree *source.Tree
	file string
	*gathered
}

type gathered struct {
	props    []Prop
	followed int
}

func newReader(t *source.Tree, f *source.File, g *gathered) reader {
	text, _ := f.Text() // a file that cannot be read declares nothing
	code := string(text)
	if isWhole(f.Name) {
		code, _ = divide(text)
	}
	return reader{scan(code), t, f.Name, g}
}

func propsOf(t *source.Tree, f *source.File, name string) []Prop {
	r := newReader(t, f, new(gathered))
	switch extension(f.Name) {
	case ".vue":
		r.vue()
	case ".svelte":
		r.svelte()
	case ".astro":
		r.named("Props")
		r.assigned(r.find("=", "Astro", ".", "props"))
	default:
		all := r.declarations()
		if i := slices.IndexFunc(all, func(d declaration) bool { return d.exported && d.title(f.Name) == name && r.isComponent(d, f.Name) }); i >= 0 {
			r.react(all[i])
		}
	}
	return r.props
}

// add notes a prop. One that comes again, from a pattern, can only become optional.
func (r reader) add(p Prop, hasDefault bool) {
	if i := slices.IndexFunc(r.props, func(q Prop) bool { return q.Name == p.Name }); i >= 0 {
		r.props[i].Required = r.props[i].Required && !hasDefault
	} else if len(r.props) < maxProps && len(p.Name) <= maxTypeLength {
		p.Type = secret.Redact(p.Type)
		if len(p.Type) > maxTypeLength {
			p.Type = strings.ToValidUTF8(p.Type[:maxTypeLength], "") + "…"
		}
		p.Required = p.Required && !hasDefault
		r.props = append(r.props, p)
	}
}

func (r reader) react(d declaration) {
	if r.is(r.value(d), "defineComponent") {
		r.options(r.value(d))
		return
	}
	for i := d.body; i < d.to; i++ {
		switch name := r.at(i - 1); {
		case r.at(i) == "<" && name == "forwardRef":
			end := r.skip(i)
			for i++; i < end && r.at(i) != ","; {
				i = r.skip(i)
			}
			r.typed(i + 1)
			i = end - 1
		case r.at(i) == "<":
			if name != d.name && name != "=" {
				r.typed(i + 1)
			}
			i = r.skip(i) - 1
		case r.at(i) == "{" || r.at(i) == "=>":
			return
		case r.at(i) == "(" && r.at(i+1) != "(" && r.at(i+1) != "function" && r.at(i+1) != "async":
			if after := r.skip(i + 1); r.at(after) == ":" {
				r.typed(after + 1)
			}
			r.pattern(i + 1)
			return
		}
	}
}

func (r reader) vue() {
	switch i := r.find("defineProps"); {
	case i < 0:
		r.options(r.find("export", "default"))
	case r.at(i+1) == "<":
		r.typed(i + 2)
		r.assigned(i - 1)
	default:
		r.runtime(i + 2)
	}
	for i := range r.tokens {
		if r.at(i) == "defineModel" {
			p, call := Prop{Name: "modelValue"}, i+1
			if r.at(call) == "<" {
				call = r.skip(call)
				p.Type = r.source(i+2, call-1)
			}
			if name, ok := r.literal(call + 1); ok {
				p.Name = name
			}
			r.add(p, false)
		}
	}
}

// options reads the props of the first object from token i.
func (r reader) options(i int) {
	for i >= 0 && i < len(r.tokens) && r.at(i) != "{" {
		i++
	}
	r.members(i, func(name string, from, _ int) {
		if name == "props" {
			r.runtime(from + 1)
		}
	})
}

// runtime reads Vue's list of names, or its object of constructors and options.
func (r reader) runtime(open int) {
	r.members(open, func(name string, from, to int) {
		p := Prop{Name: name}
		if r.at(from+1) != "{" {
			p.Type = r.source(from+1, to)
		}
		r.members(from+1, func(option string, from, to int) {
			if option == "type" {
				p.Type = r.source(from+1, to)
			}
			p.Required = p.Required || option == "required" && r.at(from+1) == "true"
		})
		r.add(p, false)
	})
}

func (r reader) svelte() {
	r.assigned(r.find("=", "$props", "("))
	for i := range r.tokens {
		for at := i + 2; r.is(i, "export", "let") && r.word(at); {
			p, end := Prop{Name: r.at(at), Required: true}, r.end(at+1, len(r.tokens))
			value := at + 1
			for value < end && r.at(value) != "=" {
				value = r.skip(value)
			}
			p.Type = r.source(at+2, value)
			if r.add(p, value < end); r.at(end) != "," {
				break
			}
			at = end + 1
		}
	}
}

// assigned reads the declaration whose "=" is token i.
func (r reader) assigned(i int) {
	if r.at(i) != "=" {
		return
	}
	for i >= 0 && r.at(i) != "let" && r.at(i) != "const" {
		i--
	}
	if after := r.skip(i + 1); r.at(after) == ":" {
		r.typed(after + 1)
	}
	r.pattern(i + 1)
}

func (r reader) pattern(open int) {
	r.members(open, func(name string, from, to int) {
		r.add(Prop{Name: name}, r.at(from) == "=" || from+2 < to && r.at(from+2) == "=")
	})
}
