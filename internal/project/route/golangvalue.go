package route

import (
	"go/ast"
	"go/token"
	"maps"
	"path"
	"strconv"
	"strings"
)

// A goValue is what an expression could be. The zero value is unknown.
type goValue struct {
	text       string
	isText     bool
	router     *router
	strip      string // what http.StripPrefix takes off before the router sees a path
	typ        *goDecl
	name       string // of the type, or of something in an outside package
	from       string // an import path
	fields     map[string]goValue
	list       []goValue
	signature  *ast.FuncType
	body       *ast.BlockStmt
	scope      *goScope
	fileServer bool
}

type goScope struct {
	file   *goFile
	names  map[string]goValue
	result *goValue
}

func (s *goScope) at(n ast.Node) codeAt { return codeAt{s.file.name, s.file.lines.Line(n.Pos())} }

func (r *goReader) function(d *goDecl) goValue {
	s := &goScope{file: d.file, names: map[string]goValue{}}
	if recv := d.fn.Recv; recv != nil && len(recv.List) > 0 && len(recv.List[0].Names) > 0 {
		s.names[recv.List[0].Names[0].Name] = r.typed(s, recv.List[0].Type)
	}
	return goValue{signature: d.fn.Type, body: d.fn.Body, scope: s}
}

// typed returns what is known of a value from its type alone.
func (r *goReader) typed(s *goScope, typ ast.Expr) goValue {
	v := r.eval(s, typ)
	if framework := goFramework(v.from); framework != "" &&
		codeAmong(v.name, "ServeMux Mux Router Engine RouterGroup IRouter IRoutes Echo Group") {
		return goValue{router: r.newRouter(framework, s.at(typ), !codeAmong(v.name, "Engine Echo"))}
	}
	if v.typ == nil {
		return goValue{}
	}
	return v
}

func (r *goReader) global(dir, name string) goValue {
	d := r.declared(dir)[name]
	switch {
	case d == nil:
		return goValue{}
	case d.fn != nil:
		return r.function(d)
	case d.isType:
		return goValue{typ: d, name: name}
	}
	slot := goSlot{decl: d}
	if _, ok := r.stored[slot]; !ok {
		s := &goScope{file: d.file, names: map[string]goValue{}}
		r.stored[slot] = (goValue{})
		if d.value != nil {
			r.stored[slot] = r.eval(s, d.value)
		} else {
			r.stored[slot] = r.typed(s, d.typ)
		}
	}
	return r.stored[slot]
}

func (r *goReader) member(v goValue, name string) goValue {
	if v.router != nil && name == "RouterGroup" {
		return v
	}
	if rest, ok := strings.CutPrefix(v.from+"/", r.module+"/"); ok && v.from != "" {
		return r.global(path.Join(r.app.Dir, rest), name)
	}
	switch field, ok := v.fields[name]; {
	case v.from == "net/http" && name == "DefaultServeMux":
		return goValue{router: r.defaultMux}
	case v.from == "net/http" && strings.HasPrefix(name, "Method"):
		return goValue{text: strings.ToUpper(name[len("Method"):]), isText: true}
	case v.from != "":
		return goValue{from: v.from, name: name}
	case ok && (field.isText || field.router != nil || field.typ != nil || field.list != nil):
		return field
	case v.typ == nil || !r.enter():
		return goValue{}
	}
	defer r.leave()
	if d := r.declared(path.Dir(v.typ.file.name))[v.name+"."+name]; d != nil {
		return r.function(d)
	}
	slot := goSlot{v.typ, name}
	if field, ok := r.stored[slot]; ok {
		return field
	}
	r.stored[slot] = goValue{} // a type may embed itself
	if st, ok := v.typ.typ.(*ast.StructType); ok {
		for _, f := range st.Fields.List {
			named := f.Names == nil && goTypeName(f.Type) == name
			for _, n := range f.Names {
				named = named || n.Name == name
			}
			if named {
				r.stored[slot] = r.typed(&goScope{file: v.typ.file}, f.Type)
			}
		}
	}
	return r.stored[slot]
}

// embedded returns the router that v is or embeds.
func (r *goReader) embedded(v goValue) *router {
	if v.typ != nil {
		if st, ok := v.typ.typ.(*ast.StructType); ok {
			for _, f := range st.Fields.List {
				if f.Names == nil && v.router == nil {
					v.router = r.member(v, goTypeName(f.Type)).router
				}
			}
		}
	}
	return v.router
}

// store keeps a router or a typed value. Routes that were added before it was known go with it.
func (r *goReader) store(slot goSlot, v goValue) {
	if old := r.stored[slot].router; old != nil && v.router != nil && !old.mounted && old.part {
		v.router.mount("", old)
	}
	if v.router != nil || v.typ != nil {
		r.stored[slot] = v
	} else if r.stored[slot].isText {
		r.stored[slot] = goValue{}
	}
}

