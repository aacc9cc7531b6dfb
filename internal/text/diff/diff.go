// Package diff compares two versions of a file for a person to review.
//
// The content is untrusted, so it must not be able to disguise itself: lines
// are compared byte for byte, and whatever a terminal would hide or obey is
// shown as an escape. Only a change to every line's ending is told in a note
// instead, since an edit could hide among so many changed lines. Secrets are
// redacted from the text that is shown.
package diff

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"drawbridge/internal/secret"
	"drawbridge/internal/text/human"
)

const contextLines = 3

// A Line is one line of a hunk.
type Line struct {
	Op       byte   // ' ', '+' or '-'
	Text     string // without its ending; redacted, but not yet made [Visible]
	Old, New int    // line numbers from 1, or 0 on the side that lacks the line
	Ending   string // "\n", "\r\n", or "" for a last line that has none
	Remark   string // a warning about an added line
}

// A Hunk is a run of changes with the lines around them. As in a unified diff,
// a side without lines starts at the line before the hunk.
type Hunk struct {
	OldStart, OldLines int
	NewStart, NewLines int
	Lines              []Line
	// Index is the hunk's place among all of the file's, whatever the [Options].
	Index int
}

// Options say how to show a comparison. They do not change what its hunks are.
type Options struct {
	// More is how many more lines to show around each hunk.
	More int
	// HideSpace shows as unchanged the lines in which only white space changes.
	HideSpace bool
}

// Text is the difference between two texts.
type Text struct {
	Hunks          []Hunk
	Added, Removed int
	// AllHunks counts the hunks, with those that hold only white space and are not shown.
	AllHunks int
	// Lines is the length of the longer side.
	Lines int
	// Notes point out changes that are easy to overlook in the hunks.
	Notes []string
	// MixedEndings is set when one side has both LF and CRLF, so that a display
	// has to mark the lines that end in CRLF.
	MixedEndings bool
}

// Remark puts warnings beside added lines, by their numbers.
func (t Text) Remark(byLine map[int]string) {
	for _, h := range t.Hunks {
		for i, l := range h.Lines {
			if l.Op == '+' {
				h.Lines[i].Remark = byLine[l.New]
			}
		}
	}
}

// Similar reports whether two texts share at least half of their lines.
func Similar(a, b []byte) bool { return NewSketch(a).Likeness(NewSketch(b)) >= 0.5 }

// A Sketch stands for a text in many comparisons. It is the sorted hashes of its lines.
type Sketch []uint32

// NewSketch reads a text.
func NewSketch(text []byte) (s Sketch) {
	for line := range bytes.Lines(text) {
		s = append(s, crc32.ChecksumIEEE(line))
	}
	slices.Sort(s)
	return s
}

// Likeness is the share of their lines that two texts have in common, from 0 to 1.
func (s Sketch) Likeness(other Sketch) float64 {
	total, shared := len(s)+len(other), 0
	for len(s) > 0 && len(other) > 0 {
		order := cmp.Compare(s[0], other[0])
		if order == 0 {
			shared += 2
		}
		if order <= 0 {
			s = s[1:]
		}
		if order >= 0 {
			other = other[1:]
		}
	}
	return float64(shared) / float64(max(1, total))
}

// IsBinary reports whether content holds a NUL byte. Text in an encoding such
// as Latin-1 is not binary.
func IsBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// Compare returns the changes that turn before into after. A line whose secret
// changed is a changed line, although neither value is shown.
func Compare(before, after []byte) Text { return Options{}.Compare(before, after) }

