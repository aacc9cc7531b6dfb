package route

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/script"
)

// A jsReader follows scripts far enough to see their routes. It takes both
// branches of every condition, and nothing that it does has an effect outside it.
type jsReader struct {
	routing
	hot       map[string]bool
	modules   map[string]*jsValue
	functions []*jsValue
	called    map[*script.Node]int // calls in progress
	ran       map[*script.Node]bool
	// strays look like routes, on something not known to be a router unless they are also placed.
	strays []codeAt
	placed map[codeAt]bool

	tables   map[*script.Node]*router // React Router's, by where they are declared
	within   *router                  // the route whose component is being followed
	basename string
}

// A jsValue is what an expression could be. nil is unknown.
type jsValue struct {
	at             codeAt
	text           string
	isText, isList bool
	list           []*jsValue // elements, a module's export *, JSX children, or an outside call's arguments
	props          map[string]*jsValue
	open           bool // it may have more properties
	either         []*jsValue
	router         *router
	paths          []string     // of router.route(path), or the last path in a chain
	node           *script.Node // a function, a class or an element
	scope          *jsScope
	from, name     string // an outside module, and a name in it
	later          func() *jsValue
}

type jsScope struct {
	file    string
	names   map[string]*jsValue
	parent  *jsScope
	results map[*script.Node]*jsValue // of the top-level statements
	returns []*jsValue
}

func jsObject() *jsValue { return &jsValue{props: map[string]*jsValue{}} }

func jsString(s string) *jsValue {
	if len(s) > maxCodeText {
		return nil
	}
	return &jsValue{text: s, isText: true}
}

func (s *jsScope) owner(name string) *jsScope {
	for ; s.parent != nil; s = s.parent {
		if _, ok := s.names[name]; ok {
			break
		}
	}
	return s
}

// jsEither is one of the values. Branches that agree, or that give one router, are that value.
func jsEither(values []*jsValue) *jsValue {
	values = slices.Compact(values)
	switch {
	case len(values) == 0 || len(values) > 64:
		return nil
	case len(values) == 1:
		return values[0]
	}
	return &jsValue{either: values}
}

func jsAt(values []*jsValue, i int) *jsValue {
	if i < 0 || i >= len(values) {
		return nil
	}
	return values[i]
}

// force reads what was put off. It never returns nil.
func (r *jsReader) force(v *jsValue) *jsValue {
	if v != nil && v.later != nil && r.enter() {
		defer r.leave()
		later := v.later
		v.later = func() *jsValue { return nil } // a cycle ends here
		result := r.force(later())
		v.later = func() *jsValue { return result }
		return result
	}
	return cmp.Or(v, &jsValue{})
}

// each returns the values that v could be or hold, with lists flattened.
func (r *jsReader) each(v *jsValue) (all []*jsValue) {
	v = r.force(v)
	if !v.isList && v.either == nil {
		return []*jsValue{v}
	}
	if !r.enter() {
		return nil
	}
	defer r.leave()
	for _, item := range slices.Concat(v.list, v.either) {
		all = append(all, r.each(item)...)
	}
	r.steps += len(all)
	return all
}

func (r *jsReader) member(v *jsValue, name string) *jsValue {
	if v == nil || name == "*" || !r.enter() {
		return v
	}
	defer r.leave()
	switch found, ok := v.props[name]; {
	case v.later != nil:
		return &jsValue{at: v.at, later: func() *jsValue { return r.member(r.force(v), name) }}
	case ok:
		return found
	case name == "default": // CommonJS, or an outside module
		return v
	case v.from != "":
		return &jsValue{from: v.from, name: strings.TrimPrefix(v.name+"."+name, ".")}
	case v.props == nil:
		return nil
	}
	for _, all := range v.list {
		if found := r.member(r.force(all), name); found != nil && found.from == "" {
			return found
		}
	}
	return nil
}

func (r *jsReader) bind(s *jsScope, target *script.Node, v *jsValue) {
	switch {
	case target.Is(script.Ident):
		s.names[target.Text] = v
	case target.Is(script.Assign):
		r.bind(s, target.Kid(0), v)
	case target.Is(script.Object):
		for _, p := range target.Kids {
			r.bind(s, p.Kid(0), r.member(v, p.Text))
		}
	case target.Is(script.Array):
		for i, item := range target.Kids {
			r.bind(s, item, jsAt(cmp.Or(v, &jsValue{}).list, i))
		}
	}
}

