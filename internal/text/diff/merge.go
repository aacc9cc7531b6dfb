package diff

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// The lines around the two sides of a conflict.
const (
	markerOurs   = "<<<<<<< the project"
	markerMiddle = "======="
	markerTheirs = ">>>>>>> the plan"
)

// An edit replaces base[start:end] with lines.
type edit struct {
	start, end int
	lines      []string
	side       int
}

// Merge applies to base both the changes that lead to ours and those that lead
// to theirs. It fails if they differ on the same lines, or insert different
// lines at the same place. Then line is the first such line of base, and merged
// has both sides of each conflict between markers.
func Merge(base, ours, theirs []byte) (merged []byte, line int, ok bool) {
	old := newSide(base).lines
	var edits []edit
	for side, text := range [][]byte{ours, theirs} {
		lines := newSide(text).lines
		for _, d := range align(old, lines) {
			edits = append(edits, edit{d.Start, d.End, lines[d.ReplStart:d.ReplEnd], side})
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out bytes.Buffer
	at := 0
	for len(edits) > 0 {
		n, end := clash(edits)
		start := edits[0].start
		out.WriteString(strings.Join(old[at:start], ""))
		sides := [2]string{rewrite(old, start, end, edits[:n], 0), rewrite(old, start, end, edits[:n], 1)}
		if n == 1 || sides[0] == sides[1] {
			out.WriteString(sides[edits[0].side])
		} else {
			line = cmp.Or(line, edits[1].start+1)
			out.WriteString(marked(sides, EndingsOf(string(ours))))
		}
		at = end
		edits = edits[n:]
	}
	out.WriteString(strings.Join(old[at:], ""))
	return out.Bytes(), line, line == 0
}

// clash counts the first edits that touch one another, and says where they end.
func clash(edits []edit) (n, end int) {
	end = edits[0].end
	for n = 1; n < len(edits); n++ {
		// An insertion right beside another edit has no certain place.
		e := edits[n]
		if e.start > end || e.start == end && e.start != e.end && edits[n-1].start != end {
			break
		}
		end = max(end, e.end)
	}
	return n, end
}

// rewrite returns old[start:end] with one side's edits.
func rewrite(old []string, start, end int, edits []edit, side int) string {
	var lines []string
	for _, e := range edits {
		if e.side == side {
			lines = slices.Concat(lines, old[start:e.start], e.lines)
			start = e.end
		}
	}
	return strings.Join(append(lines, old[start:end]...), "")
}

func marked(sides [2]string, endings Endings) string {
	newline := endings.Convert("\n")
	for i, text := range sides {
		if text != "" && !strings.HasSuffix(text, "\n") {
			sides[i] += newline
		}
	}
	return markerOurs + newline + sides[0] + markerMiddle + newline + sides[1] + markerTheirs + newline
}

// FirstMarker returns the number of the first line that is a marker of [Merge], or 0.
func FirstMarker(text []byte) (line int) {
	for l := range bytes.Lines(text) {
		line++
		if bytes.HasPrefix(l, []byte(markerOurs)) || bytes.HasPrefix(l, []byte(markerTheirs)) {
			return line
		}
	}
	return 0
}