// Compare is [Compare] with these options.
func (o Options) Compare(before, after []byte) Text {
	if bytes.Equal(before, after) {
		return Text{}
	}
	a, b := newSide(before), newSide(after)
	a.redact()
	b.redact()
	groups := hunksOf(a, b)
	t := Text{MixedEndings: a.endings == Mixed || b.endings == Mixed, AllHunks: len(groups)}
	t.Lines = max(len(a.lines), len(b.lines))
	shownTo := 0
	for i, edits := range groups {
		// Context reaches neither into the hunk before, nor into the usual context of the next.
		from := max(shownTo, edits[0].Start-contextLines-o.More)
		end := edits[len(edits)-1].End
		shownTo = min(len(a.lines), end+contextLines+o.More)
		if i+1 < len(groups) {
			shownTo = min(shownTo, groups[i+1][0].Start-contextLines)
		}
		lead := pair{from, edits[0].ReplStart - (edits[0].Start - from)}
		if o.HideSpace {
			edits = beyondSpace(a, b, edits)
		}
		if len(edits) > 0 {
			t.addHunk(i, a, b, edits, lead, shownTo)
		} else {
			shownTo = end
		}
	}
	t.Notes = notes(a, b, t.Hunks)
	if hidden := len(groups) - len(t.Hunks); hidden > 0 {
		t.Notes = append(t.Notes, "only white space changes in "+human.Count(hidden, "hidden hunk"))
	}
	return t
}

// hunksOf groups the edits that lie close enough to share context.
func hunksOf(a, b side) (groups [][]lcs.Diff) {
	from, to := a.lines, b.lines
	if converted(a, b) {
		from, to = withLF(from), withLF(to)
	}
	for edits := align(from, to); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		groups = append(groups, edits[:n])
		edits = edits[n:]
	}
	return groups
}

// beyondSpace narrows edits to the lines that differ in more than white space.
func beyondSpace(a, b side, edits []lcs.Diff) (narrowed []lcs.Diff) {
	squeeze := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "")
	squeezed := func(lines []string) (out []string) {
		for _, line := range lines {
			out = append(out, squeeze.Replace(line))
		}
		return out
	}
	for _, e := range edits {
		for _, d := range align(squeezed(a.lines[e.Start:e.End]), squeezed(b.lines[e.ReplStart:e.ReplEnd])) {
			narrowed = append(narrowed, lcs.Diff{
				Start: e.Start + d.Start, End: e.Start + d.End,
				ReplStart: e.ReplStart + d.ReplStart, ReplEnd: e.ReplStart + d.ReplEnd,
			})
		}
	}
	return narrowed
}

// A side is one version of the file. Its lines keep their endings.
type side struct {
	text    string
	lines   []string
	shown   []string // the same lines, redacted
	endings Endings
}

func newSide(content []byte) side {
	text := string(content)
	return side{text: text, lines: slices.Collect(strings.Lines(text)), endings: EndingsOf(text)}
}

func (s *side) redact() {
	s.shown = s.lines
	if redacted := secret.Redact(s.text); redacted != s.text {
		s.shown = slices.Collect(strings.Lines(redacted))
	}
}

// addHunk appends the hunk that begins at lead, and ends before the old line end.
func (t *Text) addHunk(index int, a, b side, edits []lcs.Diff, lead pair, end int) {
	i, j := lead.a, lead.b
	h := Hunk{OldStart: i, NewStart: j, Index: index}
	add := func(op byte, shown string, oldNumber, newNumber int) {
		text, ending := CutEnding(shown)
		h.Lines = append(h.Lines, Line{Op: op, Text: text, Old: oldNumber, New: newNumber, Ending: ending})
	}
	keepUntil := func(end int) {
		for ; i < end; i, j = i+1, j+1 {
			// A line may be part of a private key on one side only.
			shown := b.shown[j]
			if shown == b.lines[j] && a.shown[i] != a.lines[i] {
				shown = a.shown[i]
			}
			add(' ', shown, i+1, j+1)
		}
	}
	for _, e := range edits {
		keepUntil(e.Start)
		h.Lines = slices.Grow(h.Lines, e.End-i+e.ReplEnd-j)
		for ; i < e.End; i++ {
			add('-', a.shown[i], i+1, 0)
			t.Removed++
		}
		for ; j < e.ReplEnd; j++ {
			add('+', b.shown[j], 0, j+1)
			t.Added++
		}
	}
	keepUntil(end)

	h.OldLines = i - h.OldStart
	if h.OldLines > 0 {
		h.OldStart++
	}
	h.NewLines = j - h.NewStart
	if h.NewLines > 0 {
		h.NewStart++
	}
	t.Hunks = append(t.Hunks, h)
}
