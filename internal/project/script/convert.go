package script

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tdewolff/parse/v2/js"
)

// A converter makes Nodes of the parser's tree. It must visit in the order of the text.
type converter struct {
	cursor
	file *File
}

func (c *converter) join(kind Kind, text string, kids ...*Node) *Node {
	n := &Node{Kind: kind, Text: text, Kids: kids}
	if first := cmp.Or(kids...); first != nil {
		n.Line = first.Line
	} else {
		n.Line = c.line(c.at)
	}
	return n
}

func (c *converter) node(from js.INode) *Node {
	switch n := from.(type) {
	case nil:
		return nil
	case *js.Var:
		return &Node{Kind: Ident, Text: unescape(n.Data), Line: c.word(string(n.Data))}
	case js.LiteralExpr:
		return c.node(&n)
	case *js.LiteralExpr:
		switch line := c.token(n.Data); n.TokenType {
		case js.StringToken:
			return &Node{Kind: String, Text: unquote(n.Data), Line: line}
		case js.ImportToken:
			return &Node{Kind: Ident, Text: "import", Line: line}
		default:
			return &Node{Kind: Literal, Text: string(n.Data), Line: line}
		}
	case *js.GroupExpr:
		return c.node(n.X)
	case *js.TemplateExpr:
		return c.template(n)
	case *js.DotExpr:
		of, name := c.node(n.X), c.node(n.Y)
		return &Node{Member, name.Line, name.Text, []*Node{of}}
	case *js.IndexExpr:
		return c.join(Index, "", c.node(n.X), c.node(n.Y))
	case *js.CallExpr:
		return c.call(Call, n.X, &n.Args)
	case *js.NewExpr:
		return c.call(New, n.X, cmp.Or(n.Args, &js.Args{}))
	case *js.UnaryExpr:
		if n.Op == js.AwaitToken {
			return c.node(n.X)
		}
		return c.join(Other, n.Op.String(), c.node(n.X))
	case *js.BinaryExpr:
		kind := Other
		switch n.Op {
		case js.EqToken:
			kind = Assign
		case js.AddToken:
			kind = Concat
		case js.AndToken, js.OrToken, js.NullishToken:
			kind = Choice
		default:
		}
		return c.join(kind, n.Op.String(), c.node(n.X), c.node(n.Y))
	case *js.CondExpr:
		return c.join(Choice, "?", c.node(n.Cond), c.node(n.X), c.node(n.Y))
	case *js.YieldExpr:
		return c.join(Other, "yield", c.node(n.X))
	case *js.CommaExpr:
		list := c.join(Other, ",")
		for _, item := range n.List {
			list.Kids = append(list.Kids, c.node(item))
		}
		return list
	case *js.ArrayExpr:
		list := &Node{Kind: Array, Line: c.word("[")}
		for _, item := range n.List {
			list.Kids = append(list.Kids, c.spread(item.Value, item.Spread))
		}
		return list
	case *js.ObjectExpr:
		object := &Node{Kind: Object, Line: c.word("{")}
		for _, p := range n.List {
			if method, ok := p.Value.(*js.MethodDecl); ok {
				object.Kids = append(object.Kids, c.property(&method.Name.PropertyName, method))
			} else if p.Name == nil {
				object.Kids = append(object.Kids, c.spread(p.Value, true))
			} else {
				object.Kids = append(object.Kids, c.property(p.Name, p.Value))
			}
		}
		return object
	case *js.BindingElement:
		if n.Default != nil {
			return c.join(Assign, "=", c.node(n.Binding), c.node(n.Default))
		}
		return c.node(n.Binding)
	case *js.BindingArray:
		return c.patterns(n.List, n.Rest)
	case *js.BindingObject:
		object := &Node{Kind: Object, Line: c.word("{")}
		for _, item := range n.List {
			object.Kids = append(object.Kids, c.property(item.Key, &item.Value))
		}
		if n.Rest != nil {
			object.Kids = append(object.Kids, c.spread(n.Rest, true))
		}
		return object
	case *js.ArrowFunc:
		return c.function(c.word("("), "", n.Params, &n.Body)
	case *js.MethodDecl:
		return c.function(c.word("("), "", n.Params, &n.Body)
	case *js.FuncDecl:
		return c.function(c.word("function"), c.name(n.Name), n.Params, &n.Body)
	case *js.ClassDecl:
		return c.class(n)
	}
	return c.statement(from)
}

func (c *converter) name(v *js.Var) string {
	if v == nil {
		return ""
	}
	return c.node(v).Text
}

func (c *converter) spread(n js.INode, spread bool) *Node {
	if spread {
		return c.join(Spread, "", c.node(n))
	}
	return c.node(n)
}

