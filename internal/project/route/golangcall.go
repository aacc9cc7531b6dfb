package route

import (
	"go/ast"
	"path"
	"slices"
	"strings"
)

func goFramework(importPath string) string {
	switch importPath {
	case "net/http":
		return importPath
	case "github.com/go-chi/chi", "github.com/gin-gonic/gin", "github.com/labstack/echo":
		return path.Base(importPath)
	}
	return ""
}

// A goCall is a call with its arguments followed.
type goCall struct {
	at   codeAt
	name string
	args []goValue
	expr *ast.CallExpr
}

// argName is what argument i is called, or the function that made it.
func (c goCall) argName(i int) string {
	if i < 0 || i >= len(c.args) {
		return ""
	}
	e := c.expr.Args[i]
	if call, ok := e.(*ast.CallExpr); ok {
		e = call.Fun
		if goTypeName(e) == "HandlerFunc" && len(call.Args) == 1 {
			e = call.Args[0]
		}
	}
	if goTypeName(e) == "" {
		return ""
	}
	return goName(e)
}

// goName spells a name such as api.Users(…).List. go/types can too, but linking
// it costs every server half a megabyte of memory.
func goName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.BasicLit:
		return e.Value
	case *ast.SelectorExpr:
		return goName(e.X) + "." + e.Sel.Name
	case *ast.StarExpr:
		return "*" + goName(e.X)
	case *ast.UnaryExpr:
		return e.Op.String() + goName(e.X)
	case *ast.ParenExpr:
		return "(" + goName(e.X) + ")"
	case *ast.IndexExpr:
		return goName(e.X) + "[" + goName(e.Index) + "]"
	case *ast.CompositeLit:
		return goName(e.Type) + "{…}"
	case *ast.CallExpr:
		args := make([]string, len(e.Args))
		for i, arg := range e.Args {
			args[i] = goName(arg)
		}
		return goName(e.Fun) + "(" + strings.Join(args, ", ") + ")"
	}
	return "…"
}

func (r *goReader) call(s *goScope, e *ast.CallExpr, discarded bool) goValue {
	c := goCall{at: codeAt{s.file.name, s.file.lines.Line(e.Lparen)}, name: goTypeName(e.Fun), expr: e}
	var this, f goValue
	selector, isMethod := e.Fun.(*ast.SelectorExpr)
	if isMethod {
		this = r.eval(s, selector.X)
		f = r.member(this, c.name)
	} else {
		f = r.eval(s, e.Fun)
	}
	var given goValue
	for _, arg := range e.Args {
		v := r.eval(s, arg)
		c.args = append(c.args, v)
		if v.router != nil {
			given = v
		}
	}
	first := goAt(c.args, 0)
	switch framework := goFramework(f.from); {
	case f.signature != nil:
		if f.body == nil && given.router != nil && discarded {
			r.unknown(c.at, "hands a router to code that could not be followed")
		}
		if v := r.apply(f, c.args); v.router != nil || v.typ != nil || given.router == nil {
			return v
		}
		return given
	case r.embedded(this) != nil:
		return r.routerCall(r.embedded(this), c)
	case framework != "" && this.name == "" && codeAmong(c.name, "NewServeMux NewRouter NewMux New Default"):
		return goValue{router: r.newRouter(framework, c.at, false)}
	case framework == "net/http" && codeAmong(c.name, "Handle HandleFunc"):
		return r.routerCall(r.defaultMux, c)
	case framework == "net/http" && codeAmong(c.name, "ListenAndServe ListenAndServeTLS Serve") && len(c.args) > 1:
		if c.argName(len(c.args)-1) != "nil" {
			r.listens(c.at, c.args[len(c.args)-1])
		} else if slices.ContainsFunc(s.file.syntax.Imports, func(i *ast.ImportSpec) bool { return i.Name != nil && i.Name.Name == "_" }) {
			r.unknown(c.at, "serves the default mux, to which an imported package may add")
		}
		return goValue{}
	case framework == "net/http" && c.name == "StripPrefix":
		v := goAt(c.args, 1)
		v.strip = first.text + v.strip
		if !first.isText {
			r.unknown(c.at, "strips a computed prefix")
			return goValue{}
		}
		return v
	case framework == "net/http" && codeAmong(c.name, "Dir FileServer"):
		return goValue{text: first.text, fileServer: c.name == "Dir" && first.isText || first.fileServer}
	case !isMethod && c.name == "new", f.typ != nil && first.isText, !isMethod && c.name == "string":
		return first
	case given.router != nil && isMethod && this.from == "" && r.dispatch(c):
		return goValue{}
	case given.router != nil && framework == "" && !codeAmong(f.from, "log fmt log/slog") &&
		(discarded || strings.Contains(c.name, "Register") || strings.Contains(f.from, "huma")):
		r.unknown(c.at, "hands a router to code that could not be followed")
	case isMethod && len(c.args) > 1 && strings.HasPrefix(first.text, "/") &&
		(codeAmong(c.name, "Handle HandleFunc Mount") || discarded && codeMethod(c.name)):
		r.unknown(c.at, "adds a route to a router that could not be followed")
	}
	return given // middleware that wraps a router still serves its routes
}

