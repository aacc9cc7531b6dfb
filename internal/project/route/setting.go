package route

import (
	"slices"

	"drawbridge/internal/project/script"
	"drawbridge/internal/project/source"
)

// A setting is a property in a config file, as far as it can be told without
// running the file. Lists and branches are merged into one.
type setting struct {
	key   string
	texts []string // the strings that it may be or hold
	kids  settings // and the properties
	calls []settingCall
	on    bool // whether it may be anything but false, empty or absent
	vague bool // whether it may be something else as well
}

// A settingCall is a call of an imported function.
type settingCall struct{ name, from string }

type settings []setting

// get merges the settings at a path of keys.
func (list settings) get(keys ...string) (merged setting) {
	for _, s := range list {
		if s.key != keys[0] {
			continue
		}
		if len(keys) > 1 {
			vague := s.vague
			s = s.kids.get(keys[1:]...)
			s.vague = s.vague || vague
		}
		merged.add(s)
	}
	return merged
}

func (s *setting) add(other setting) {
	s.texts, s.kids = append(s.texts, other.texts...), append(s.kids, other.kids...)
	s.calls = append(s.calls, other.calls...)
	s.on, s.vague = s.on || other.on, s.vague || other.vague
}

// A settingFile is the outermost properties of a script, and what it imports.
type settingFile struct {
	top      settings
	imports  []string
	borrowed bool // whether its default export is partly another module's
}

var settingFact = source.Fact[settingFile]{Learn: readSettings}

func readSettings(name string, text []byte) (file settingFile, err error) {
	parsed, err := script.Parse(name, text)
	if err != nil {
		return file, err
	}
	r := &settingReader{File: parsed, changed: map[string]bool{}, fuel: 100_000}
	for n := range r.Root.All() {
		if target := n.Kid(0); n.Is(script.Assign) ||
			n.Is(script.Call) && slices.Contains([]string{"push", "unshift", "splice"}, target.Text) {
			r.changed[target.Kid(0).Name()] = true
		}
	}
	for _, i := range r.Imports {
		file.imports = append(file.imports, i.From)
	}
	for _, e := range r.Exports {
		if e.From != "" {
			file.imports = append(file.imports, e.From)
		}
	}
	if e := r.Export("default"); e != nil {
		file.borrowed = e.From != "" || r.borrows(e.Value)
	}
	file.imports = slices.Compact(file.imports)
	file.top = r.outermost(r.Root, nil)
	return file, nil
}

type settingReader struct {
	*script.File
	changed map[string]bool // constants that are added to later
	fuel    int             // constants that refer to each other could otherwise take forever
}

func (r *settingReader) borrows(n *script.Node) bool {
	if r.fuel--; r.fuel < 0 {
		return true
	}
	n = r.Resolve(n)
	switch {
	case n.Is(script.Ident):
		return r.Import(n.Text) != nil
	case n.Is(script.Call):
		return n.Kid(0).Name() == "require" || slices.ContainsFunc(n.Kids[1:], r.borrows)
	}
	return slices.ContainsFunc(n.Props(),
		func(p *script.Node) bool { return p.Is(script.Spread) && r.borrows(p.Kid(0)) })
}

// outermost adds the properties of the objects that are in no other, and those that are assigned.
func (r *settingReader) outermost(n *script.Node, found settings) settings {
	switch {
	case n == nil:
		return found
	case n.Is(script.Object):
		return append(found, r.value(n, 0).kids...)
	case n.Is(script.Declare), n.Is(script.Func): // the first kid is a pattern
		return r.outermost(n.Kid(1), found)
	case n.Is(script.Assign) && n.Kid(0).Is(script.Member):
		s := r.value(n.Kid(1), 0)
		s.key = n.Kid(0).Text
		found = append(found, s)
	}
	for _, kid := range n.Kids {
		found = r.outermost(kid, found)
	}
	return found
}

func (r *settingReader) value(n *script.Node, depth int) (s setting) {
	vague := setting{on: true, vague: true}
	if n.Is(script.Ident) && r.changed[n.Text] {
		s = vague
	}
	if r.fuel--; r.fuel < 0 || depth > 30 {
		return vague
	}
	if text, ok := r.String(n); ok {
		return setting{texts: []string{text}, on: text != ""}
	}
	var parts []*script.Node
	n = r.Resolve(n)
	switch {
	case n.Is(script.Literal), n.Name() == "undefined":
		s.on = !slices.Contains([]string{"false", "null", "undefined"}, n.Text)
	case n.Is(script.Array), n.Is(script.Object), n.Is(script.Spread), n.Is(script.Return):
		parts = n.Kids
	case n.Is(script.Property) && n.Kid(1) == nil:
		kid := r.value(n.Kid(0), depth+1)
		kid.key = n.Text
		s.kids = settings{kid}
		s.on = true
	case n.Is(script.Choice) && (n.Text == "?" || n.Text == "&&"):
		parts = n.Kids[1:]
	case n.Is(script.Choice) && n.Text != "if":
		parts = n.Kids
	case n.Is(script.Func) && n.Kid(1).Kid(0).Is(script.Return):
		parts = n.Kid(1).Kids[:1]
	case n.Is(script.Call) && r.Import(n.Kid(0).Name()) != nil:
		s = vague
		s.calls = []settingCall{{n.Kid(0).Text, r.Import(n.Kid(0).Name()).From}}
	default:
		return vague
	}
	for _, part := range parts {
		s.add(r.value(part, depth+1))
	}
	return s
}
