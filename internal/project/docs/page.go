package docs

import (
	"bytes"
	"math"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"drawbridge/internal/project/source"
	"drawbridge/internal/project/words"
)

// A page is what is kept of a document: no text but its title.
type page struct {
	title    string
	sections []section // the first is what precedes the headings, and is headed by the title
	postings []posting // in order
	links    []address
	length   int32
}

// A section runs from a heading to the next of any level.
type section struct {
	from, body, to int32 // offsets: of the heading's line, of what follows it, and of the end
	heading        [2]int32
	parent         int32
	length         int32 // terms in the body
	headingLength  int32
}

// A posting packs a term, a section, whether the term is in its heading or its
// lead, and how often it is in its body. Prose counts twice as much as code.
type posting uint64

const (
	inHeading   = 1 << 15
	inLead      = 1 << 14
	maxCount    = inLead - 1
	maxSections = math.MaxUint16
	leadLength  = 40 // terms of prose
)

func (p posting) term() words.Term  { return words.Term(p >> 32) }
func (p posting) section() int      { return int(uint16(p >> 16)) }
func (p posting) mentions() float64 { return float64(p&maxCount) / 2 }

func (p *page) postingsOf(t words.Term) []posting {
	from, _ := slices.BinarySearch(p.postings, posting(t)<<32)
	to := from
	for to < len(p.postings) && p.postings[to].term() == t {
		to++
	}
	return p.postings[from:to]
}

var indexed = &source.Fact[*page]{Learn: func(name string, text []byte) (*page, error) {
	p, text := new(page), withLineFeeds(text)
	var summary []byte
	var code [][2]int
	if isGenerated(name) {
		p.chop(text)
	} else {
		var body int
		p.title, summary, body = frontMatter(text)
		code = p.divide(text, body, path.Ext(name) == ".mdx")
		p.links = linksOf(name, text)
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	if p.title == "" {
		p.title = path.Base(name)
	}
	buffer := buffers.Get().(*[]posting)
	defer buffers.Put(buffer)
	all := (*buffer)[:0]
	for i := range p.sections {
		s, at := &p.sections[i], posting(i)<<16
		heading := headingText(text[s.heading[0]:s.heading[1]])
		if i == 0 {
			heading = []byte(strings.TrimSuffix(p.title, path.Ext(name)))
			words.Each(slices.Concat(summary, []byte(" "+stem)),
				func(t words.Term, _ int) { all = append(all, posting(t)<<32|2) })
		}
		words.Each(heading, func(t words.Term, _ int) {
			all = append(all, posting(t)<<32|at|inHeading)
			if !words.IsFiller(t) {
				s.headingLength++
			}
		})
		prose := 0
		words.Each(text[s.body:s.to], func(t words.Term, offset int) {
			for offset += int(s.body); len(code) > 0 && code[0][1] <= offset; {
				code = code[1:]
			}
			weight := posting(2)
			if len(code) > 0 && code[0][0] <= offset {
				weight = 1
			} else if prose++; prose <= leadLength {
				weight |= inLead
			}
			all, s.length = append(all, posting(t)<<32|at|weight), s.length+int32(weight&maxCount)
		})
		p.length += s.length
	}
	p.postings, *buffer = merge(all), all
	return p, nil
}}

var buffers = sync.Pool{New: func() any { return new([]posting) }}

// merge returns one posting for each term and section.
func merge(all []posting) []posting {
	slices.Sort(all)
	merged := all[:0]
	for _, p := range all {
		if last := len(merged) - 1; last >= 0 && merged[last]>>16 == p>>16 {
			merged[last] = merged[last]&^maxCount | p&(inHeading|inLead) | min(merged[last]&maxCount+p&maxCount,
				maxCount)
		} else {
			merged = append(merged, p)
		}
	}
	return slices.Clone(merged)
}

// Only blocks are parsed. In MDX a tag does not hide the heading that follows it.
var (
	markdown = sync.OnceValue(func() parser.Parser {
		return parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	})
	mdx = sync.OnceValue(func() parser.Parser {
		return parser.NewParser(parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), func(v util.PrioritizedValue) bool {
			return v.Value == parser.NewHTMLBlockParser()
		})...))
	})
)

