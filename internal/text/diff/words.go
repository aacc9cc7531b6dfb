package diff

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWordLine is the longest line whose words are compared, in bytes.
const maxWordLine = 2000

// A Span is a part of a line, by byte offsets.
type Span struct{ Start, End int }

// Words returns the parts in which two versions of a line differ. Lines with
// little in common have none, since marking nearly everything says nothing.
func Words(before, after string) (removed, added []Span) {
	longer := max(len(before), len(after))
	if longer > maxWordLine {
		return nil, nil
	}
	a, atA := words(before)
	b, atB := words(after)
	kept := len(strings.TrimSpace(before))
	for _, e := range align(a, b) {
		removed = extend(removed, before, Span{atA[e.Start], atA[e.End]})
		added = extend(added, after, Span{atB[e.ReplStart], atB[e.ReplEnd]})
		kept -= len(strings.TrimSpace(before[atA[e.Start]:atA[e.End]]))
	}
	if 3*kept < min(len(strings.TrimSpace(before)), len(strings.TrimSpace(after))) {
		return nil, nil
	}
	return removed, added
}

// extend adds s to spans, joining it to the last if only spaces lie between.
func extend(spans []Span, line string, s Span) []Span {
	if s.Start == s.End {
		return spans
	}
	if n := len(spans); n > 0 && strings.Trim(line[spans[n-1].End:s.Start], " ") == "" {
		spans[n-1].End = s.End
		return spans
	}
	return append(spans, s)
}

// words cuts a line into words and single other characters. The offsets have
// one more entry, for the line's end.
func words(line string) (parts []string, offsets []int) {
	for i := 0; i < len(line); {
		size := len(line[i:]) - len(strings.TrimLeftFunc(line[i:], inWord))
		if size == 0 {
			_, size = utf8.DecodeRuneInString(line[i:])
		}
		parts, offsets = append(parts, line[i:i+size]), append(offsets, i)
		i += size
	}
	return parts, append(offsets, len(line))
}

func inWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
