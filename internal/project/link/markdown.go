package link

import (
	"bytes"
	"html"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// readMarkdown reads Markdown or MDX, and the markup in it. It overwrites src.
func (d *document) readMarkdown(s syntax, src []byte) {
	lines := linesOf(src)
	d.frontMatter = blankFrontMatter(src)
	reader := goldmark.DefaultParser()
	if s == mdx {
		reader = mdxParser()
		blankFences(src)
		for _, marks := range [][2]string{{"{/*", "*/}"}, {"{`", "`}"}, {"<!--", "-->"}} {
			blankBetween(src, marks[0], marks[1])
		}
	}
	// A footnote would pass for the definition of a link.
	src = bytes.ReplaceAll(src, []byte("[^"), []byte("(^"))
	markup, seen := bytes.Repeat([]byte(" "), len(src)), map[string]int{}
	if s == mdx {
		copy(markup, src) // its tags are not HTML, so all but code is read for them
	}
	keep := func(segments *text.Segments) {
		for _, at := range segments.Sliced(0, segments.Len()) {
			copy(markup[at.Start:], src[at.Start:at.Stop])
		}
	}
	_ = ast.Walk(reader.Parse(text.NewReader(src)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Paragraph:
			if n.Lines().Len() > 0 && notProse(s, src[n.Lines().At(0).Start:]) {
				blank(markup[n.Lines().At(0).Start:n.Lines().At(n.Lines().Len()-1).Stop])
				return ast.WalkSkipChildren, nil
			}
		case *ast.Text:
			if n.Parent().Kind() == ast.KindCodeSpan {
				blank(markup[n.Segment.Start:n.Segment.Stop])
			}
		case *ast.FencedCodeBlock:
			for _, at := range n.Lines().Sliced(0, n.Lines().Len()) {
				blank(markup[at.Start:at.Stop])
			}
		case *ast.Heading:
			slug := slugOf(plainText(n, src))
			if seen[slug]++; seen[slug] > 1 {
				slug += "-" + strconv.Itoa(seen[slug]-1)
			}
			d.anchors = append(d.anchors, slug)
		case *ast.HTMLBlock:
			if keep(n.Lines()); n.HasClosure() {
				copy(markup[n.ClosureLine.Start:], src[n.ClosureLine.Start:n.ClosureLine.Stop])
			}
		case *ast.RawHTML:
			keep(n.Segments)
		case *ast.Link:
			d.markdownLink(n, src, lines)
		}
		return ast.WalkContinue, nil
	})
	// Many renderers take {#id} as the anchor of what it follows.
	for rest := src; bytes.Contains(rest, []byte("{#")); {
		rest = rest[past(rest, 0, "{#"):]
		if end := bytes.IndexAny(rest[:min(len(rest), 200)], "} \n"); end > 0 {
			d.anchors = append(d.anchors, string(rest[:end]))
		}
	}
	if s == mdx {
		maskExpressions(astro, markup)
	}
	d.readTags(s, markup, lines)
}

// mdxParser knows neither blocks of HTML nor indented code, as MDX does not.
func mdxParser() parser.Parser {
	var blocks []util.PrioritizedValue
	for _, p := range parser.DefaultBlockParsers() {
		if p.Value != parser.NewHTMLBlockParser() && p.Value != parser.NewCodeBlockParser() {
			blocks = append(blocks, p)
		}
	}
	return parser.NewParser(parser.WithBlockParsers(blocks...),
		parser.WithInlineParsers(parser.DefaultInlineParsers()...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))
}

// blankFences blanks fenced code however far it is indented, as it is within components.
func blankFences(src []byte) {
	fence := ""
	for line := range bytes.Lines(src) {
		trimmed := string(bytes.TrimSpace(line))
		switch marks := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`~"))]; {
		case fence == "" && (len(marks) < 3 || strings.Contains(trimmed[len(marks):], "```")):
			continue
		case fence == "":
			fence = marks
		case marks == trimmed && strings.HasPrefix(marks, fence):
			fence = ""
		}
		blank(line)
	}
}

// notProse reports whether a paragraph is a formula, or MDX's code.
func notProse(s syntax, paragraph []byte) bool {
	return begins(paragraph, "$$") || s == mdx && (begins(paragraph, "import ") || begins(paragraph, "export "))
}

func (d *document) markdownLink(n *ast.Link, src []byte, lines lines) {
	at := min(max(n.Pos(), 0), len(src))
	l := Link{Target: html.UnescapeString(string(util.UnescapePunctuations(n.Destination))), Line: lines.at(at)}
	if _, badge := n.FirstChild().(*ast.Image); badge && l.Target == "#" {
		return // the usual way to keep a picture from linking to itself
	}
	if before := src[max(at-1, 0):at]; bytes.ContainsFunc(before,
		func(r rune) bool { return unicode.IsLetter(r) || strings.ContainsRune("])$", r) }) {
		l.doubt = "it may be code or a formula"
	}
	d.links = append(d.links, l)
}

func plainText(node ast.Node, src []byte) string {
	var all strings.Builder
	_ = ast.Walk(node, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if t, ok := node.(*ast.Text); ok && entering {
			all.Write(t.Segment.Value(src))
		} else if auto, ok := node.(*ast.AutoLink); ok && entering {
			all.Write(auto.Label(src))
		} else if node.Kind() == ast.KindImage {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	return html.UnescapeString(all.String())
}

// slugOf makes a heading's anchor as GitHub does.
func slugOf(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// skeleton is what is left of an anchor in any renderer's spelling.
func skeleton(anchor string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number) {
			return unicode.ToLower(r)
		}
		return -1
	}, anchor)
}
