// Package diffview renders the lines of a diff for a page or a terminal, with syntax
// colour and word-level changes. Content becomes text only, and what would be hidden
// or obeyed in it is shown as an escape.
package diffview

import (
	"fmt"
	"html"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/text/diff"
)

// rowsAtOnce is the length of each table of a long hunk. A browser lays out only those in sight.
const rowsAtOnce = 200

// A Table is the diff of one file, for a page.
type Table struct {
	Name string
	diff.Text
	Split bool // side by side
	// Ticks gives each hunk a tick box, whose data-hunk is the hunk's index.
	Ticks bool
	// Approved is set if an approval chose only some hunks, and holds their indexes.
	Approved map[int]bool
}

// HTML renders the table. The number of each line that can take a comment has data-side and data-line.
func (t Table) HTML() template.HTML {
	var b strings.Builder
	class, columns := "diff", `<col class="num"><col class="num"><col>`
	if t.Split {
		class, columns = "diff split", `<col class="num"><col><col class="num"><col>`
	}
	part := func(rows int, write func()) {
		const start = `<div class="rows" data-rows="%d"><table class="%s" data-digits="%d">%s`
		fmt.Fprintf(&b, start, rows, class, len(strconv.Itoa(t.Lines)), columns)
		write()
		b.WriteString(`</table></div>`)
	}
	for _, h := range t.Hunks {
		t.openHunk(&b, h)
		lines := linesOf(t.Shown(h), languageOf(t.Name))
		pairs := pair(lines)
		if t.Split {
			for rows := range slices.Chunk(pairs, rowsAtOnce) {
				part(len(rows), func() { writeSplit(&b, rows) })
			}
		} else {
			for rows := range slices.Chunk(lines, rowsAtOnce) {
				part(len(rows), func() { writeUnified(&b, rows) })
			}
		}
		b.WriteString(`</section>`)
	}
	return template.HTML(b.String()) //nolint:gosec // writeCode escapes all content
}

func (t Table) openHunk(b *strings.Builder, h diff.Hunk) {
	fmt.Fprintf(b, `<section class="hunk" data-index="%d"><header tabindex="-1"><label>`, h.Index)
	if t.Ticks {
		fmt.Fprintf(b, `<input type="checkbox" autocomplete="off" class="scripted" data-hunk="%d" checked>`, h.Index)
	}
	b.WriteString(h.Header() + `</label>`)
	if t.Approved != nil && !t.Approved[h.Index] {
		b.WriteString(`<span class="badge">not approved</span>`)
	}
	if len(t.Hunks) > 1 || max(h.OldLines, h.NewLines) < t.Lines {
		b.WriteString(`<button type="button" class="quiet scripted" data-more>More context</button>`)
	}
	b.WriteString(`</header>`)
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
	for r := range l.runs() {
		text := html.EscapeString(r.text)
		if r.class == escape {
			text = `<span class="escape">` + text + `</span>`
		} else if r.class != plain {
			text = `<span class="t` + string(r.class) + `">` + text + `</span>`
		}
		if r.changed {
			text = "<mark>" + text + "</mark>"
		}
		b.WriteString(text)
	}
	if l.Ending == "" {
		b.WriteString(`<span class="no-newline" title="No newline at end of file"></span>`)
	}
	if l.Remark != "" {
		b.WriteString(`<span class="remark">` + html.EscapeString(l.Remark) + `</span>`)
	}
	b.WriteString("</td>")
}
