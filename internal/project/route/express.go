package route

import (
	"cmp"
	"path"
	"strings"

	"drawbridge/internal/project/script"
)

// jsPassive are packages whose middleware has no paths of its own.
const jsPassive = `express body-parser compression cookie-parser cookie-session connect-flash cors csurf errorhandler
	express-flash express-session express-rate-limit express-mongo-sanitize express-validator express-fileupload express-jwt
	express-winston express-ejs-layouts helmet hpp lusca method-override morgan multer passport pino-http response-time xss-clean
	hono-pino hono-rate-limiter @hono/zod-validator`

// A jsCall is a call of a router's method.
type jsCall struct {
	at     codeAt
	node   *script.Node
	this   *jsValue
	method string
	args   []*jsValue
}

// name is what argument i is called, or the function that made it.
func (c jsCall) name(i int) string {
	n := c.node.Kid(i + 1)
	if n.Is(script.Call) {
		n = n.Kid(0)
	}
	if n.Is(script.Func) {
		return n.Text
	}
	return n.Name()
}

func (r *jsReader) routerCall(c jsCall) *jsValue {
	on := c.this.router
	if on.framework == "hono" {
		if v, ok := r.honoCall(c); ok {
			return v
		}
	}
	switch {
	case c.method == "use":
		r.use(c)
	case c.method == "route":
		return &jsValue{router: on, paths: r.patterns(c.at, jsAt(c.args, 0))}
	case c.method == "":
		r.unknown(c.at, "computes a method")
	case codeMethod(c.method) || c.method == "all":
		paths := c.this.paths
		if on.framework == "hono" && len(c.args) > 1 && r.force(c.args[0]).isText || paths == nil {
			if len(c.args) < 2 && on.framework == "express" {
				return nil // app.get(name) reads a setting
			}
			paths = r.patterns(c.at, jsAt(c.args, 0))
		}
		r.handle(c, paths, c.method)
		if on.framework == "hono" {
			return &jsValue{router: on, paths: paths}
		}
	case c.method == "listen":
		return nil
	}
	return c.this
}

func (r *jsReader) handle(c jsCall, paths []string, method string) {
	var methods []string
	method = strings.ToUpper(method)
	if method != "ALL" {
		methods = []string{method}
	}
	for _, p := range paths {
		c.this.router.add(c.at, p, c.name(len(c.args)-1), methods...)
	}
}

// patterns returns the patterns for a path or a list of them. It is never nil.
func (r *jsReader) patterns(at codeAt, v *jsValue) []string {
	patterns := []string{}
	for _, p := range r.each(v) {
		written := []string{p.text}
		// Express 5 puts what is optional in braces.
		for i := 0; i < len(written) && len(written) < 64; i++ {
			start := strings.LastIndexByte(written[i], '{')
			inside, after, closed := strings.Cut(written[i][start+1:], "}")
			if start >= 0 && closed && strings.IndexAny(inside, "/:*.") == 0 &&
				!strings.HasPrefix(inside, ".+") && !strings.HasPrefix(inside, ".*") {
				written = append(written, written[i][:start]+after)
				written[i] = written[i][:start] + inside + after
				i--
			}
		}
		for _, w := range written {
			if pattern, ok := codePattern(w); ok && p.isText {
				patterns = append(patterns, pattern)
			} else {
				r.unknown(at, "has a computed path")
			}
		}
	}
	return patterns
}

func (r *jsReader) use(c jsCall) {
	prefixes, from := []string{""}, 0
	if first := r.force(jsAt(r.each(jsAt(c.args, 0)), 0)); len(c.args) > 1 &&
		first.node == nil && first.router == nil && first.from == "" {
		prefixes, from = r.patterns(c.at, c.args[0]), 1
	}
	for i := from; i < len(c.args); i++ {
		for _, v := range r.each(c.args[i]) {
			child := v.router
			if v.from == "express" && v.name == "static" || v.from == "serve-static" {
				child = r.serveScript(c.at, jsAt(v.list, 0))
				if r.member(jsAt(v.list, 1), "extensions") != nil {
					r.unknown(c.at, "serves files without their extensions")
				}
			}
			if child != nil {
				for _, prefix := range prefixes {
					c.this.router.mount(prefix, child)
				}
				continue
			}
			if r.middleware(c.at, c.name(i)); !jsPasses(v) {
				r.unknown(c.at, "uses "+cmp.Or(c.name(i), "a function")+", which may answer requests itself")
			}
		}
	}
}

func (r *jsReader) serveScript(at codeAt, folder *jsValue) *router {
	dir := r.force(folder)
	if !dir.isText {
		return r.serve(at, "")
	}
	if rest, rooted := strings.CutPrefix(dir.text, "/"); rooted {
		return r.serve(at, path.Clean(rest))
	}
	return r.serve(at, path.Join(r.app.Dir, dir.text))
}

// jsPasses reports whether middleware only passes requests on or refuses them.
func jsPasses(v *jsValue) bool {
	if !v.node.Is(script.Func) {
		return codeAmong(v.from, jsPassive) ||
			strings.HasPrefix(v.from, "hono/") && !strings.Contains(v.name, "serveStatic")
	}
	params := v.node.Kid(0)
	if len(params.Kids) == 4 {
		return true // it handles errors
	}
	var next, refuses, readsPath, answers bool
	for n := range v.node.Kid(1).All() {
		switch {
		case n.Is(script.Ident):
			next = next || len(params.Kids) > 1 && n.Text == params.Kid(len(params.Kids)-1).Name() &&
				!strings.Contains(n.Text, "res")
		case n.Is(script.Literal):
			refuses = refuses || n.Text == "404"
		case n.Is(script.Member):
			readsPath = readsPath || codeAmong(n.Text, "url path pathname originalUrl")
			answers = answers || codeAmong(n.Text, "send sendFile sendStatus render redirect end json html text body")
		case n.Is(script.Assign) && n.Kid(0).Text == "url":
			return false
		case n.Is(script.Call) && len(n.Kids) > 2 && n.Kid(1).Name() != "" && n.Kid(1).Name() == params.Kid(0).Name():
			return false // another handler gets the request
		}
	}
	return (next || refuses) && (!readsPath || !answers || refuses && !next)
}
