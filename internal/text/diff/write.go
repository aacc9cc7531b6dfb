package diff

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
)

const (
	red        = "\x1b[31m"
	green      = "\x1b[32m"
	yellow     = "\x1b[33m"
	cyan       = "\x1b[36m"
	reverseOn  = "\x1b[7m"
	reverseOff = "\x1b[27m"
	reset      = "\x1b[0m"
)

// Header returns the hunk's "@@ -1,3 +1,4 @@" line.
func (h Hunk) Header() string {
	return fmt.Sprintf("@@ -%s +%s @@", lineRange(h.OldStart, h.OldLines), lineRange(h.NewStart, h.NewLines))
}

func lineRange(start, lines int) string {
	if lines == 1 {
		return strconv.Itoa(start)
	}
	return fmt.Sprintf("%d,%d", start, lines)
}

// Write prints the notes and then the hunks in unified format, without a file
// header. All text is made [Visible]. In colour, escapes are in reverse video,
// which sets them apart from content that merely spells one.
func (t Text) Write(w io.Writer, colour bool) error {
	p := printer{bufio.NewWriter(w), colour}
	for _, note := range t.Notes {
		p.line(yellow, "note: ", note)
	}
	for _, h := range t.Hunks {
		p.line(cyan, h.Header(), "")
		for _, l := range h.Lines {
			text := l.Text
			if t.MixedEndings && l.Ending == "\r\n" {
				text += "\r"
			}
			switch l.Op {
			case '+':
				p.line(green, "+", text)
			case '-':
				p.line(red, "-", text)
			default:
				p.line("", " ", text)
			}
			if l.Ending == "" {
				p.line("", `\ No newline at end of file`, "")
			}
			if l.Remark != "" {
				p.line(yellow, "! ", l.Remark)
			}
		}
	}
	return p.out.Flush()
}

type printer struct {
	out    *bufio.Writer
	colour bool
}

func (p printer) line(style, prefix, untrusted string) {
	switch {
	case !p.colour:
		p.put(prefix, Visible(untrusted), "\n")
	case style == "":
		p.put(prefix, escape(untrusted, reverseOn, reverseOff), "\n")
	default:
		p.put(style, prefix, escape(untrusted, reverseOn, reverseOff), reset, "\n")
	}
}

func (p printer) put(parts ...string) {
	for _, part := range parts {
		_, _ = p.out.WriteString(part) // Flush reports the first error.
	}
}
