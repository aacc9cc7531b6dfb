package route

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"drawbridge/internal/project/script"
	"drawbridge/internal/project/source"
)

const (
	jsServers = "express hono @hono/zod-openapi"
	jsReact   = "react-router react-router-dom @react-router/dev @remix-run/react @remix-run/dev"
)

// jsDeclares is whether a script could declare routes. Others are parsed only when a route needs them.
var jsDeclares = source.Fact[bool]{Learn: func(_ string, text []byte) (bool, error) {
	has := func(s string) bool { return bytes.Contains(text, []byte(s)) }
	if has("Route") && slices.ContainsFunc([]string{"<Route", "Router(", "useRoutes(", "<BrowserRouter"}, has) {
		return true, nil
	}
	if has("express(") || has("Hono(") || has("Hono<") || has(".use(") || has(".route(") || has(".openapi(") {
		return true, nil
	}
	return slices.ContainsFunc([]string{".get(", ".post(", ".put(", ".patch(", ".delete(", ".all("}, func(call string) bool {
		for rest, found := text, true; found; {
			_, rest, found = bytes.Cut(rest, []byte(call))
			if found {
				if arg := bytes.TrimLeft(rest, " \t\r\n["); len(arg) > 1 && arg[1] == '/' {
					return true
				}
			}
		}
		return false
	}), nil
}}

var jsSyntax = source.Fact[*script.File]{Learn: script.Parse}

// scriptApps finds the apps of React Router, Express and Hono.
func scriptApps(t *source.Tree) (apps []App) {
	packages := sitePackages.Of(t)
	for i := range packages {
		p := &packages[i]
		react, server := p.Uses(strings.Fields(jsReact)...), p.Uses(strings.Fields(jsServers)...)
		if !react && !server {
			continue
		}
		var files []*source.File
		for _, f := range t.Under(p.Dir) {
			if script.Is(f.Name) && !jsIsTest(strings.TrimPrefix(f.Name, p.Dir+"/")) && packages.Owner(f.Name) == p {
				files = append(files, f)
			}
		}
		r := &jsReader{
			routing: routing{tree: t, app: App{Dir: p.Dir}},
			modules: map[string]*jsValue{}, called: map[*script.Node]int{}, ran: map[*script.Node]bool{}, tables: map[*script.Node]*router{}, hot: map[string]bool{},
		}
		r.read(files)
		fallback := "react-router"
		if p.Uses("express") {
			fallback = "express"
		} else if server {
			fallback = "hono"
		}
		r.reactFramework(p)
		var expected []string
		if p.Uses("@react-router/dev", "@remix-run/dev") {
			expected = []string{"react-router"}
		}
		apps = append(apps, r.reactBase(r.apps(fallback, expected...))...)
	}
	return apps
}

func jsIsTest(name string) bool {
	dir, base := path.Split(name)
	top, _, _ := strings.Cut(dir, "/")
	return codeAmong(top, "test tests e2e cypress .storybook public") ||
		strings.Contains(dir, "__tests__/") || strings.Contains(dir, "__mocks__/") ||
		strings.Contains(dir, "src/testing/") || strings.Contains(base, ".test.") || strings.Contains(base, ".spec.") ||
		strings.Contains(base, ".stories.") || strings.HasSuffix(base, ".min.js")
}

// read follows the scripts that could declare routes, and then their functions that nothing was seen to call.
func (r *jsReader) read(files []*source.File) {
	declares, errs := jsDeclares.All(files)
	var hot []*source.File
	for i, f := range files {
		if declares[i] || errs[i] != nil {
			hot, r.hot[f.Name] = append(hot, f), true
		}
	}
	jsSyntax.All(hot)
	for _, f := range hot {
		r.module(f)
	}
	for _, withParams := range []bool{false, true} {
		for i := 0; i < len(r.functions); i++ { //nolint:intrange // the list grows
			if f := r.functions[i]; !r.ran[f.node] && (withParams || f.node.Kid(0).Kid(0) == nil) {
				r.apply(f, nil)
			}
		}
	}
	for _, at := range r.strays {
		if !r.placed[at] {
			r.unknown(at, "adds a route to a router that could not be followed")
		}
	}
}

