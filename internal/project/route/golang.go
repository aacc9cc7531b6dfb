package route

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"drawbridge/internal/project/source"
)

// goDeclares is whether a file could declare routes or pass a router on.
var goDeclares = source.Fact[bool]{Learn: func(_ string, text []byte) (bool, error) { return goMentions(text), nil }}

func goMentions(text []byte) bool {
	return slices.ContainsFunc([]string{
		"chi.Router", "chi.New", "Mux", "gin.Engine", "gin.Router", "gin.IRoute", "gin.New", "gin.Default", "echo.Echo", "echo.Group", "echo.New",
		".Handle(", ".HandleFunc(", ".GET(", ".POST(", ".Group(", ".Mount(", `.Get("/`, `.Post("/`, ".ListenAndServe",
	}, func(s string) bool { return bytes.Contains(text, []byte(s)) })
}

// A goFile is a parsed file. If it cannot declare routes, it keeps only the shortest function bodies.
type goFile struct {
	name    string
	syntax  *ast.File
	lines   *token.File
	imports map[string]string
	hot     bool
}

var goSyntax = source.Fact[*goFile]{Learn: func(name string, text []byte) (*goFile, error) {
	set := token.NewFileSet()
	syntax, err := parser.ParseFile(set, name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	f := &goFile{name, syntax, set.File(syntax.Pos()), map[string]string{}, goMentions(text)}
	for _, i := range syntax.Imports {
		target, _ := strconv.Unquote(i.Path.Value)
		local := path.Base(target)
		if _, err := strconv.Atoi(strings.TrimPrefix(local, "v")); err == nil && strings.Contains(target, "chi/") ||
			strings.Contains(target, "/echo/v") && len(local) == 2 {
			target = path.Dir(target)
			local = path.Base(target)
		}
		if i.Name != nil {
			local = i.Name.Name
		}
		f.imports[local] = target
	}
	for _, d := range syntax.Decls {
		if fn, ok := d.(*ast.FuncDecl); ok && !f.hot && fn.Body != nil && len(fn.Body.List) > 1 {
			fn.Body = nil
		}
	}
	return f, nil
}}

// A goDecl is a function, a type, or a variable's or constant's value and type.
type goDecl struct {
	file       *goFile
	fn         *ast.FuncDecl
	value, typ ast.Expr
	isType     bool
}

// A goReader follows a module's functions far enough to see their routes.
type goReader struct {
	routing
	module   string
	files    map[string][]*source.File     // by folder
	packages map[string]map[string]*goDecl // by folder, then name or Type.Method
	hot      []*goDecl
	literals []*goDecl // variables, such as commands, that may hold a function
	closures []goValue
	called   map[*ast.BlockStmt]bool
	running  map[*ast.BlockStmt]bool
	// stored has the package variables, and the fields: all values of a type share theirs.
	stored     map[goSlot]goValue
	defaultMux *router
}

type goSlot struct {
	decl  *goDecl
	field string
}

// goApps finds the apps of net/http, chi, gin and echo.
func goApps(t *source.Tree) (apps []App) {
	var modules []*source.File
	owned := map[*source.File][]*source.File{}
	for _, f := range t.Files() {
		if strings.HasSuffix(f.Name, "go.mod") && path.Base(f.Name) == "go.mod" {
			modules = append(modules, f)
		}
		if !strings.HasSuffix(f.Name, ".go") || strings.HasSuffix(f.Name, "_test.go") ||
			slices.ContainsFunc(split(f.Name), func(s string) bool { return s == "testdata" || s == "vendor" || s[0] == '_' }) {
			continue
		}
		for dir := path.Dir(f.Name); ; dir = path.Dir(dir) {
			if mod := t.File(path.Join(dir, "go.mod")); mod != nil || dir == "." {
				owned[mod] = append(owned[mod], f)
				break
			}
		}
	}
	for _, mod := range modules {
		text, _ := mod.Text() // without its path, a module's own packages count as outside it
		r := &goReader{
			routing: routing{tree: t, app: App{Dir: path.Dir(mod.Name)}}, module: modfile.ModulePath(text),
			files: map[string][]*source.File{}, packages: map[string]map[string]*goDecl{}, called: map[*ast.BlockStmt]bool{}, running: map[*ast.BlockStmt]bool{},
		}
		r.read(owned[mod])
		apps = append(apps, r.apps("net/http")...)
	}
	return apps
}

// read follows every function once to learn which are called by others, and then starts again from the rest.
func (r *goReader) read(files []*source.File) {
	declares, _ := goDeclares.All(files)
	for _, f := range files {
		r.files[path.Dir(f.Name)] = append(r.files[path.Dir(f.Name)], f)
	}
	for i, f := range files {
		if declares[i] {
			r.declared(path.Dir(f.Name))
		}
	}
	before := r.app
	for pass := range 2 {
		r.app.Unknown = slices.Clone(before.Unknown)
		r.app.Middleware = nil
		r.routers = nil
		r.steps = 0
		r.stored, r.defaultMux = map[goSlot]goValue{}, r.newRouter("net/http", codeAt{}, false)
		r.closures = nil
		for _, d := range r.literals {
			r.eval(&goScope{file: d.file}, d.value)
		}
		for _, d := range r.hot {
			if was := r.called[d.fn.Body]; pass == 0 || !was {
				r.apply(r.function(d), nil)
				r.called[d.fn.Body] = was
			}
		}
		started := map[*ast.BlockStmt]bool{}
		for i := 0; i < len(r.closures); i++ { //nolint:intrange // the list grows
			if f := r.closures[i]; !r.called[f.body] && !started[f.body] {
				r.apply(f, nil)
				r.called[f.body], started[f.body] = false, true
			}
		}
	}
	for _, p := range r.app.Problems {
		r.unknown(codeAt{p.File, p.Line}, "could not be read")
	}
}

// declared returns the declarations of the package in dir.
func (r *goReader) declared(dir string) map[string]*goDecl {
	if decls, ok := r.packages[dir]; ok {
		return decls
	}
	decls := map[string]*goDecl{}
	r.packages[dir] = decls
	parsed, errs := goSyntax.All(r.files[dir])
	for i, f := range parsed {
		if list, ok := errors.AsType[scanner.ErrorList](errs[i]); ok {
			r.problem(codeAt{r.files[dir][i].Name, list[0].Pos.Line}, list[0].Msg)
			continue
		} else if f == nil {
			r.problem(codeAt{file: r.files[dir][i].Name}, errs[i].Error())
			continue
		}
		for _, d := range f.syntax.Decls {
			switch d := d.(type) {
			case *ast.FuncDecl:
				decl, name := &goDecl{file: f, fn: d}, d.Name.Name
				if d.Recv != nil && len(d.Recv.List) > 0 {
					name = goTypeName(d.Recv.List[0].Type) + "." + name
				}
				decls[name] = decl
				if f.hot && d.Body != nil {
					r.hot = append(r.hot, decl)
				}
			case *ast.GenDecl:
				r.specs(f, d, decls)
			}
		}
	}
	return decls
}

func (r *goReader) specs(f *goFile, d *ast.GenDecl, decls map[string]*goDecl) {
	for _, spec := range d.Specs {
		switch s := spec.(type) {
		case *ast.TypeSpec:
			decls[s.Name.Name] = &goDecl{file: f, typ: s.Type, isType: true}
		case *ast.ValueSpec:
			for i, name := range s.Names {
				decls[name.Name] = (&goDecl{file: f, typ: s.Type})
				if i < len(s.Values) {
					decls[name.Name].value = s.Values[i]
					if f.hot {
						r.literals = append(r.literals, decls[name.Name])
					}
				}
			}
		}
	}
}

func goTypeName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.StarExpr:
		return goTypeName(e.X)
	case *ast.IndexExpr:
		return goTypeName(e.X)
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.Ident:
		return e.Name
	}
	return ""
}
