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

// A block is a heading or a paragraph, or else text that Markdown hides.
type block struct {
	place
	offset  int
	text    string // its Markdown, with line ends and without comments
	level   int    // of a heading
	depth   int    // how many lists are around it
	item    bool   // it begins a list item
	ordered bool
	box     byte   // what is in the item's check box, if it has one
	remedy  string // for one that Markdown hides, what would show it
}

type patternSet struct {
	code, comment, box, unclear, placeholder, label, status, approved *regexp.Regexp
	functional, story, given, steps, kiro, delta, rename              *regexp.Regexp
	looseFunctional, boldGiven, step, then, criteria, ears, gherkin   *regexp.Regexp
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
		label: regexp.MustCompile(`(?i)^(?:(?:feature specification|change|proposal|requirements(?: document)?)\s*(?::|$))` +
			`|\sspecification$|\[FEATURE NAME\]`),
		status: regexp.MustCompile(`(?m)^\*\*Status(?:\*\*:|:\*\*) *` +
			`((?i:draft|ready|approved|in progress|implemented|completed?|done)) *$`),
		approved:        regexp.MustCompile(`(?m)^\*\*Status(?:\*\*:|:\*\*) *(?i:approved)\b`),
		functional:      regexp.MustCompile(`^\*\*(N?FR-[\w.-]*\d\w*)[^*]*\*\*\s*[:：]?`),
		story:           regexp.MustCompile(`(?i)^user story\b|\bP\d+\s*[)）]`),
		given:           regexp.MustCompile(`(?i)^[*_]*given(?:\b|_)`),
		boldGiven:       regexp.MustCompile(`(?i)\*\*given:?\*\*`),
		step:            regexp.MustCompile(`(?i)^[*_]*(?:when|then|and|but)(?:\b|_)`),
		then:            regexp.MustCompile(`(?i)(?:\b|_)then(?:\b|_)`),
		gherkin:         regexp.MustCompile(`(?m)^\s*(?:Given|GIVEN) `),
		criteria:        regexp.MustCompile(`(?i)^acceptance criteria *[:：]?$`),
		ears:            regexp.MustCompile(`^` + ears),
		looseFunctional: regexp.MustCompile(`(?m)^[|* ]*(N?FR-?\d[\w.]*)(?:\*\*[ :：|]*| *[:：|]| [-–—] )(.+)`),
		steps:           regexp.MustCompile(`(?s)^\*\*[^*]+\*\*.*\*\*[^*]+\*\*`),
		kiro: regexp.MustCompile(`(?i)^(?:requirement|req|要件|需求|요구사항|requisito|exigence|anforderung)` +
			`[\s-]*\d[\d.]*`),
		delta:  regexp.MustCompile(`(?i)^(added|modified|removed|renamed) requirements$`),
		rename: regexp.MustCompile("(?m)^(FROM|TO):\\s*`?(?:#+\\s*Requirement:)?\\s*([^`\n]+)"),
	}
})

// Inline markup is left unparsed: little of it matters here, and some takes quadratic time.
var blockParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
})

// parse returns a document's blocks, and what Markdown hides though its author may not have meant it to.
func parse(file string, src []byte) (blocks, hidden []block) {
	line, counted, depth := 1, 0, 0
	placed := func(b block) block {
		line += bytes.Count(src[counted:b.offset], []byte("\n"))
		counted = b.offset
		b.place = place{file, line}
		b.depth = depth
		return b
	}
	_ = ast.Walk(blockParser().Parse(text.NewReader(src)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := node.Kind(); {
		case node.Type() == ast.TypeInline:
		case kind == ast.KindList && entering:
			depth++
		case kind == ast.KindList:
			depth--
		case !entering || node.Lines().Len() == 0:
		case kind == ast.KindHeading, kind == ast.KindParagraph, kind == ast.KindTextBlock:
			b := placed(blockOf(node, src))
			if !quoted(node) {
				blocks = append(blocks, b)
				break
			}
			b.remedy = "take it out of the quotation, or put it between ``` lines if it is only an example"
			hidden = append(hidden, b)
		default:
			if b := hiddenIn(node, src); b.remedy != "" {
				hidden = append(hidden, placed(b))
			}
		}
		return ast.WalkContinue, nil
	})
	return blocks, hidden
}

func quoted(node ast.Node) bool {
	return node != nil && (node.Kind() == ast.KindBlockquote || quoted(node.Parent()))
}

// hiddenIn returns code or HTML as a block. One that is set apart on purpose has no remedy.
func hiddenIn(node ast.Node, src []byte) block {
	lines := node.Lines()
	b := block{offset: lines.At(0).Start, text: string(lines.Value(src))}
	switch node := node.(type) {
	case *ast.CodeBlock:
		b.remedy = "it is indented as code, so indent it less, or put it between ``` lines"
	case *ast.FencedCodeBlock:
		language := strings.ToLower(string(node.Language(src)))
		if lines.At(lines.Len()-1).Stop >= len(src) {
			b.remedy = "close the code block above it"
		} else if (language == "" || language == "gherkin") && patterns().gherkin.MatchString(b.text) {
			b.remedy = "take it out of its code block, or mark that as text if it is only an example"
		}
	case *ast.HTMLBlock:
		if node.HTMLBlockType != ast.HTMLBlockType2 {
			b.text = patterns().comment.ReplaceAllString(b.text, "")
			b.remedy = "put an empty line between it and the HTML above it"
		} else if !node.HasClosure() && !strings.Contains(b.text, "-->") {
			b.remedy = "close the comment above it"
		}
	}
	return b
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
		b.item = true
		b.ordered = list.IsOrdered()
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