// module returns what a script exports.
func (r *jsReader) module(f *source.File) *jsValue {
	if m, ok := r.modules[f.Name]; ok {
		return m.props["exports"]
	}
	exports := jsObject()
	m := &jsValue{props: map[string]*jsValue{"exports": exports}}
	r.modules[f.Name] = m
	parsed, err := jsSyntax.Of(f)
	if err != nil {
		r.problem(codeAt{f.Name, script.ErrorLine(err)}, err.Error())
		m.props["exports"] = nil
		return nil
	}
	s := &jsScope{file: f.Name, names: map[string]*jsValue{"module": m, "exports": exports, "__dirname": jsString("/" + path.Dir(f.Name))}}
	for _, i := range parsed.Imports {
		if i.Local != "" {
			s.names[i.Local] = r.member(r.load(f.Name, i.From), i.Name)
		}
	}
	r.eval(s, parsed.Root)
	for _, e := range parsed.Exports {
		switch {
		case e.Name == "*":
			exports.list = append(exports.list, r.load(f.Name, e.From))
		case e.From != "":
			exports.props[e.Name] = r.member(r.load(f.Name, e.From), e.Original)
		default:
			exports.props[e.Name] = cmp.Or(s.names[e.Name], s.results[e.Value], s.names[e.Value.Name()])
			if e.Value.Is(script.Ident) {
				exports.props[e.Name] = s.names[e.Value.Text]
			}
		}
	}
	return m.props["exports"]
}

// load returns a module. One that cannot declare routes is read when it is needed.
func (r *jsReader) load(from, specifier string) *jsValue {
	f := r.resolve(from, specifier)
	switch {
	case f == nil:
		return &jsValue{from: strings.TrimPrefix(specifier, "node:")}
	case r.hot[f.Name]:
		return r.module(f)
	}
	return &jsValue{at: codeAt{file: f.Name}, later: func() *jsValue { return r.module(f) }}
}

func (r *jsReader) resolve(from, specifier string) *source.File {
	if strings.HasPrefix(specifier, ".") {
		return r.script(path.Join(path.Dir(from), specifier))
	}
	for dir := path.Dir(from); ; dir = path.Dir(dir) {
		for _, name := range []string{"tsconfig.json", "tsconfig.app.json", "jsconfig.json", "package.json"} {
			if f := r.alias(path.Join(dir, name), specifier, 5); f != nil {
				return f
			}
		}
		if dir == r.app.Dir || dir == "." {
			break
		}
	}
	if rest, ok := strings.CutPrefix(specifier, "@/"); ok { // the usual alias in a bundler's config
		return r.script(path.Join(r.app.Dir, "src", rest))
	}
	return nil
}

func (r *jsReader) script(name string) *source.File {
	for _, stem := range []string{name, strings.TrimSuffix(name, path.Ext(name)), name + "/index"} {
		if stem != name && stem != name+"/index" && !script.Is(name) {
			continue
		}
		for _, ext := range []string{"", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts"} {
			if f := r.tree.File(path.Clean(stem + ext)); f != nil && script.Is(f.Name) {
				return f
			}
		}
	}
	return nil
}

// jsAliases is the part of a tsconfig.json or package.json that maps module names to files.
type jsAliases struct {
	Extends         string
	Imports         map[string]string
	CompilerOptions struct {
		BaseURL string
		Paths   map[string][]string
	}
}

var jsConfig = source.Fact[jsAliases]{Learn: func(_ string, text []byte) (c jsAliases, err error) {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > 10_000 { // hujson has no limit on depth
		return c, nil
	}
	if text, err = hujson.Standardize(slices.Clone(text)); err == nil {
		err = json.Unmarshal(text, &c)
	}
	return c, err
}}

func (r *jsReader) alias(config, specifier string, hops int) *source.File {
	f := r.tree.File(config)
	if f == nil || hops == 0 {
		return nil
	}
	c, _ := jsConfig.Of(f) // an import that is not resolved is reported where it matters
	dir, paths := path.Join(path.Dir(config), c.CompilerOptions.BaseURL), map[string][]string{}
	maps.Copy(paths, c.CompilerOptions.Paths)
	for name, target := range c.Imports {
		paths[name] = []string{target}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(paths))) {
		prefix, wild := strings.CutSuffix(name, "*")
		if rest, ok := strings.CutPrefix(specifier, prefix); ok && (wild || rest == "") {
			for _, target := range paths[name] {
				if found := r.script(path.Join(dir, strings.Replace(target, "*", rest, 1))); found != nil {
					return found
				}
			}
		}
	}
	if found := r.script(path.Join(dir, specifier)); found != nil && c.CompilerOptions.BaseURL != "" {
		return found
	}
	if c.Extends == "" {
		return nil
	}
	return r.alias(path.Join(path.Dir(config), strings.TrimSuffix(c.Extends, ".json")+".json"), specifier, hops-1)
}