func (r *jsReader) values(s *jsScope, nodes []*script.Node) (list []*jsValue) {
	for _, n := range nodes {
		if !n.Is(script.Spread) {
			list = append(list, r.eval(s, n))
		} else if v := r.force(r.eval(s, n.Kid(0))); v.isList && len(list) < maxCodeText {
			list = append(list, v.list...)
		} else {
			list = append(list, v)
		}
	}
	return list
}

func (r *jsReader) eval(s *jsScope, n *script.Node) *jsValue {
	if n == nil || !r.enter() {
		return nil
	}
	defer r.leave()
	at := codeAt{s.file, n.Line}
	switch n.Kind {
	case script.String:
		return jsString(n.Text)
	case script.Literal, script.Ident:
		if n.Is(script.Literal) && n.Text != "this" {
			return &jsValue{text: n.Text}
		}
		return s.owner(n.Text).names[n.Text]
	case script.Concat:
		parts := r.values(s, n.Kids)
		return &jsValue{later: func() *jsValue { return r.join(parts, "") }}
	case script.Member:
		return r.member(r.eval(s, n.Kid(0)), n.Text)
	case script.Index:
		if of, key := r.eval(s, n.Kid(0)), r.force(r.eval(s, n.Kid(1))); key.isText {
			return r.member(of, key.text)
		}
	case script.Array:
		return &jsValue{at: at, isList: true, list: r.values(s, n.Kids)}
	case script.Object:
		return r.object(s, n)
	case script.Func, script.Class:
		f := &jsValue{at: at, node: n, scope: s}
		if r.hot[s.file] && n.Is(script.Func) && !r.ran[n] {
			r.functions = append(r.functions, f)
		} else if r.hot[s.file] && n.Is(script.Class) {
			r.object(s, n.Kid(1))
		}
		return f
	case script.Block:
		r.block(s, n)
	case script.Declare:
		r.bind(s, n.Kid(0), r.eval(s, n.Kid(1)))
	case script.Assign:
		v := r.eval(s, n.Kid(1))
		if target := n.Kid(0); target.Is(script.Ident) {
			s.owner(target.Text).names[target.Text] = v
		} else if of := r.eval(s, target.Kid(0)); of != nil && of.props != nil && target.Is(script.Member) {
			of.props[target.Text] = v
		}
		return v
	case script.Return:
		s.returns = append(s.returns, r.eval(s, n.Kid(0)))
	case script.Choice:
		branches := r.values(s, n.Kids)
		if n.Text != "||" && n.Text != "??" {
			branches = branches[1:]
		}
		return jsEither(branches)
	case script.Loop:
		for _, item := range r.items(r.eval(s, n.Kid(1))) {
			r.bind(s, n.Kid(0), item)
			r.eval(s, n.Kid(2))
		}
	case script.Call, script.New:
		return r.call(s, n)
	case script.Element:
		v := r.object(s, n.Kid(1))
		v.at = at
		v.node = n
		v.scope = s
		v.list = r.values(s, n.Kids[2:])
		r.reactElement(v)
		return v
	default:
		r.values(s, n.Kids)
	}
	return nil
}

func (r *jsReader) block(s *jsScope, n *script.Node) {
	for _, hoisted := range []bool{true, false} {
		for _, statement := range n.Kids {
			if statement.Is(script.Func) != hoisted {
				continue
			}
			v := r.eval(s, statement)
			if statement.Is(script.Func) || statement.Is(script.Class) {
				s.names[statement.Text] = v
			}
			if s.parent == nil && v != nil {
				if s.results == nil {
					s.results = map[*script.Node]*jsValue{}
				}
				s.results[statement] = v
			}
		}
	}
}

func (r *jsReader) object(s *jsScope, n *script.Node) *jsValue {
	v := jsObject()
	v.at = codeAt{s.file, n.Line}
	for _, p := range n.Kids {
		if value := r.eval(s, p.Kid(0)); p.Is(script.Spread) {
			value = r.force(value)
			maps.Copy(v.props, value.props)
			v.open = v.open || value.open || value.props == nil
		} else {
			v.props[p.Text], v.open = value, v.open || p.Kid(1) != nil
		}
	}
	return v
}

// items returns a list's elements, or one unknown that stands for them all.
func (r *jsReader) items(v *jsValue) []*jsValue {
	v = r.force(v)
	if v.isList {
		return v.list
	}
	return []*jsValue{nil}
}

func (r *jsReader) join(parts []*jsValue, separator string) *jsValue {
	var texts []string
	for _, part := range parts {
		part = r.force(part)
		if !part.isText {
			return nil
		}
		texts = append(texts, part.text)
	}
	if separator != "" {
		return jsString(path.Join(texts...))
	}
	return jsString(strings.Join(texts, ""))
}
