package diff

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// An edit replaces base[start:end] with lines.
type edit struct {
	start, end int
	lines      []string
}

// Merge applies to base both the changes that lead to ours and those that lead
// to theirs. It fails if they differ on the same lines, or insert different
// lines at the same place; then line is the first such line of base.
func Merge(base, ours, theirs []byte) (merged []byte, line int, ok bool) {
	old := slices.Collect(strings.Lines(string(base)))
	var edits []edit
	for _, side := range [][]byte{ours, theirs} {
		lines := slices.Collect(strings.Lines(string(side)))
		for _, d := range align(old, lines) {
			edits = append(edits, edit{d.Start, d.End, lines[d.ReplStart:d.ReplEnd]})
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	edits = slices.CompactFunc(edits, func(a, b edit) bool { return a.start == b.start && a.end == b.end && slices.Equal(a.lines, b.lines) })
	var out bytes.Buffer
	at := 0
	for i, e := range edits {
		// An insertion right beside another edit has no certain place.
		if i > 0 && (e.start < at || e.start == at && (e.start == e.end || edits[i-1].start == at)) {
			return nil, e.start + 1, false
		}
		out.WriteString(strings.Join(old[at:e.start], ""))
		out.WriteString(strings.Join(e.lines, ""))
		at = e.end
	}
	out.WriteString(strings.Join(old[at:], ""))
	return out.Bytes(), 0, true
}