func (c *converter) patterns(list []js.BindingElement, rest js.IBinding) *Node {
	n := c.join(Array, "")
	for _, item := range list {
		n.Kids = append(n.Kids, c.node(&item))
	}
	if rest != nil {
		n.Kids = append(n.Kids, c.spread(rest, true))
	}
	return n
}

func (c *converter) function(line int, name string, params js.Params, body *js.BlockStmt) *Node {
	return &Node{Func, line, name, []*Node{c.patterns(params.List, params.Rest), c.node(body)}}
}

func (c *converter) class(n *js.ClassDecl) *Node {
	line, name, extends, members := c.word("class"), c.name(n.Name), c.node(n.Extends), c.join(Object, "")
	for _, m := range n.List {
		switch {
		case m.StaticBlock != nil:
			members.Kids = append(members.Kids, c.property(nil, m.StaticBlock))
		case m.Method != nil:
			members.Kids = append(members.Kids, c.property(&m.Method.Name.PropertyName, m.Method))
		default:
			members.Kids = append(members.Kids, c.property(&m.Name.PropertyName, m.Init))
		}
	}
	return &Node{Class, line, name, []*Node{extends, members}}
}

func (c *converter) property(name *js.PropertyName, value js.INode) *Node {
	if name == nil {
		return c.join(Property, "", c.node(value))
	}
	if name.Computed != nil {
		key := c.node(name.Computed)
		return &Node{Property, key.Line, "", []*Node{c.node(value), key}}
	}
	text := unescape(name.Literal.Data)
	if name.Literal.TokenType == js.StringToken {
		text = unquote(name.Literal.Data)
	}
	if v, ok := value.(*js.Var); ok && string(v.Data) == text { // a shorthand is one token
		return c.join(Property, text, c.node(v))
	}
	return &Node{Property, c.token(name.Literal.Data), text, []*Node{c.node(value)}}
}

// call gives a method's call the line of the method's name, which tells a chain's links apart.
func (c *converter) call(kind Kind, callee js.IExpr, args *js.Args) *Node {
	n := c.join(kind, "", c.node(callee))
	for _, arg := range args.List {
		n.Kids = append(n.Kids, c.spread(arg.Value, arg.Rest))
	}
	if first := n.Kid(0); first.Is(Ident) && first.Text == jsxFactory && len(n.Kids) > 2 {
		n.Kind, n.Kids = Element, n.Kids[1:]
		n.Text = cmp.Or(n.Kids[0].Name(), n.Kids[0].Text)
		if !n.Kids[1].Is(Object) {
			n.Kids[1] = &Node{Kind: Object, Line: n.Line}
		}
	}
	return n
}

func (c *converter) template(t *js.TemplateExpr) *Node {
	tag := c.node(t.Tag)
	var parts []*Node
	for _, p := range t.List {
		parts = append(parts,
			&Node{Kind: String, Line: c.token(p.Value), Text: unescape(p.Value[1 : len(p.Value)-2])}, c.node(p.Expr))
	}
	parts = append(parts, &Node{Kind: String, Line: c.token(t.Tail), Text: unquote(t.Tail)})
	switch {
	case tag != nil:
		return c.join(Other, "`", append([]*Node{tag}, parts...)...)
	case len(parts) == 1:
		return parts[0]
	}
	return c.join(Concat, "", parts...)
}

func unquote(data []byte) string {
	if len(data) > 1 && strings.IndexByte("\"'`}", data[0]) >= 0 {
		data = data[1 : len(data)-1]
	}
	return unescape(data)
}

// unescape reads the escapes that esbuild writes.
func unescape(data []byte) string {
	s := string(data)
	if !strings.Contains(s, `\`) {
		return s
	}
	var out []rune
	for {
		before, after, found := strings.Cut(s, `\`)
		out = append(out, []rune(before)...)
		if !found || after == "" {
			return string(out)
		}
		var hex string
		s = after[1:]
		switch {
		case strings.HasPrefix(after, "u{"):
			hex, s, _ = strings.Cut(after[2:], "}")
		case after[0] == 'u' && len(s) >= 4:
			hex, s = s[:4], s[4:]
		case after[0] == 'x' && len(s) >= 2:
			hex, s = s[:2], s[2:]
		}
		r := rune(after[0])
		if code, err := strconv.ParseInt(hex, 16, 32); err == nil {
			r = rune(code)
		} else if i := strings.IndexByte("0bfnrtv", after[0]); i >= 0 {
			r = rune("\x00\b\f\n\r\t\v"[i])
		}
		if last := len(out) - 1; last >= 0 && utf16.IsSurrogate(out[last]) && utf16.IsSurrogate(r) {
			r, out = utf16.DecodeRune(out[last], r), out[:last]
		}
		out = append(out, r)
	}
}
