package route

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/script"
	"drawbridge/internal/project/source"
)

// reactFramework reads framework mode's routes.ts, or else Remix's routes folder.
func (r *jsReader) reactFramework(p *Package) {
	if !p.Uses("@react-router/dev", "@remix-run/dev") {
		return
	}
	dir := path.Join(p.Dir, "app")
	if f := r.script(path.Join(p.Dir, "react-router.config")); f != nil {
		config := r.force(r.member(r.module(f), "default"))
		r.reactBasename(codeAt{file: f.Name}, config)
		dir = path.Join(p.Dir, cmp.Or(r.force(config.props["appDirectory"]).text, "app"))
	}
	var layouts []string
	if root := r.script(dir + "/root"); root != nil {
		layouts = []string{root.Name}
	}
	at := codeAt{file: dir}
	table := r.newRouter("react-router", at, false)
	if f := r.script(dir + "/routes"); f != nil && path.Dir(f.Name) == dir {
		at.file = f.Name
		r.reactRoutes(table, at, r.reactConfig(dir, r.member(r.module(f), "default"), ""), "", layouts)
		return
	}
	for _, name := range []string{"remix.config", "vite.config"} {
		if f := r.script(path.Join(p.Dir, name)); f != nil {
			if text, _ := f.Text(); slices.ContainsFunc([]string{"routes", "appDirectory", "basename", "v1"}, func(s string) bool { return strings.Contains(string(text), s) }) {
				r.unknown(codeAt{file: f.Name}, "configures routes")
			}
		}
	}
	if r.reactRoutes(table, at, r.reactFlat(dir, nil), "", layouts); len(table.routes) == 0 {
		r.unknown(at, "has no routes where they are expected")
	}
}

// reactConfig turns the calls in routes.ts into route objects.
func (r *jsReader) reactConfig(dir string, routes *jsValue, prefix string) *jsValue {
	list := &jsValue{isList: true}
	if !r.enter() {
		return nil
	}
	defer r.leave()
	for _, v := range r.each(routes) {
		route, args := jsObject(), v.list
		route.at = v.at
		switch {
		case v.name == "flatRoutes" && strings.HasSuffix(v.from, "/fs-routes") && prefix == "":
			list.list = append(list.list, r.reactFlat(dir, jsAt(args, 0)))
			continue
		case v.from == "react-router-auto-routes" && prefix == "":
			list.list = append(list.list, r.reactAuto(v.at, dir, jsAt(args, 0)))
			continue
		case v.name == "hydrogenRoutes": // it adds some of its own
			list.list = append(list.list, r.reactConfig(dir, jsAt(args, 0), prefix), nil)
			continue
		case v.from != "@react-router/dev/routes" || !codeAmong(v.name, "prefix route index layout"):
			list.list = append(list.list, nil)
			continue
		case v.name == "prefix":
			if below := r.force(jsAt(args, 0)); below.isText {
				route = r.reactConfig(dir, jsAt(args, 1), path.Join(prefix, below.text))
			} else {
				route = nil
			}
			list.list = append(list.list, route)
			continue
		case v.name == "route" && len(args) > 0:
			route.props["path"], args = r.join([]*jsValue{jsString(prefix), args[0]}, "/"), args[1:]
		case v.name == "index":
			route.props["path"] = jsString(prefix)
		}
		route.props["file"] = r.join([]*jsValue{jsString(dir), jsAt(args, 0)}, "/")
		if children := r.force(jsAt(args, len(args)-1)); len(args) > 1 && children.props == nil {
			below := ""
			if v.name == "layout" {
				below = prefix
			}
			route.props["children"] = r.reactConfig(dir, children, below)
		}
		list.list = append(list.list, route)
	}
	return list
}

// reactModule points a route at its module. One with no component is a resource route.
func (r *jsReader) reactModule(route Route, file string) Route {
	route.File = file
	route.Line = 0
	f := r.tree.File(file)
	if f == nil || !script.Is(file) {
		return route
	}
	if methods, _ := reactResource.Of(f); methods != nil {
		route.Kind = API
		route.Methods = methods
		route.Layouts = nil
	}
	return route
}

var reactResource = source.Fact[[]string]{Learn: func(name string, text []byte) (methods []string, err error) {
	if bytes.Contains(text, []byte("export default")) {
		return nil, nil
	}
	f, err := script.Parse(name, text)
	if err != nil || f.Export("default") != nil {
		return nil, err
	}
	if f.Export("loader") != nil {
		methods = []string{"GET"}
	}
	if f.Export("action") != nil {
		methods = append(methods, "POST", "PUT", "PATCH", "DELETE")
	}
	return methods, nil
}}