// divide finds the sections of the Markdown from offset body, and returns the spans of its code.
func (p *page) divide(text []byte, body int, isMDX bool) (code [][2]int) {
	blocks := markdown
	if isMDX {
		blocks = mdx
	}
	p.sections = []section{{body: int32(body), to: int32(len(text)), parent: -1}}
	levels := []int{0}
	for n := blocks().Parse(mdtext.NewReader(text[body:])).FirstChild(); n != nil; n = n.NextSibling() {
		lines := n.Lines()
		if lines.Len() == 0 {
			continue
		}
		from, to := body+lines.At(0).Start, body+lines.At(lines.Len()-1).Stop
		h, isHeading := n.(*ast.Heading)
		if n.Kind() == ast.KindFencedCodeBlock {
			code = append(code, [2]int{from, to})
		}
		if !isHeading || len(p.sections) == maxSections {
			continue
		}
		last := len(p.sections) - 1
		s := section{from: int32(max(bytes.LastIndexByte(text[:from], '\n')+1, int(p.sections[last].body))), heading: [2]int32{int32(from), int32(to)}, to: int32(len(text))}
		s.body = int32(lineEnd(text, max(from, to-1)))
		if title := string(headingText(text[from:to])); last == 0 &&
			h.Level == 1 && (p.title == "" || p.title == title) {
			// The document's own title begins no second section.
			p.title = title
			if len(bytes.TrimSpace(text[body:s.from])) == 0 {
				p.sections[0].from = s.from
				p.sections[0].body = s.body
			}
			continue
		}
		for s.parent = int32(last); levels[s.parent] >= h.Level; {
			s.parent = p.sections[s.parent].parent
		}
		p.sections[last].to = s.from
		p.sections, levels = append(p.sections, s), append(levels, h.Level)
	}
	return code
}

// chop cuts a file that has no headings into runs of lines.
func (p *page) chop(text []byte) {
	const size = 800
	for from := 0; from < len(text) || from == 0; from = max(1, int(p.sections[len(p.sections)-1].to)) {
		p.sections = append(p.sections, section{from: int32(from), body: int32(from), to: int32(lineEnd(text, min(from+size, len(text)))), parent: int32(min(from-1, 0))})
	}
}

// withLineFeeds mends a file whose lines all end in a bare carriage return. Offsets stay as they are.
func withLineFeeds(text []byte) []byte {
	if bytes.IndexByte(text, '\n') >= 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}

// lineEnd returns the offset of the line after the one that holds at.
func lineEnd(text []byte, at int) int {
	if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// headingText drops an explicit anchor, and the targets of links.
func headingText(heading []byte) []byte {
	heading, _, _ = bytes.Cut(heading[:min(len(heading), 5*maxHeading)], []byte("{#"))
	heading, _, _ = bytes.Cut(heading, []byte("{/*"))
	for bytes.Contains(heading, []byte("](")) {
		label, rest, _ := bytes.Cut(heading, []byte("]("))
		_, rest, _ = bytes.Cut(rest, []byte(")"))
		heading = slices.Concat(bytes.Replace(label, []byte("["), nil, 1), rest)
	}
	return bytes.TrimSpace(heading)
}

// frontMatter returns the title and the description in a YAML or TOML header,
// and where the header ends. It goes by lines, so a header need not be valid.
func frontMatter(text []byte) (title string, description []byte, end int) {
	fence := bytes.TrimSpace(text[:lineEnd(text, 0)])
	if string(fence) != "---" && string(fence) != "+++" {
		return "", nil, 0
	}
	end = lineEnd(text, 0)
	var key string
	for line := range bytes.Lines(text[end:]) {
		end += len(line)
		if bytes.Equal(bytes.TrimRight(line, " \r\n"), fence) {
			return strings.TrimSpace(title), description, end
		}
		if i := bytes.IndexAny(line, ":="); i > 0 && line[0] > ' ' {
			key, line = string(bytes.TrimSpace(line[:i])), bytes.TrimLeft(line[i+1:], " >|-")
		}
		switch value := bytes.Trim(line, " \t\r\n\"'"); key {
		case "title":
			title += " " + string(value)
		case "description", "keywords", "tags":
			description = append(append(description, ' '), value...)
		}
	}
	return "", nil, 0
}