func (r *goReader) eval(s *goScope, e ast.Expr) goValue {
	if e == nil || !r.enter() {
		return goValue{}
	}
	defer r.leave()
	switch e := e.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return goValue{text: text, isText: err == nil}
	case *ast.Ident:
		if v, ok := s.names[e.Name]; ok {
			return v
		}
		if from, ok := s.file.imports[e.Name]; ok {
			return goValue{from: from}
		}
		return r.global(path.Dir(s.file.name), e.Name)
	case *ast.SelectorExpr:
		return r.member(r.eval(s, e.X), e.Sel.Name)
	case *ast.ParenExpr:
		return r.eval(s, e.X)
	case *ast.StarExpr:
		return r.eval(s, e.X)
	case *ast.UnaryExpr:
		return r.eval(s, e.X)
	case *ast.BinaryExpr:
		if x, y := r.eval(s, e.X), r.eval(s, e.Y); e.Op == token.ADD &&
			x.isText && y.isText && len(x.text) < maxCodeText {
			return goValue{text: x.text + y.text, isText: true}
		}
	case *ast.FuncLit:
		f := goValue{signature: e.Type, body: e.Body, scope: s}
		if s.file.hot {
			r.closures = append(r.closures, f)
		}
		return f
	case *ast.CompositeLit:
		return r.composite(s, e)
	case *ast.CallExpr:
		return r.call(s, e, false)
	}
	return goValue{}
}

func (r *goReader) composite(s *goScope, e *ast.CompositeLit) goValue {
	v := r.typed(s, e.Type)
	v.fields = map[string]goValue{}
	for _, item := range e.Elts {
		pair, keyed := item.(*ast.KeyValueExpr)
		if !keyed {
			v.list = append(v.list, r.eval(s, item))
			continue
		}
		name, field := goTypeName(pair.Key), r.eval(s, pair.Value)
		if name == "Handler" && goTypeName(e.Type) == "Server" && v.typ == nil {
			r.listens(s.at(pair), field)
		}
		v.fields[name] = field
		if v.typ != nil {
			r.store(goSlot{v.typ, name}, field)
		}
	}
	if _, isList := e.Type.(*ast.ArrayType); e.Type != nil && !isList {
		v.list = nil
	}
	return v
}

func (r *goReader) assign(s *goScope, target ast.Expr, v goValue, declares bool) {
	switch t := target.(type) {
	case *ast.Ident:
		old, local := s.names[t.Name]
		if d := r.declared(path.Dir(s.file.name))[t.Name]; d != nil && !local && !declares {
			r.store(goSlot{decl: d}, v)
		} else if !declares && (v.isText && old.text != v.text || old.list != nil) {
			s.names[t.Name] = goValue{} // it depends on the branch
		} else {
			s.names[t.Name] = v
		}
	case *ast.SelectorExpr:
		if of := r.eval(s, t.X); of.typ != nil {
			delete(of.fields, t.Sel.Name)
			r.store(goSlot{of.typ, t.Sel.Name}, v)
		}
	}
}

// run follows statements, through every branch.
func (r *goReader) run(s *goScope, body ast.Node) {
	ast.Inspect(body, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.ExprStmt:
			if call, ok := n.X.(*ast.CallExpr); ok {
				r.call(s, call, true)
			}
		case *ast.AssignStmt:
			for i, target := range n.Lhs {
				var v goValue
				if i < len(n.Rhs) {
					v = r.eval(s, n.Rhs[i])
				}
				v.isText = v.isText && n.Tok != token.ADD_ASSIGN
				r.assign(s, target, v, n.Tok == token.DEFINE)
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				if i < len(n.Values) {
					s.names[name.Name] = r.eval(s, n.Values[i])
				} else {
					s.names[name.Name] = r.typed(s, n.Type)
				}
			}
		case *ast.RangeStmt:
			items := r.eval(s, n.X).list
			if items == nil {
				items = []goValue{{}}
			}
			for _, item := range items {
				r.assign(s, n.Key, goValue{}, true)
				r.assign(s, n.Value, item, true)
				r.run(s, n.Body)
			}
		case *ast.ReturnStmt:
			for i, result := range n.Results {
				if v := r.eval(s, result); i == 0 && s.result.router == nil {
					v.isText = v.isText && len(body.(*ast.BlockStmt).List) == 1
					*s.result = v
				}
			}
		case ast.Expr:
			r.eval(s, n)
		default:
			return r.steps <= maxCodeSteps
		}
		return false
	})
}

// apply follows a function, if its body was kept.
func (r *goReader) apply(f goValue, args []goValue) (result goValue) {
	s := &goScope{file: f.scope.file, names: map[string]goValue{}, result: &result}
	maps.Copy(s.names, f.scope.names)
	if f.body != nil && !r.running[f.body] && r.enter() {
		i := 0
		for _, field := range f.signature.Params.List {
			for _, name := range field.Names {
				v := goAt(args, i)
				if _, variadic := field.Type.(*ast.Ellipsis); variadic {
					v = goValue{}
				} else if v.router == nil && v.typ == nil && !v.isText && v.body == nil && v.list == nil {
					v = r.typed(f.scope, field.Type)
				}
				s.names[name.Name] = v
				i++
			}
		}
		r.called[f.body], r.running[f.body] = true, true
		r.run(s, f.body)
		delete(r.running, f.body)
		r.leave()
	}
	if results := f.signature.Results; result.router == nil &&
		result.typ == nil && !result.isText && results.NumFields() > 0 {
		if names := results.List[0].Names; names != nil && s.names[names[0].Name].router != nil {
			return s.names[names[0].Name]
		}
		if v := r.typed(f.scope, results.List[0].Type); v.router != nil || v.typ != nil {
			return v
		}
	}
	return result
}

func goAt(values []goValue, i int) goValue {
	if i < 0 || i >= len(values) {
		return goValue{}
	}
	return values[i]
}
