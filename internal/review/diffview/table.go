// Package diffview renders the lines of a diff as HTML, with syntax colour and
// word-level changes. Content becomes text only, and what a browser would hide
// or obey in it is shown as an escape.
package diffview

import (
	"html"
	"html/template"
	"strconv"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/text/diff"
)

// Table renders the diff of the named file, in one column or side by side. The
// number of each line that can take a comment has data-side and data-line.
func Table(name string, text diff.Text, split bool) template.HTML {
	var b strings.Builder
	if split {
		b.WriteString(`<table class="diff split"><col class="num"><col><col class="num"><col>`)
	} else {
		b.WriteString(`<table class="diff"><col class="num"><col class="num"><col>`)
	}
	for _, h := range text.Hunks {
		b.WriteString(`<tr class="hunk"><td colspan="` + map[bool]string{true: "4", false: "3"}[split] + `">` + h.Header() + `</td></tr>`)
		lines := linesOf(h, languageOf(name), text.MixedEndings)
		pairs := pair(lines)
		if split {
			writeSplit(&b, pairs)
		} else {
			writeUnified(&b, lines)
		}
	}
	b.WriteString(`</table>`)
	return template.HTML(b.String()) //nolint:gosec // writeCode escapes all content
}

// A line is a [diff.Line] with how each of its bytes looks.
type line struct {
	diff.Line
	classes []class
	changed []diff.Span
}

func linesOf(h diff.Hunk, l *language, markCR bool) []line {
	before, after := scanner{language: l}, scanner{language: l}
	lines := make([]line, len(h.Lines))
	for i, from := range h.Lines {
		if markCR && from.Ending == "\r\n" {
			from.Text += "\r"
		}
		lines[i].Line = from
		if from.Op != '+' {
			lines[i].classes = before.classes(from.Text)
		}
		if from.Op != '-' {
			lines[i].classes = after.classes(from.Text)
		}
	}
	return lines
}

// pair puts each removed line beside the one that replaces it, and marks the
// words in which the two differ.
func pair(lines []line) (pairs [][2]*line) {
	for i := 0; i < len(lines); {
		if lines[i].Op == ' ' {
			pairs = append(pairs, [2]*line{&lines[i], &lines[i]})
			i++
			continue
		}
		first := len(pairs)
		for ; i < len(lines) && lines[i].Op == '-'; i++ {
			pairs = append(pairs, [2]*line{&lines[i]})
		}
		for at := first; i < len(lines) && lines[i].Op == '+'; i, at = i+1, at+1 {
			if at == len(pairs) {
				pairs = append(pairs, [2]*line{})
			}
			pairs[at][1] = &lines[i]
			if old := pairs[at][0]; old != nil {
				old.changed, lines[i].changed = diff.Words(old.Text, lines[i].Text)
			}
		}
	}
	return pairs
}

func writeUnified(b *strings.Builder, lines []line) {
	for i := range lines {
		l := &lines[i]
		b.WriteString("<tr>")
		l.writeNumber(b, "old", l.Old)
		l.writeNumber(b, "new", l.New)
		l.writeCode(b)
		b.WriteString("</tr>")
	}
}

func writeSplit(b *strings.Builder, pairs [][2]*line) {
	for _, p := range pairs {
		b.WriteString("<tr>")
		for side, l := range p {
			switch {
			case l == nil:
				b.WriteString(`<td class="gap" colspan="2"></td>`)
				continue
			case side == 0:
				l.writeNumber(b, "old", l.Old)
			default:
				l.writeNumber(b, "new", l.New)
			}
			l.writeCode(b)
		}
		b.WriteString("</tr>")
	}
}

func (l *line) kind() string {
	switch l.Op {
	case '+':
		return " add"
	case '-':
		return " del"
	}
	return ""
}

func (l *line) writeNumber(b *strings.Builder, side string, n int) {
	b.WriteString(`<td class="num` + l.kind())
	if n == 0 {
		b.WriteString(`"></td>`)
		return
	}
	digits := strconv.Itoa(n)
	b.WriteString(`" data-side="` + side + `" data-line="` + digits + `">` + digits + `</td>`)
}

func (l *line) writeCode(b *strings.Builder) {
	b.WriteString(`<td class="code` + l.kind() + `">`)
	at := 0
	for span, shown := range diff.Escapes(l.Text) {
		l.writeText(b, at, span[0])
		b.WriteString(`<span class="escape">` + html.EscapeString(shown) + `</span>`)
		at = span[1]
	}
	l.writeText(b, at, len(l.Text))
	if l.Ending == "" {
		b.WriteString(`<span class="no-newline" title="No newline at end of file"></span>`)
	}
	if l.Remark != "" {
		b.WriteString(`<span class="remark">` + html.EscapeString(l.Remark) + `</span>`)
	}
	b.WriteString("</td>")
}

// writeText writes a part of the line, as runs that look alike.
func (l *line) writeText(b *strings.Builder, from, to int) {
	for from < to {
		c, changed, end := l.classes[from], l.isChanged(from), from+1
		for end < to && (!utf8.RuneStart(l.Text[end]) || l.classes[end] == c && l.isChanged(end) == changed) {
			end++
		}
		text := html.EscapeString(l.Text[from:end])
		if c != plain {
			text = `<span class="t` + string(c) + `">` + text + `</span>`
		}
		if changed {
			text = "<mark>" + text + "</mark>"
		}
		b.WriteString(text)
		from = end
	}
}

func (l *line) isChanged(at int) bool {
	for _, s := range l.changed {
		if at < s.End {
			return at >= s.Start
		}
	}
	return false
}
