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
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"drawbridge/internal/secret"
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
}

// Text is the difference between two texts.
type Text struct {
	Hunks          []Hunk
	Added, Removed int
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
func Similar(a, b []byte) bool {
	unmatched, total, shared := map[string]int{}, 0, 0
	for line := range bytes.Lines(a) {
		unmatched[string(line)]++
		total++
	}
	for line := range bytes.Lines(b) {
		if unmatched[string(line)] > 0 {
			unmatched[string(line)]--
			shared += 2
		}
		total++
	}
	return 2*shared >= total
}

// IsBinary reports whether content holds a NUL byte. Text in an encoding such
// as Latin-1 is not binary.
func IsBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// Compare returns the changes that turn before into after. A line whose secret
// changed is a changed line, although neither value is shown.
func Compare(before, after []byte) Text {
	if bytes.Equal(before, after) {
		return Text{}
	}
	a, b := newSide(before), newSide(after)
	from, to := a.lines, b.lines
	t := Text{MixedEndings: a.endings == Mixed || b.endings == Mixed}
	if converted(a, b) {
		from, to = withLF(from), withLF(to)
	}
	for edits := align(from, to); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		t.addHunk(a, b, edits[:n])
		edits = edits[n:]
	}
	t.Notes = notes(a, b, t.Hunks)
	return t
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
	s := side{text: text, lines: slices.Collect(strings.Lines(text)), endings: EndingsOf(text)}
	s.shown = s.lines
	if redacted := secret.Redact(text); redacted != text {
		s.shown = slices.Collect(strings.Lines(redacted))
	}
	return s
}

// addHunk appends the hunk for edits that lie close enough to share context.
func (t *Text) addHunk(a, b side, edits []lcs.Diff) {
	lead := min(contextLines, edits[0].Start)
	i, j := edits[0].Start-lead, edits[0].ReplStart-lead
	h := Hunk{OldStart: i, NewStart: j}
	add := func(op byte, shown string, oldNumber, newNumber int) {
		text, ending := CutEnding(shown)
		h.Lines = append(h.Lines, Line{Op: op, Text: text, Old: oldNumber, New: newNumber, Ending: ending})
	}
	keepUntil := func(end int) {
		for ; i < end; i, j = i+1, j+1 {
			// A line may be part of a private key on one side only.
			shown := b.shown[j]
			if shown == b.lines[j] {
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
	keepUntil(min(i+contextLines, len(a.lines)))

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
