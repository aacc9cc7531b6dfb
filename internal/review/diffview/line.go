package diffview

import (
	"iter"
	"unicode/utf8"

	"drawbridge/internal/text/diff"
)

// A line is a [diff.Line] with how each of its bytes looks.
type line struct {
	diff.Line
	classes []class
	changed []diff.Span
}

func linesOf(hunk []diff.Line, l *language) []line {
	before, after := scanner{language: l}, scanner{language: l}
	lines := make([]line, len(hunk))
	for i, from := range hunk {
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

// A run is a part of a line that looks alike.
type run struct {
	text    string
	class   class
	changed bool
}

// runs yields the whole line, with escapes in place of what would be hidden.
func (l *line) runs() iter.Seq[run] {
	return func(yield func(run) bool) {
		at := 0
		for span, shown := range diff.Escapes(l.Text) {
			if !l.yieldRuns(at, span[0], yield) || !yield(run{text: shown, class: escape}) {
				return
			}
			at = span[1]
		}
		l.yieldRuns(at, len(l.Text), yield)
	}
}

func (l *line) yieldRuns(from, to int, yield func(run) bool) bool {
	for from < to {
		c, changed, end := l.classes[from], l.isChanged(from), from+1
		for end < to && (!utf8.RuneStart(l.Text[end]) || l.classes[end] == c && l.isChanged(end) == changed) {
			end++
		}
		if !yield(run{l.Text[from:end], c, changed}) {
			return false
		}
		from = end
	}
	return true
}

func (l *line) isChanged(at int) bool {
	for _, s := range l.changed {
		if at < s.End {
			return at >= s.Start
		}
	}
	return false
}
