package configfile

import "strings"

// braces is a JSON object, a TOML inline table or a YAML flow map.
type braces struct {
	text        string
	open, close int
	members     []span
	comment     string // what starts a line comment
}

// A span is a key with its value, without the space around them.
type span struct{ start, end int }

// skipComments passes spaces and comments, stopping at the end of a line.
func (b braces) skipComments(pos int) int {
	for {
		pos = skip(b.text, pos, " \t")
		rest := b.text[pos:]
		if strings.HasPrefix(rest, b.comment) {
			return lineEnd(b.text, pos)
		}
		inside, ok := strings.CutPrefix(rest, "/*")
		if !ok || b.comment != "//" {
			return pos
		}
		_, after, _ := strings.Cut(inside, "*/")
		pos = len(b.text) - len(after)
	}
}

// nextToken passes white space and comments.
func (b braces) nextToken(pos int) int {
	for {
		next := skip(b.text, b.skipComments(pos), whitespace)
		if next == pos {
			return pos
		}
		pos = next
	}
}

// commaAfter returns the position of a member's comma, or -1.
func (b braces) commaAfter(m span) int {
	if pos := b.nextToken(m.end); strings.HasPrefix(b.text[pos:], ",") {
		return pos
	}
	return -1
}

// restOfLine finds the end of the line, and whether only comments come before it.
func (b braces) restOfLine(pos int) (int, bool) {
	pos = b.skipComments(pos)
	return pos, pos == lineEnd(b.text, pos)
}

func (b braces) bare() bool { return blank(b.text[b.open+1 : b.close]) }

// add appends a member: as own(indent) where members have lines to themselves,
// and otherwise as inline. Empty braces are spread over lines if unit, one level
// of indentation, is given.
func (b braces) add(s style, inline, unit string, own func(indent string) string) (string, Undo) {
	text, outer := b.text, indentAt(b.text, b.open)
	if b.bare() {
		inside := s.pad + inline + s.pad
		if unit != "" {
			inside = "\n" + outer + unit + own(outer+unit) + "\n" + outer
		}
		return write(text, b.open+1, b.close, inside), Undo{Braces: text[b.open : b.close+1]}
	}
	if len(b.members) == 0 {
		if end, ok := b.restOfLine(b.open + 1); ok {
			return write(text, end, end, "\n"+outer+unit+own(outer+unit)), Undo{}
		}
		return write(text, b.open+1, b.open+1, inline), Undo{}
	}
	last := b.members[len(b.members)-1]
	comma := b.commaAfter(last)
	end, ok := b.restOfLine(max(last.end, comma+1))
	if !ok || !startsLine(text, last.start) {
		return write(text, last.end, last.end, s.comma+inline), Undo{}
	}
	indent := indentAt(text, last.start)
	line := "\n" + indent + own(indent)
	if comma >= 0 {
		return write(text, end, end, line+","), Undo{}
	}
	return splice(write(text, end, end, line), last.end, last.end, ","), Undo{}
}

// remove takes out member i and one comma. If nothing is left, not even a
// comment, the braces are written as empty.
func (b braces) remove(i int, empty string) string {
	text, m := b.text, b.members[i]
	comma, earlier := b.commaAfter(m), -1
	if i > 0 {
		earlier = b.commaAfter(b.members[i-1])
	}
	if earlier >= 0 && strings.Trim(text[earlier+1:m.start], " \t") == "" {
		return splice(text, earlier, m.end, "")
	}
	if comma >= 0 {
		text = splice(text, comma, comma+1, "")
	}
	switch {
	case blank(text[b.open+1:m.start]) && len(b.members) == 1 && text[skip(text, m.end, whitespace)] == '}':
		return splice(text, b.open, skip(text, m.end, whitespace)+1, empty)
	case startsLine(text, m.start) && blank(text[m.end:lineEnd(text, m.end)]):
		text = cutLines(text, m.start, m.end)
	case comma >= 0:
		text = splice(text, m.start, skip(text, m.end, " \t"), "")
	default:
		text = splice(text, m.start, m.end, "")
	}
	if comma < 0 && earlier >= 0 {
		text = splice(text, earlier, earlier+1, "")
	}
	return text
}