// listens notes the handler that a server is given. A router that is served is at the top, wherever else it is mounted.
func (r *goReader) listens(at codeAt, handler goValue) {
	if served := r.embedded(handler); served == nil {
		r.unknown(at, "serves a handler that could not be followed")
	} else if !served.part {
		r.newRouter(served.framework, at, false).mount(handler.strip, served)
	}
}

// dispatch follows a call through an interface, to every method of that name.
func (r *goReader) dispatch(c goCall) (found bool) {
	for _, d := range r.hot {
		if d.fn.Recv != nil && d.fn.Name.Name == c.name && d.fn.Type.Params.NumFields() == len(c.args) {
			r.apply(r.function(d), c.args)
			found = true
		}
	}
	return found
}

func (r *goReader) pattern(c goCall, v goValue) (string, bool) {
	pattern, ok := codePattern(v.text)
	if !ok || !v.isText {
		r.unknown(c.at, "has a computed path")
	}
	return pattern, ok && v.isText
}

func (r *goReader) routerCall(on *router, c goCall) goValue {
	first, last := goAt(c.args, 0), goAt(c.args, len(c.args)-1)
	switch {
	case codeAmong(on.framework, "net/http chi") && codeAmong(c.name, "Handle HandleFunc"):
		r.handle(on, c)
	case codeMethod(c.name):
		r.route(on, c, 0, strings.ToUpper(c.name))
	case c.name == "Any":
		r.route(on, c, 0)
	case codeAmong(c.name, "Handle Method MethodFunc Add Match"):
		var methods []string
		for _, m := range append([]goValue{first}, first.list...) {
			if m.isText {
				methods = append(methods, strings.ToUpper(m.text))
			}
		}
		r.route(on, c, 1, methods...)
	case c.name == "Group" && on.framework == "chi":
		r.callback(c, on)
	case c.name == "Group" || c.name == "Route":
		below := r.newRouter(on.framework, c.at, true)
		if prefix, ok := r.pattern(c, first); ok {
			on.mount(prefix, below)
		}
		if c.name == "Route" {
			r.callback(c, below)
		}
		return goValue{router: below}
	case c.name == "Mount":
		if prefix, ok := r.pattern(c, first); ok && !r.delegate(on, c, prefix, last) {
			r.unknown(c.at, "mounts a handler that could not be followed")
		}
	case codeAmong(c.name, "Use Pre With"):
		for i, v := range c.args {
			name := c.argName(i)
			if r.middleware(c.at, name); goAnswers(name) || v.body != nil && goReadsPath(v.body) {
				r.unknown(c.at, "uses middleware that may answer requests itself")
			}
		}
	case c.name == "Static" && goAt(c.args, 1).isText:
		if prefix, ok := r.pattern(c, first); ok {
			on.mount(prefix, r.serve(c.at, path.Join(r.app.Dir, c.args[1].text)))
		}
	case codeAmong(c.name, "File FileFS StaticFile StaticFileFS"):
		r.route(on, c, 0, "GET")
	case codeAmong(c.name, "Static StaticFS Host"):
		r.unknown(c.at, "serves paths that could not be listed")
	case codeAmong(c.name, "NoRoute NotFound RouteNotFound"):
		if last.body == nil || !goRefuses(last.body) {
			r.unknown(c.at, "has a fallback that may answer any path")
		}
	case codeAmong(c.name, "Run Start ServeHTTP Shutdown Routes"):
		return goValue{}
	}
	return goValue{router: on}
}

