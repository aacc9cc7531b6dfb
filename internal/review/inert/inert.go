// Package inert lays out Markdown that an agent or a stranger wrote, so that it
// can do nothing and hide nothing.
//
// Only headings, lists, tables and code are understood. HTML, comments, links, images,
// entities and emphasis stay as they were typed: a person who approves a document
// must see all that a model will read in it, such as the stars of 2*3*4.
package inert

import (
	"bytes"
	"fmt"
	"html/template"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/mdtable"
)

// Past these, which keep parsing quick, text is shown whole but not laid out.
const (
	maxSize = 256 << 10
	maxLine = 4 << 10
)

// firstHeading is the level that "#" gets, below those of the page itself.
const firstHeading = 3

// Text escapes s, and marks each character that would not be seen.
func Text(s string) template.HTML {
	var b strings.Builder
	writeText(&b, s)
	return template.HTML(b.String()) //nolint:gosec // writeText escapes
}

func writeText(b *strings.Builder, s string) {
	for line := range strings.Lines(s) {
		line, ended := strings.CutSuffix(line, "\n")
		if ended {
			line = strings.TrimSuffix(line, "\r")
		}
		at := 0
		for span, shown := range diff.Escapes(line) {
			b.WriteString(template.HTMLEscapeString(line[at:span[0]]) +
				"<mark>" + template.HTMLEscapeString(shown) + "</mark>")
			at = span[1]
		}
		b.WriteString(template.HTMLEscapeString(line[at:]))
		if ended {
			b.WriteByte('\n')
		}
	}
}

// Markdown lays out s.
func Markdown(s string) template.HTML { return layOut(s, false, false) }

// Generated lays out Markdown that package mdtext wrote, whose backslashes are escapes.
func Generated(s string) template.HTML { return layOut(s, true, false) }

// Answer lays out what an agent said, which nobody approves, with its emphasis.
func Answer(s string) template.HTML { return layOut(s, true, true) }

func layOut(s string, escaped, emphasis bool) template.HTML {
	if tooLarge(s) {
		return asTyped(s)
	}
	p := parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 1), util.Prioritized(parser.NewListParser(), 2),
			util.Prioritized(parser.NewListItemParser(), 3), util.Prioritized(parser.NewCodeBlockParser(), 4),
			util.Prioritized(parser.NewATXHeadingParser(), 5), util.Prioritized(parser.NewFencedCodeBlockParser(), 6),
			util.Prioritized(parser.NewParagraphParser(), 7),
		),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1)),
	)
	if emphasis {
		p.AddOptions(parser.WithInlineParsers(util.Prioritized(parser.NewEmphasisParser(), 2)))
	}
	// The parser takes a lone carriage return for white space, and would drop it.
	w := writer{escaped: escaped, source: []byte(strings.NewReplacer("\r\n", "\n", "\r", diff.Visible("\r")).Replace(s))}
	w.children(p.Parse(text.NewReader(w.source)))
	if w.letters != countLetters(w.source) { // the parser dropped some, as it does from a last line of "```a"
		return asTyped(s)
	}
	return template.HTML(w.String()) //nolint:gosec // it has fixed tags, and text from writeText
}

func asTyped(s string) template.HTML { return "<pre>" + Text(s) + "</pre>" }

func countLetters(b []byte) (n int) {
	for _, r := range string(b) {
		if unicode.IsLetter(r) {
			n++
		}
	}
	return n
}

func tooLarge(s string) bool {
	for line := range strings.Lines(s) {
		if len(line) > maxLine {
			return true
		}
	}
	return len(s) > maxSize
}

type writer struct {
	strings.Builder
	source  []byte
	escaped bool
	letters int // written so far
}

func (w *writer) text(b []byte) {
	w.letters += countLetters(b)
	writeText(&w.Builder, string(b))
}

func (w *writer) children(n ast.Node) {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		w.node(child)
	}
}

func (w *writer) element(tag, attributes string, n ast.Node) {
	w.WriteString("<" + tag + attributes + ">")
	w.children(n)
	w.WriteString("</" + tag + ">")
}

func (w *writer) verbatim(n ast.Node) {
	w.WriteString("<pre>")
	if fence, ok := n.(*ast.FencedCodeBlock); ok && fence.Info != nil {
		w.WriteString("<small>")
		w.text(fence.Info.Value(w.source))
		w.WriteString("</small>\n")
	}
	w.text(n.Lines().Value(w.source))
	w.WriteString("</pre>")
}

// table lays out rows, or shows a table as it was typed if they are uneven.
func (w *writer) table(n ast.Node) {
	typed := n.Lines().Value(w.source)
	rows := mdtable.Rows(string(typed))
	if rows == nil {
		w.WriteString("<pre>")
		w.plain(typed)
		w.WriteString("</pre>")
		return
	}
	w.WriteString("<table>")
	tag := "th"
	for _, row := range rows {
		w.WriteString("<tr>")
		for _, cell := range row {
			w.WriteString("<" + tag + ">")
			w.plain([]byte(cell))
			w.WriteString("</" + tag + ">")
		}
		w.WriteString("</tr>")
		tag = "td"
	}
	w.WriteString("</table>")
}

// plain writes text outside code, where a backslash may be an escape.
func (w *writer) plain(b []byte) {
	if w.escaped {
		b = util.UnescapePunctuations(b)
	}
	w.text(b)
}

// numberOf returns the attribute that gives an item the number that was typed, if any was.
func (w *writer) numberOf(item *ast.ListItem) string {
	typed := bytes.TrimLeft(w.source[max(0, item.Pos()):], " \t")
	if digits := len(typed) - len(bytes.TrimLeft(typed, "0123456789")); digits > 0 {
		return ` value="` + string(typed[:digits]) + `"`
	}
	return ""
}

func (w *writer) node(n ast.Node) {
	switch n := n.(type) {
	case *ast.Text:
		if value := n.Value(w.source); n.IsRaw() {
			w.text(value)
		} else {
			w.plain(value)
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			w.WriteString("<br>")
		}
	case *ast.Paragraph:
		if table := bytes.HasPrefix(n.Lines().Value(w.source), []byte("|")); table {
			w.table(n)
		} else {
			w.element("p", "", n)
		}
	case *ast.Heading:
		w.element(fmt.Sprint("h", min(n.Level-1+firstHeading, 6)), "", n)
	case *ast.List:
		w.element(map[bool]string{true: "ol", false: "ul"}[n.IsOrdered()], "", n)
	case *ast.ListItem:
		w.element("li", w.numberOf(n), n)
	case *ast.Emphasis:
		w.element([]string{"em", "strong"}[n.Level-1], "", n)
	case *ast.CodeSpan:
		w.element("code", "", n)
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		w.verbatim(n)
	case *ast.ThematicBreak:
		w.WriteString("<hr>")
	default:
		w.children(n)
	}
}
