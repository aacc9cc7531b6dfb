package diff

import (
	"slices"
	"strings"
)

// Apply returns before with only those hunks of the comparison that have these indexes.
// A change of every line's ending belongs to no hunk, and is not made.
func Apply(before, after []byte, chosen []int) (text []byte, hunks int) {
	a, b := newSide(before), newSide(after)
	groups := hunksOf(a, b)
	at := 0
	for i, edits := range groups {
		if !slices.Contains(chosen, i) {
			continue
		}
		for _, e := range edits {
			lines := strings.Join(b.lines[e.ReplStart:e.ReplEnd], "")
			if converted(a, b) {
				lines = a.endings.Convert(lines)
			}
			text = append(text, strings.Join(a.lines[at:e.Start], "")+lines...)
			at = e.End
		}
	}
	return append(text, strings.Join(a.lines[at:], "")...), len(groups)
}

// Count returns how many lines [Compare] would show as added and removed, at less cost.
func Count(before, after []byte) (added, removed int) {
	for _, e := range slices.Concat(hunksOf(newSide(before), newSide(after))...) {
		added += e.ReplEnd - e.ReplStart
		removed += e.End - e.Start
	}
	return added, removed
}

// Follow returns the number in after of a line of before, or 0 if that has changed.
func Follow(before, after []byte, line int) int {
	shift := 0
	for _, e := range align(newSide(before).lines, newSide(after).lines) {
		switch {
		case line <= e.Start:
			return line + shift
		case line <= e.End:
			return 0
		}
		shift = e.ReplEnd - e.End
	}
	return line + shift
}

// SameEdit reports whether two hunks remove and add the same lines, wherever they are.
func (h Hunk) SameEdit(other Hunk) bool {
	changed := func(lines []Line) []Line {
		return slices.DeleteFunc(slices.Clone(lines), func(l Line) bool { return l.Op == ' ' })
	}
	return slices.EqualFunc(changed(h.Lines), changed(other.Lines), func(a, b Line) bool {
		return a.Op == b.Op && a.Text == b.Text
	})
}
