package script

// An Import is one name that a file takes from a module, by import or require.
type Import struct {
	// Name is "default", "*" for the whole module, or the exported name. It and
	// Local are empty where nothing is bound, as in import() or import "x".
	From, Name, Local string
	Line              int
}

// An Export is one name that a file offers. module.exports is "default".
type Export struct {
	Name string // "*" for export * from
	Line int
	// Value is the expression or the function, or the Ident that names it.
	Value *Node
	// From and Original are set in place of Value when it is another module's.
	From, Original string
}

// Export returns the export of that name, or nil.
func (f *File) Export(name string) *Export {
	for i := range f.Exports {
		if f.Exports[i].Name == name {
			return &f.Exports[i]
		}
	}
	return nil
}

// Import returns the import that binds a local name, or nil.
func (f *File) Import(local string) *Import {
	for i := range f.Imports {
		if local != "" && f.Imports[i].Local == local {
			return &f.Imports[i]
		}
	}
	return nil
}

// Resolve follows top-level constants and functions, and the properties of
// constant objects. It returns the last node that it reaches.
func (f *File) Resolve(n *Node) *Node {
	steps := 1000
	return f.resolve(n, &steps)
}

func (f *File) resolve(n *Node, steps *int) *Node {
	for *steps--; *steps > 0; *steps-- {
		var next *Node
		switch {
		case n.Is(Ident):
			next = f.top[n.Text]
		case n.Is(Member):
			for _, p := range f.resolve(n.Kid(0), steps).Props() {
				if p.Is(Spread) {
					next = nil // it may replace the property
				} else if p.Text == n.Text {
					next = p.Kid(0)
				}
			}
		}
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// String returns n's value if it is made of strings and top-level constants alone.
func (f *File) String(n *Node) (string, bool) {
	steps := 1000
	return f.join(n, &steps)
}

func (f *File) join(n *Node, steps *int) (text string, ok bool) {
	n = f.resolve(n, steps)
	if n.Is(String) {
		return n.Text, true
	}
	if !n.Is(Concat) || *steps <= 0 {
		return "", false
	}
	for _, kid := range n.Kids {
		part, ok := f.join(kid, steps)
		text += part
		if !ok || len(text) > MaxSize {
			return "", false
		}
	}
	return text, true
}

// index finds the top-level names, and what CommonJS imports and exports.
func (f *File) index() {
	for _, n := range f.Root.Kids {
		switch {
		case n.Is(Func), n.Is(Class):
			f.top[n.Text] = n
		case n.Is(Declare) && n.Text == "const" && n.Kid(0).Is(Ident):
			f.top[n.Kid(0).Text] = n.Kid(1)
		case n.Is(Assign):
			switch target := n.Kid(0); {
			case target.Name() == "module.exports":
				f.Exports = append(f.Exports, Export{Name: "default", Line: n.Line, Value: n.Kid(1)})
			case target.Kid(0).Name() == "exports", target.Kid(0).Name() == "module.exports":
				f.Exports = append(f.Exports, Export{Name: target.Text, Line: n.Line, Value: n.Kid(1)})
			}
		}
	}
	bound := map[*Node]bool{}
	for n := range f.Root.All() {
		switch target, value := n.Kid(0), n.Kid(1); {
		case n.Is(Declare) && loads(value, "require"):
			bound[value] = true
			if target.Is(Ident) {
				f.Imports = append(f.Imports, Import{value.Kid(1).Text, "*", target.Text, n.Line})
			}
			for _, p := range target.Props() {
				f.Imports = append(f.Imports, Import{value.Kid(1).Text, p.Text, p.Kid(0).Name(), n.Line})
			}
		case !bound[n] && (loads(n, "require") || loads(n, "import")):
			f.Imports = append(f.Imports, Import{From: value.Text, Line: n.Line})
		}
	}
}

func loads(n *Node, by string) bool {
	return n.Is(Call) && n.Kid(0).Name() == by && n.Kid(1).Is(String)
}
