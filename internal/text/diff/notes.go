package diff

import (
	"fmt"
	"slices"
	"strings"
)

const bom = "\uFEFF"

// converted reports whether one side has only LF, and the other only CRLF.
func converted(a, b side) bool {
	return a.endings == LF && b.endings == CRLF || a.endings == CRLF && b.endings == LF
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
	case a.endings == b.endings || b.endings == NoLines:
	case converted(a, b):
		out = append(out, fmt.Sprintf("line endings change from %v to %v throughout; lines with no other change are left out", a.endings.inWords(), b.endings.inWords()))
	case a.endings != NoLines:
		out = append(out, fmt.Sprintf("line endings change from %v to %v", a.endings.inWords(), b.endings.inWords()))
	case b.endings != LF:
		// A script with CRLF endings does not run as it reads.
		out = append(out, fmt.Sprintf("line endings are %v", b.endings.inWords()))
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
