package diff

import (
	"fmt"
	"slices"
	"strings"
)

const bom = "\uFEFF"

// endings is the set of line endings that a text uses.
type endings int

const (
	lf endings = 1 << iota
	crlf
	mixed = lf | crlf
)

func endingsOf(text string) endings {
	var e endings
	n := strings.Count(text, "\r\n")
	if n > 0 {
		e |= crlf
	}
	if strings.Count(text, "\n") > n {
		e |= lf
	}
	return e
}

func (e endings) String() string { return [...]string{"none", "LF", "CRLF", "mixed LF and CRLF"}[e] }

// converted reports whether one side has only LF, and the other only CRLF.
func converted(a, b side) bool {
	return a.endings == lf && b.endings == crlf || a.endings == crlf && b.endings == lf
}

func withLF(lines []string) []string {
	plain := slices.Clone(lines)
	for i, line := range plain {
		if text, ending := CutEnding(line); ending == "\r\n" {
			plain[i] = text + "\n"
		}
	}
	return plain
}

func notes(a, b side, hunks []Hunk) []string {
	var out []string
	switch {
	case a.endings == b.endings || b.endings == 0:
	case converted(a, b):
		out = append(out, fmt.Sprintf("line endings change from %v to %v throughout; lines with no other change are left out", a.endings, b.endings))
	case a.endings != 0:
		out = append(out, fmt.Sprintf("line endings change from %v to %v", a.endings, b.endings))
	case b.endings != lf:
		// A script with CRLF endings does not run as it reads.
		out = append(out, fmt.Sprintf("line endings are %v", b.endings))
	}
	switch had, has := strings.HasPrefix(a.text, bom), strings.HasPrefix(b.text, bom); {
	case has && !had:
		out = append(out, "a byte order mark is added")
	case had && !has && b.text != "":
		out = append(out, "the byte order mark is removed")
	}
	redacted := func(l Line) bool {
		return l.Op == '+' && b.shown[l.New-1] != b.lines[l.New-1] ||
			l.Op == '-' && a.shown[l.Old-1] != a.lines[l.Old-1]
	}
	if slices.ContainsFunc(hunks, func(h Hunk) bool { return slices.ContainsFunc(h.Lines, redacted) }) {
		out = append(out, "secret values in changed lines are redacted")
	}
	return out
}
