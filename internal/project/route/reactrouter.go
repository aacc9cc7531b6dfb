package route

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/internal/project/script"
)

const reactOld = "is for React Router 5, where a path also matches what is below it"

func (r *jsReader) reactCall(at codeAt, n *script.Node, name string, args []*jsValue) *jsValue {
	switch name {
	case "createRoutesFromElements", "createRoutesFromChildren":
		return jsAt(args, 0)
	case "createBrowserRouter", "createHashRouter", "useRoutes":
		options := r.force(jsAt(args, 1))
		r.reactBasename(at, options)
		if _, ok := options.props["patchRoutesOnNavigation"]; ok {
			r.unknown(at, "adds routes as it runs")
		}
		r.reactTable(at, n, jsAt(args, 0))
	}
	return nil
}

// reactTag returns an element's name in React Router, if it is from there.
func (r *jsReader) reactTag(v *jsValue) string {
	if v.node.Is(script.Element) {
		if tag := r.eval(v.scope, v.node.Kid(0)); tag != nil && codeAmong(tag.from, jsReact) {
			return tag.name
		}
	}
	return ""
}

func (r *jsReader) reactElement(v *jsValue) {
	switch r.reactTag(v) {
	case "Routes", "Switch":
		if strings.HasSuffix(v.node.Text, "Switch") {
			r.unknown(v.at, reactOld)
		}
		r.reactTable(v.at, v.node, &jsValue{isList: true, list: v.list})
	case "BrowserRouter", "Router":
		r.reactBasename(v.at, v)
	case "Route":
		if cmp.Or(v.props["component"], v.props["render"], v.props["exact"]) != nil {
			r.unknown(v.at, reactOld)
		}
	}
}

func (r *jsReader) reactBasename(at codeAt, options *jsValue) {
	if v, ok := options.props["basename"]; ok {
		v = r.force(v)
		if !v.isText {
			r.unknown(at, "has a computed basename")
			return
		}
		r.basename = strings.TrimSuffix(v.text, "/")
	}
}

func (r *jsReader) reactBase(apps []App) []App {
	for i := range apps {
		if apps[i].Framework == "react-router" {
			apps[i].Base = r.basename
		}
	}
	return apps
}

// reactTable notes a list of routes. One in the component of a route that ends
// in * is below that route, and not at the top.
func (r *jsReader) reactTable(at codeAt, n *script.Node, routes *jsValue) {
	table, known := r.tables[n]
	if !known {
		table = r.newRouter("react-router", at, false)
		r.tables[n] = table
		r.reactRoutes(table, at, routes, "", nil)
	}
	if r.within != nil {
		r.within.mount("", table)
	}
}

func (r *jsReader) reactRoutes(table *router, at codeAt, routes *jsValue, parent string, layouts []string) {
	if !r.enter() {
		return
	}
	defer r.leave()
	for _, v := range r.each(routes) {
		children := v.props["children"]
		_, nested := v.props["children"]
		if v.node.Is(script.Element) {
			children, nested = &jsValue{isList: true, list: v.list}, len(v.list) > 0
			if strings.HasSuffix(v.node.Text, "Fragment") {
				r.reactRoutes(table, at, children, parent, layouts)
				continue
			}
		}
		if v.props == nil || v.open {
			if v.text == "" {
				r.unknown(at, "has routes that are computed")
			}
			continue
		}
		patterns, indexed := []string{""}, r.force(v.props["index"]).text == "true"
		written, pathed := v.props["path"]
		if pathed {
			patterns = r.reactPatterns(v.at, written)
		}
		component := cmp.Or(v.props["element"], v.props["Component"], v.props["component"], v.props["lazy"])
		file, name := r.reactComponent(component)
		if module := r.force(v.props["file"]); module.isText {
			file = module.text
		}
		for _, pattern := range patterns {
			if !strings.HasPrefix(pattern, "/") {
				pattern = strings.TrimSuffix(parent, "*splat?") + "/" + pattern
			}
			before, below := len(table.routes), layouts
			if nested {
				if file != "" {
					below = append(slices.Clone(layouts), file)
				}
				r.reactRoutes(table, v.at, children, pattern, below)
			}
			same := func(child Route) bool { return slices.Equal(split(child.Pattern), split(pattern)) }
			if (pathed || indexed) && !slices.ContainsFunc(table.routes[before:], same) {
				route := Route{Kind: Page, Pattern: pattern, File: v.at.file, Line: v.at.line, Handler: name, Layouts: layouts, Shared: true}
				if v.props["file"] != nil {
					route = r.reactModule(route, file)
				}
				table.routes = append(table.routes, route)
			}
			if prefix, splat := strings.CutSuffix(pattern, "*splat?"); splat {
				outer := r.within
				r.within = r.group(table, prefix)
				r.reactRender(component, 3)
				r.within = outer
			}
		}
	}
}

// reactPatterns gives two patterns for each optional fixed segment.
func (r *jsReader) reactPatterns(at codeAt, v *jsValue) (all []string) {
	for _, p := range r.each(v) {
		if !p.isText || strings.Count(p.text, "?") > 8 {
			r.unknown(at, "has a computed path")
			continue
		}
		patterns := []string{""}
		for i, segment := range strings.Split(p.text, "/") {
			var without []string
			if fixed, optional := strings.CutSuffix(segment, "?"); segment == "*" {
				segment = "*splat?"
			} else if strings.HasPrefix(segment, ":") {
				segment = strings.ReplaceAll(segment, "-", "_")
			} else if segment = literal(fixed); optional {
				without = slices.Clone(patterns)
			}
			for j := range patterns {
				patterns[j] += strings.Repeat("/", min(i, 1)) + segment
			}
			patterns = append(patterns, without...)
		}
		all = append(all, patterns...)
	}
	return all
}

// reactComponent returns where a component is and its name, without reading its file.
func (r *jsReader) reactComponent(v *jsValue) (file, name string) {
	if v != nil && v.node.Is(script.Element) {
		name, v = v.node.Text, r.eval(v.scope, v.node.Kid(0))
	}
	if v == nil {
		return "", name
	}
	if v.node.Is(script.Func) && name == "" {
		for n := range v.node.All() {
			if n.Is(script.Call) && n.Kid(0).Name() == "import" && n.Kid(1).Is(script.String) {
				if f := r.resolve(v.at.file, n.Kid(1).Text); f != nil {
					return f.Name, ""
				}
			}
		}
	}
	return v.at.file, name
}

// reactRender follows a component, and those that it shows, in search of more routes.
func (r *jsReader) reactRender(v *jsValue, depth int) {
	if v == nil || depth == 0 {
		return
	}
	for _, v := range r.each(v) {
		if v.node.Is(script.Element) {
			for _, child := range v.list {
				r.reactRender(child, depth)
			}
			v = r.force(r.eval(v.scope, v.node.Kid(0)))
		}
		r.reactRender(r.apply(v, nil), depth-1)
	}
}
