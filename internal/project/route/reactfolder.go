package route

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/script"
	"drawbridge/internal/sys/ignore"
)

// reactFlat nests the files of a routes folder, where a dot in a name is a slash.
func (r *jsReader) reactFlat(app string, options *jsValue) *jsValue {
	dir := path.Join(app, cmp.Or(r.force(r.member(options, "rootDirectory")).text, "routes"))
	ignored := r.reactIgnored(options)
	files := map[string]string{}
	for _, f := range r.tree.Under(dir) {
		id, inside, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(f.Name, dir+"/"), path.Ext(f.Name)), "/")
		if reactIsModule(f.Name) && (inside == "" || inside == "route" || inside == "index") &&
			!strings.HasPrefix(id, ".") &&
			!ignored.Ignored(strings.TrimPrefix(f.Name, app+"/"), false) {
			files[id] = f.Name
		}
	}
	top, routes := jsObject(), map[string]*jsValue{}
	for _, id := range slices.Sorted(maps.Keys(files)) {
		route, above := reactFileRoute(files[id]), top
		if written, pathless := reactFlatPath(id); !pathless {
			route.props["path"] = jsString(written)
		}
		for parent := id; strings.Contains(parent, ".") && above == top; {
			parent = parent[:strings.LastIndexByte(parent, '.')]
			above = cmp.Or(routes[parent], top)
		}
		routes[id] = route
		above.adopt(route)
	}
	return cmp.Or(top.props["children"], &jsValue{isList: true})
}

func reactFlatPath(id string) (written string, pathless bool) {
	escaped := false
	for _, segment := range strings.FieldsFunc(id, func(c rune) bool {
		escaped = c == '[' || escaped && c != ']'
		return c == '.' && !escaped
	}) {
		pathless = segment[0] == '_' && segment != "_index"
		if segment[0] == '_' {
			continue
		}
		segment = strings.TrimSuffix(segment, "_")
		if segment[0] == '(' && strings.HasSuffix(segment, ")") {
			segment = segment[1:len(segment)-1] + "?"
		}
		if name, param := strings.CutPrefix(segment, "$"); segment == "$" {
			segment = "*"
		} else if param {
			segment = ":" + name
		}
		written += "/" + strings.NewReplacer("[", "", "]", "").Replace(segment)
	}
	return cmp.Or(written, "/"), pathless
}

// reactAuto reads the folders that react-router-auto-routes is given.
func (r *jsReader) reactAuto(at codeAt, app string, given *jsValue) *jsValue {
	options := r.force(given)
	unread := func(key string) bool { return key != "routesDir" && key != "ignoredRouteFiles" }
	if given != nil && options.props == nil || options.open ||
		slices.ContainsFunc(slices.Collect(maps.Keys(options.props)), unread) {
		r.unknown(at, "changes how route files are named")
	}
	mounts := map[string]*jsValue{"/": jsString("routes")}
	if dirs, set := options.props["routesDir"]; set {
		dirs = r.force(dirs)
		if dirs.props != nil && !dirs.open {
			mounts, app = dirs.props, r.app.Dir
		} else {
			mounts["/"] = dirs
		}
	}
	list, ignored := &jsValue{isList: true}, r.reactIgnored(options)
	for _, prefix := range slices.Sorted(maps.Keys(mounts)) {
		var routes *jsValue
		if dir := r.force(mounts[prefix]); dir.isText {
			routes = r.reactAutoFolder(path.Join(app, dir.text), prefix, ignored)
		}
		list.list = append(list.list, routes)
	}
	return list
}

// reactAutoFolder names routes as [jsReader.reactFlat] does, but a slash is a
// dot too, and only a _layout wraps others. It is nil if there are none.
func (r *jsReader) reactAutoFolder(dir, prefix string, ignored *ignore.Rules) *jsValue {
	type entry struct {
		route *jsValue
		below string // the name that a layout around it must begin with
	}
	var entries []entry
	top, layouts := jsObject(), map[string]*jsValue{}
	for _, f := range r.tree.Under(dir) {
		name := strings.TrimPrefix(f.Name, dir+"/")
		stem := strings.TrimSuffix(name, path.Ext(name))
		if !reactIsModule(name) || strings.Contains("/"+name, "/+") ||
			path.Ext(stem) == ".server" || ignored.Ignored(name, false) {
			continue
		}
		id := "." + strings.ReplaceAll(stem, "/", ".")
		last, route := path.Ext(id), reactFileRoute(f.Name)
		indexed, below := last == ".index" || last == "._index", strings.TrimSuffix(id, last)
		if indexed || last == "._layout" || stem != path.Base(stem) && (last == ".route" || last == "._route") {
			id = below
			if !indexed {
				below = strings.TrimSuffix(id, path.Ext(id))
			}
		}
		if written, _ := reactFlatPath(id); indexed || path.Join(prefix, written) != "/" {
			route.props["path"] = jsString(path.Join(prefix, written))
		}
		if last == "._layout" {
			layouts[id] = route
		}
		entries = append(entries, entry{route, below})
	}
	for _, e := range entries {
		for e.below != "" && layouts[e.below] == nil {
			e.below = strings.TrimSuffix(e.below, path.Ext(e.below))
		}
		if above := layouts[e.below]; above != nil && above != e.route {
			above.adopt(e.route)
		} else {
			top.adopt(e.route)
		}
	}
	return top.props["children"]
}

func reactIsModule(file string) bool {
	return script.Is(file) || path.Ext(file) == ".mdx" || path.Ext(file) == ".md"
}

func reactFileRoute(file string) *jsValue {
	return &jsValue{at: codeAt{file: file}, props: map[string]*jsValue{"file": jsString(file)}}
}

// adopt adds a route to the children of the route v.
func (v *jsValue) adopt(route *jsValue) {
	children := cmp.Or(v.props["children"], &jsValue{isList: true})
	v.props["children"] = children
	children.list = append(children.list, route)
}

// reactIgnored reads the globs of ignoredRouteFiles as git's rules, which lack
// only braces. One that is computed ignores nothing, so no route is lost.
func (r *jsReader) reactIgnored(options *jsValue) *ignore.Rules {
	var rules strings.Builder
	for _, glob := range r.each(r.member(options, "ignoredRouteFiles")) {
		for queue, i := []string{glob.text}, 0; glob.isText && i < min(len(queue), 64); i++ {
			before, rest, _ := strings.Cut(queue[i], "{")
			choices, after, braced := strings.Cut(rest, "}")
			if !braced {
				rules.WriteString("/" + queue[i] + "\n")
				continue
			}
			for choice := range strings.SplitSeq(choices, ",") {
				queue = append(queue, before+choice+after)
			}
		}
	}
	return ignore.New([]string{rules.String()}, func(string) (io.ReadCloser, error) { return nil, fs.ErrNotExist })
}
