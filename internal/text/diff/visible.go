package diff

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible makes one line of untrusted text safe to show. Characters that a
// terminal would obey, hide or pass off as a plain space become escapes such as
// <U+202E>, and bytes that are not UTF-8 become escapes such as <0xFF>. Tabs,
// accents, other scripts and emoji stay.
func Visible(s string) string {
	var b strings.Builder
	copied := 0
	for at, shown := range Escapes(s) {
		b.WriteString(s[copied:at[0]] + shown)
		copied = at[1]
	}
	if copied == 0 {
		return s
	}
	b.WriteString(s[copied:])
	return b.String()
}

// Escapes yields each character that [Visible] replaces: the offsets at which
// it starts and ends, and what is shown in its place.
func Escapes(s string) iter.Seq2[[2]int, string] {
	return func(yield func([2]int, string) bool) {
		for i, r := range suspects(s) {
			size, shown := 1, fmt.Sprintf("<0x%02X>", s[i])
			if r != invalid {
				size, shown = utf8.RuneLen(r), fmt.Sprintf("<U+%04X>", r)
			}
			if !yield([2]int{i, i + size}, shown) {
				return
			}
		}
	}
}

// AddsHidden reports whether after has lines, not found in before, that hold
// control, bidirectional or invisible characters. Everyday ones do not count:
// CRLF, a leading byte order mark, form feeds, wide and no-break spaces, and
// emoji sequences. It is false for binary content.
func AddsHidden(before, after []byte) bool {
	if IsBinary(after) {
		return false
	}
	added := map[string]int{}
	for line := range hiddenLines(after) {
		added[line]++
	}
	if len(added) == 0 {
		return false
	}
	for line := range hiddenLines(before) {
		added[line]--
	}
	for _, n := range added {
		if n > 0 {
			return true
		}
	}
	return false
}

func hiddenLines(content []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(strings.TrimPrefix(string(content), bom)) {
			if text, _ := CutEnding(line); hasHidden(text) && !yield(text) {
				return
			}
		}
	}
}

func hasHidden(line string) bool {
	for _, r := range suspects(line) {
		if r != invalid && r != '\f' && !unicode.Is(unicode.Zs, r) {
			return true
		}
	}
	return false
}

// invalid stands for a byte that is not UTF-8.
const invalid rune = -1

// suspects yields the offset and value of each character that needs an escape.
func suspects(s string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		for i := 0; i < len(s); {
			if c := s[i]; ' ' <= c && c <= '~' || c == '\t' {
				i++
				continue
			}
			if n := flagLen(s[i:]); n > 0 {
				i += n
				continue
			}
			r, size := utf8.DecodeRuneInString(s[i:])
			if r == utf8.RuneError && size == 1 {
				r = invalid
			}
			if isUnseen(r) && !shapesEmoji(s[:i], r, s[i+size:]) && !yield(i, r) {
				return
			}
			i += size
		}
	}
}

func isUnseen(r rune) bool {
	const brailleBlank, nullNotehead, objectReplacement = 0x2800, 0x1D159, 0xFFFC
	switch r {
	case invalid, brailleBlank, nullNotehead, objectReplacement:
		return true
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector,
		unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}
