package foreign

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"drawbridge/internal/text/clip"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// The parser's time grows with a document's lines times its depth.
const (
	maxLines = 20_000
	maxDepth = 50
)

// A block is a heading or a paragraph. Code, comments and quotes yield none.
type block struct {
	file         string
	line, offset int
	text         string // its Markdown, with line ends and without comments
	level        int    // of a heading
	depth        int    // how many lists are around it
	item         bool   // it begins a list item
	ordered      bool
	box          byte // what is in the item's check box, if it has one
}

type patternSet struct {
	code, comment, box, unclear, placeholder, label, status, approved *regexp.Regexp
	functional, story, given, steps, kiro, delta, rename              *regexp.Regexp
}

var patterns = sync.OnceValue(func() *patternSet {
	const code = "``[^`]+``|`[^`]+`"
	return &patternSet{
		code:    regexp.MustCompile(code),
		comment: regexp.MustCompile(code + `|(?s:<!--.*?-->)`),
		box:     regexp.MustCompile(`^\[[ xX~-]\](?:\\?\*)?(?:\s|$)`),
		unclear: regexp.MustCompile(`\[NEEDS CLARIFICATION:[^\]]{0,200}\]?`),
		placeholder: regexp.MustCompile(`\[(?:initial state|expected outcome|specific capability|key interaction|data requirement|behavior,` +
			`|event\]|precondition\]|system\]|response\])(?:[^\]\[]{0,80}\])?`),
		label:      regexp.MustCompile(`(?i)^(?:(?:feature specification|change|proposal|requirements(?: document)?)\s*(?::|$))|\sspecification$|\[FEATURE NAME\]`),
		status:     regexp.MustCompile(`(?m)^\*\*Status(?:\*\*:|:\*\*) *((?i:draft|ready|approved|in progress|implemented|completed?|done)) *$`),
		approved:   regexp.MustCompile(`(?m)^\*\*Status(?:\*\*:|:\*\*) *(?i:approved)\b`),
		functional: regexp.MustCompile(`^\*\*(N?FR-[\w.-]*\d\w*)[^*]*\*\*\s*[:：]?`),
		story:      regexp.MustCompile(`(?i)^user story\b|\bP\d+\s*[)）]`),
		given:      regexp.MustCompile(`(?is)^given\b.*\bthen\b`),
		steps:      regexp.MustCompile(`(?s)^\*\*[^*]+\*\*.*\*\*[^*]+\*\*`),
		kiro:       regexp.MustCompile(`(?i)^(?:requirement|req|要件|需求|요구사항|requisito|exigence|anforderung)[\s-]*\d[\d.]*`),
		delta:      regexp.MustCompile(`(?i)^(added|modified|removed|renamed) requirements$`),
		rename:     regexp.MustCompile("(?m)^(FROM|TO):\\s*`?(?:#+\\s*Requirement:)?\\s*([^`\n]+)"),
	}
})

// Inline markup is left unparsed: little of it matters here, and some takes quadratic time.
var blockParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
})

func parse(file string, src []byte) (blocks []block) {
	line, counted, depth := 1, 0, 0
	_ = ast.Walk(blockParser().Parse(text.NewReader(src)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch node.Kind() {
		case ast.KindBlockquote:
			return ast.WalkSkipChildren, nil
		case ast.KindList:
			if entering {
				depth++
			} else {
				depth--
			}
		case ast.KindHeading, ast.KindParagraph, ast.KindTextBlock:
			if entering && node.Lines().Len() > 0 {
				b := blockOf(node, src)
				line += bytes.Count(src[counted:b.offset], []byte("\n"))
				b.file, b.line, b.depth, counted = file, line, depth, b.offset
				blocks = append(blocks, b)
			}
		}
		return ast.WalkContinue, nil
	})
	return blocks
}

func blockOf(node ast.Node, src []byte) block {
	b := block{offset: node.Lines().At(0).Start}
	b.text = strings.TrimSpace(patterns().comment.ReplaceAllStringFunc(string(node.Lines().Value(src)), func(found string) string {
		if found[0] == '`' {
			return found
		}
		return ""
	}))
	if h, ok := node.(*ast.Heading); ok {
		b.level = h.Level
	} else if list, ok := node.Parent().Parent().(*ast.List); ok && node.PreviousSibling() == nil {
		b.item, b.ordered = true, list.IsOrdered()
		if box := patterns().box.Find(src[b.offset:node.Lines().At(0).Stop]); box != nil {
			b.box, b.text = box[1], strings.TrimSpace(strings.TrimPrefix(b.text, string(box[:3])))
		}
	}
	return b
}

// tooDeep returns the first line that itself opens more than maxDepth lists and quotes, or 0.
func tooDeep(src []byte) int {
	n := 0
	for line := range bytes.Lines(src) {
		n++
		lead := line[:len(line)-len(bytes.TrimLeft(line, " \t>-+*.)0123456789"))]
		if bytes.Count(lead, []byte(">")) > maxDepth || len(lead) > 2*maxDepth && len(bytes.Fields(lead)) > maxDepth {
			return n
		}
	}
	return 0
}

func (b block) plain() string { return plain(b.text) }

// plain puts Markdown on one line, without bold marks.
func plain(markdown string) string {
	var out strings.Builder
	from := 0
	for _, span := range patterns().code.FindAllStringIndex(markdown, -1) {
		out.WriteString(strings.ReplaceAll(markdown[from:span[0]], "**", "") + markdown[span[0]:span[1]])
		from = span[1]
	}
	out.WriteString(strings.ReplaceAll(markdown[from:], "**", ""))
	return strings.Join(strings.Fields(out.String()), " ")
}

func withoutCode(markdown string) string { return patterns().code.ReplaceAllString(markdown, "") }

// under returns the blocks that belong to the heading or list item at i.
func under(blocks []block, i int) []block {
	owner, rest := blocks[i], blocks[i+1:]
	for n, b := range rest {
		if owner.level > 0 && b.level > 0 && b.level <= owner.level ||
			owner.level == 0 && (b.level > 0 || b.depth < owner.depth || b.item && b.depth == owner.depth) {
			return rest[:n]
		}
	}
	return rest
}

// whole returns the item at i as one block with what is nested in it.
func whole(blocks []block, i int) block {
	b := blocks[i]
	b.text += " " + join(under(blocks, i))
	return b
}

// join returns the text of blocks, up to the first heading.
func join(blocks []block) string {
	var parts []string
	for _, b := range blocks {
		if b.level > 0 {
			break
		}
		parts = append(parts, b.text)
	}
	return strings.Join(parts, " ")
}

// maxName bounds a heading, which is repeated in each of its criteria.
const maxName = 200

func name(heading string) string { return clip.Runes(heading, maxName) }