func (r *goReader) callback(c goCall, on *router) {
	if f := goAt(c.args, len(c.args)-1); f.body != nil {
		r.apply(f, []goValue{{router: on}})
	} else {
		r.unknown(c.at, "hands a router to code that could not be followed")
	}
}

func (r *goReader) route(on *router, c goCall, pathAt int, methods ...string) {
	handler := len(c.args) - 1
	if on.framework == "echo" { // its middleware comes last
		handler = pathAt + 1
	}
	if pattern, ok := r.pattern(c, goAt(c.args, pathAt)); ok {
		on.add(c.at, pattern, c.argName(handler), methods...)
	}
}

// handle reads "[METHOD ][HOST]/PATH". For net/http, a path that ends in a slash takes all below it.
func (r *goReader) handle(on *router, c goCall) {
	written, handler := goAt(c.args, 0), goAt(c.args, 1)
	var methods []string
	if fields := strings.Fields(written.text); len(fields) == 2 {
		methods, written.text = fields[:1], fields[1]
	}
	written.text = written.text[max(strings.IndexByte(written.text, '/'), 0):]
	if on.framework == "net/http" && strings.HasSuffix(written.text, "/") {
		written.text += "{path...}"
	}
	written.text = strings.TrimSuffix(written.text, "{$}")
	if pattern, ok := r.pattern(c, written); ok &&
		(!strings.Contains(pattern, "*") || !r.delegate(on, c, handler.strip, handler)) {
		on.add(c.at, pattern, c.argName(1), methods...)
	}
}

// delegate mounts a handler if it is a router or a folder.
func (r *goReader) delegate(on *router, c goCall, prefix string, handler goValue) bool {
	child := r.embedded(handler)
	if handler.fileServer {
		child = r.serve(c.at, path.Join(r.app.Dir, handler.text))
	}
	if child == nil {
		return false
	}
	if c.name == "Mount" && child.framework != "chi" { // only chi's own routers see the path without the prefix
		prefix = handler.strip
	}
	on.mount(prefix, child)
	return true
}

func goAnswers(middleware string) bool {
	return slices.ContainsFunc([]string{"static", "serve", "proxy", "rewrite", "urlformat", "swagger", "prometheus", "heartbeat"}, func(word string) bool {
		return strings.Contains(strings.ToLower(middleware), word)
	})
}

func goReadsPath(body *ast.BlockStmt) bool {
	return goNames(body, "Path RequestURI") && goNames(body, "Write Redirect ServeFile File JSON String HTML")
}

func goRefuses(body *ast.BlockStmt) bool {
	return goNames(body, "404 StatusNotFound NotFound ErrNotFound") &&
		!goNames(body, "200 StatusOK File ServeFile ServeHTTP Redirect")
}

func goNames(body *ast.BlockStmt, words string) bool {
	for n := range ast.Preorder(body) {
		if id, ok := n.(*ast.Ident); ok && codeAmong(id.Name, words) {
			return true
		}
		if number, ok := n.(*ast.BasicLit); ok && codeAmong(number.Value, words) {
			return true
		}
	}
	return false
}
