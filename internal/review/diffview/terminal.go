package diffview

import (
	"strings"

	"drawbridge/internal/text/diff"
)

// Terminal is the [diff.Painter] that colours the file of this name.
type Terminal string

func paint(style, text string) string {
	if style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// Note implements [diff.Painter].
func (Terminal) Note(text string) string { return paint("33", diff.Visible(text)) }

// Header implements [diff.Painter].
func (Terminal) Header(text string) string { return paint("36", text) }

// Lines implements [diff.Painter].
func (name Terminal) Lines(hunk []diff.Line) (shown []string) {
	lines := linesOf(hunk, languageOf(string(name)))
	pair(lines)
	for _, l := range lines {
		var b strings.Builder
		b.WriteString(paint(looks[l.Op].sign, string(l.Op)))
		for r := range l.runs() {
			b.WriteString(paint(styleOf(l.Op, r), r.text))
		}
		shown = append(shown, b.String())
	}
	return shown
}

// A changed line has its own background, so that syntax colour cannot disguise it.
var looks = map[byte]struct{ sign, line, word string }{
	'+': {"32", "48;5;22", "1;48;5;28"},
	'-': {"31", "48;5;52", "1;48;5;124"},
}

// Unchanged lines have the colours of the person's theme, and changed ones colours that suit their background.
var inks = map[class]struct{ unchanged, changed string }{
	plain: {"", "255"}, comment: {"2", "250"}, literal: {"36", "159"}, keyword: {"35", "219"},
	number: {"33", "223"}, callee: {"34", "153"}, key: {"34", "153"},
}

func styleOf(op byte, r run) string {
	switch {
	case r.class == escape:
		return "7;33"
	case op == ' ':
		return inks[r.class].unchanged
	case r.changed:
		return looks[op].word + ";38;5;" + inks[r.class].changed
	}
	return looks[op].line + ";38;5;" + inks[r.class].changed
}
