package route

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/internal/project/script"
)

func (r *jsReader) call(s *jsScope, n *script.Node) *jsValue {
	callee, at := n.Kid(0), codeAt{s.file, n.Line}
	if name := callee.Name(); (name == "require" || name == "import") && n.Kid(1).Is(script.String) {
		return r.load(s.file, n.Kid(1).Text)
	}
	var this, f *jsValue
	method := callee.Text
	if callee.Is(script.Member) || callee.Is(script.Index) {
		this = r.eval(s, callee.Kid(0))
		if callee.Is(script.Index) {
			method = r.force(r.eval(s, callee.Kid(1))).text
		}
		f = r.member(this, method)
	} else {
		f = r.eval(s, callee)
	}
	args := r.values(s, n.Kids[1:])
	first := cmp.Or(jsAt(args, 0), &jsValue{})
	routeLike := callee.Is(script.Member) && (codeMethod(method) || codeAmong(method, "use all route")) &&
		strings.HasPrefix(first.text, "/") && len(args) > 1
	if this != nil && (routeLike || codeAmong(method, "use route openapi")) {
		this = r.force(this)
	}
	switch {
	case this != nil && this.router != nil:
		if r.placed == nil {
			r.placed = map[codeAt]bool{}
		}
		r.placed[at] = true
		return r.routerCall(jsCall{at, n, this, method, args})
	case routeLike && (this == nil || this.from == "") && jsHandles(callee, args[len(args)-1]):
		r.strays = append(r.strays, at)
	case callee.Is(script.Member) && codeAmong(method, "forEach map flatMap") && first.node.Is(script.Func):
		mapped := &jsValue{isList: true}
		for _, item := range r.items(this) {
			mapped.list = append(mapped.list, r.apply(first, nil, item))
		}
		return mapped
	case this != nil && this.isList && codeAmong(method, "push unshift") && len(this.list) < maxCodeText:
		this.list = append(this.list, args...)
		return nil
	case this != nil && this.isList && method == "filter":
		return this
	case this != nil && method == "then":
		return &jsValue{at: this.at}
	case callee.Name() == "Object.freeze":
		return first
	case callee.Name() == "process.cwd":
		return jsString("/" + r.app.Dir)
	}
	given := slices.ContainsFunc(args, r.holdsRouter)
	if f != nil && f.later != nil && !given {
		return &jsValue{at: f.at, later: func() *jsValue { return r.invoke(at, n, r.force(f), r.force(this), args) }}
	}
	f = r.force(f)
	if given && f.node == nil &&
		!codeAmong(method, "createServer createSecureServer serve listen log handle Server showRoutes") &&
		!codeAmong(f.from, "http https http2 @hono/node-server serverless-http supertest") {
		r.unknown(at, "hands a router to code that could not be followed")
	}
	return r.invoke(at, n, f, this, args)
}

func (r *jsReader) holdsRouter(v *jsValue) bool {
	if v == nil || v.router != nil {
		return v != nil
	}
	for _, p := range v.props {
		if p != nil && p.router != nil {
			return true
		}
	}
	return false
}

// jsHandles tells a route from an HTTP client's call, which looks much the same.
func jsHandles(callee *script.Node, last *jsValue) bool {
	name := strings.ToLower(callee.Kid(0).Name())
	return last != nil && last.node.Is(script.Func) || strings.HasSuffix(name, "app") ||
		strings.HasSuffix(name, "router")
}

func (r *jsReader) invoke(at codeAt, n *script.Node, f, this *jsValue, args []*jsValue) *jsValue {
	switch {
	case f.node.Is(script.Func):
		return r.apply(f, this, args...)
	case f.node.Is(script.Class):
		self := jsObject()
		s := &jsScope{file: f.scope.file, parent: f.scope, names: map[string]*jsValue{"this": self}}
		for _, m := range f.node.Kid(1).Kids {
			self.props[m.Text] = r.eval(s, m.Kid(0))
		}
		r.apply(r.force(self.props["constructor"]), self, args...)
		return self
	case f.from == "express" && (f.name == "" || f.name == "Router"):
		return &jsValue{router: r.newRouter("express", at, f.name != "")}
	case f.from == "express-promise-router":
		return &jsValue{router: r.newRouter("express", at, true)}
	case strings.Contains(f.from, "hono") && codeAmong(f.name, "Hono OpenAPIHono"):
		return &jsValue{router: r.newRouter("hono", at, false)}
	case f.from == "@hono/zod-openapi" && f.name == "createRoute", f.from == "hono/factory" &&
		f.name == "createMiddleware":
		return jsAt(args, 0)
	case f.from == "path" && codeAmong(f.name, "join resolve"):
		return r.join(args, "/")
	case f.from == "react" && codeAmong(f.name, "lazy useMemo"):
		first := r.force(jsAt(args, 0))
		return r.member(r.apply(first, nil), "default")
	case codeAmong(f.from, jsReact):
		return r.reactCall(at, n, f.name, args)
	case f.from != "":
		return &jsValue{at: at, from: f.from, name: f.name, list: args}
	}
	return nil
}

// apply follows a function's body. Recursion is followed a few levels, for nested routes.
func (r *jsReader) apply(f, this *jsValue, args ...*jsValue) *jsValue {
	if !f.node.Is(script.Func) {
		return nil
	}
	if depth := r.called[f.node]; depth > 4 || depth > 0 && cmp.Or(args...) == nil {
		return nil
	}
	r.called[f.node]++
	defer func() { r.called[f.node]-- }()
	r.ran[f.node] = true
	s := &jsScope{file: f.scope.file, parent: f.scope, names: map[string]*jsValue{}}
	if this != nil {
		s.names["this"] = this
	}
	for i, param := range f.node.Kid(0).Kids {
		r.bind(s, param, jsAt(args, i))
	}
	r.eval(s, f.node.Kid(1))
	return jsEither(s.returns)
}
