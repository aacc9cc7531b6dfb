package script

import (
	"cmp"

	"github.com/tdewolff/parse/v2/js"
)

func (c *converter) statement(from js.INode) *Node {
	switch n := from.(type) {
	case *js.BlockStmt:
		if n == nil {
			return nil
		}
		return c.block(n.List)
	case *js.ExprStmt:
		return c.node(n.Value)
	case *js.DirectivePrologueStmt:
		return &Node{Kind: String, Line: c.token(n.Value), Text: unquote(n.Value)}
	case *js.VarDecl:
		return c.join(Block, "", c.declarations(n)...)
	case *js.ReturnStmt:
		return c.join(Return, "", c.node(n.Value))
	case *js.IfStmt:
		return c.join(Choice, "if", c.node(n.Cond), c.node(n.Body), c.node(n.Else))
	case *js.ForOfStmt:
		target := c.node(n.Init)
		if target.Is(Block) {
			target = target.Kid(0).Kid(0)
		}
		return c.join(Loop, "", target, c.node(n.Value), c.node(n.Body))
	case *js.ForInStmt:
		return c.join(Other, "for", c.node(n.Init), c.node(n.Value), c.node(n.Body))
	case *js.ForStmt:
		return c.join(Other, "for", c.node(n.Init), c.node(n.Cond), c.node(n.Post), c.node(n.Body))
	case *js.WhileStmt:
		return c.join(Other, "while", c.node(n.Cond), c.node(n.Body))
	case *js.DoWhileStmt:
		return c.join(Other, "while", c.node(n.Body), c.node(n.Cond))
	case *js.WithStmt:
		return c.join(Other, "with", c.node(n.Cond), c.node(n.Body))
	case *js.TryStmt:
		return c.join(Other, "try", c.node(n.Body), c.node(n.Binding), c.node(n.Catch), c.node(n.Finally))
	case *js.ThrowStmt:
		return c.join(Other, "throw", c.node(n.Value))
	case *js.LabelledStmt:
		return c.node(n.Value)
	case *js.SwitchStmt:
		cases := c.join(Other, "switch", c.node(n.Init))
		for _, clause := range n.List {
			cases.Kids = append(cases.Kids, c.node(clause.Cond), c.block(clause.List))
		}
		return cases
	case *js.ImportStmt:
		c.imports(n)
		return nil
	}
	return c.join(Other, "")
}

func (c *converter) block(list []js.IStmt) *Node {
	var kids []*Node
	for _, statement := range list {
		switch s := statement.(type) {
		case *js.VarDecl:
			kids = append(kids, c.declarations(s)...)
		case *js.ExportStmt:
			kids = append(kids, c.exports(s)...)
		default:
			if n := c.node(s); n != nil {
				kids = append(kids, n)
			}
		}
	}
	return c.join(Block, "", kids...)
}

func (c *converter) declarations(d *js.VarDecl) (list []*Node) {
	for _, item := range d.List {
		list = append(list, c.join(Declare, d.TokenType.String(), c.node(item.Binding), c.node(item.Default)))
	}
	return list
}

func (c *converter) imports(s *js.ImportStmt) {
	line, from := c.word("import"), unquote(s.Module)
	c.token(s.Module)
	add := func(name, local string) { c.file.Imports = append(c.file.Imports, Import{from, name, local, line}) }
	if s.Default != nil {
		add("default", unquote(s.Default))
	} else if len(s.List) == 0 {
		add("", "")
	}
	for _, alias := range s.List {
		if local := unquote(alias.Binding); local != "" {
			add(cmp.Or(unquote(alias.Name), local), local)
		}
	}
}

// exports notes what is exported, and returns the statement as it would be without the keyword.
func (c *converter) exports(s *js.ExportStmt) []*Node {
	line := c.word("export")
	add := func(e Export) { c.file.Exports = append(c.file.Exports, e) }
	for _, alias := range s.List {
		if alias.Binding == nil {
			continue
		}
		e := Export{Name: unquote(alias.Binding), Line: c.token(alias.Binding)}
		if original := cmp.Or(unquote(alias.Name), e.Name); s.Module != nil {
			e.From = unquote(s.Module)
			e.Original = original
		} else {
			e.Value = &Node{Kind: Ident, Line: e.Line, Text: original}
		}
		add(e)
	}
	if d, ok := s.Decl.(*js.VarDecl); ok {
		list := c.declarations(d)
		for _, n := range list {
			if n.Kid(0).Is(Ident) {
				add(Export{Name: n.Kid(0).Text, Line: n.Line, Value: cmp.Or(n.Kid(1), n.Kid(0))})
				continue
			}
			for name := range n.Kid(0).All() {
				if name.Is(Ident) {
					add(Export{Name: name.Text, Line: name.Line, Value: name})
				}
			}
		}
		return list
	}
	n := c.node(s.Decl)
	switch {
	case n == nil:
		return nil
	case s.Default:
		add(Export{Name: "default", Line: line, Value: n})
	default:
		add(Export{Name: n.Text, Line: n.Line, Value: n})
	}
	return []*Node{n}
}
