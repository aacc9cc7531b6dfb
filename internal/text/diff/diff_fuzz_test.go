package diff

import (
	"bytes"
	"slices"
	"testing"
)

// spelled makes a line of each byte, so that a short input has several hunks and many equal lines.
func spelled(short []byte) (text []byte) {
	for _, b := range short {
		text = append(text, 'a'+b%16)
		text = append(text, []string{"\n", "\n", "\r\n", ""}[b>>6]...)
	}
	return text
}

func FuzzChosenHunksAreWrittenAsTheyWereShown(f *testing.F) {
	f.Add([]byte("0123456789:;"), []byte("?123456789:>"), uint8(1))
	f.Add([]byte("0123"), []byte("\x80\x81\x85\x83"), uint8(255))
	f.Add([]byte("01\xc2"), []byte("012"), uint8(1))
	f.Fuzz(func(t *testing.T, first, second []byte, choice uint8) {
		before, after := spelled(first), spelled(second)
		shown := Compare(before, after)
		var chosen []int
		shown.Hunks = slices.DeleteFunc(shown.Hunks, func(h Hunk) bool { return choice>>(h.Index%8)&1 == 0 })
		for _, h := range shown.Hunks {
			chosen = append(chosen, h.Index)
		}
		got, hunks := Apply(before, after, chosen)
		want := []byte(patched(before, shown.Hunks))
		if converted(newSide(before), newSide(after)) {
			want = []byte(EndingsOf(string(before)).Convert(string(want)))
		} else if len(chosen) == hunks && !bytes.Equal(got, after) {
			t.Errorf("all hunks give %q, want %q", got, after)
		}
		if hunks != shown.AllHunks || !bytes.Equal(got, want) {
			t.Errorf("hunks %v of %d give %q, want %q", chosen, hunks, got, want)
		}
	})
}

// patched reads hunks as a person does.
func patched(before []byte, hunks []Hunk) (text string) {
	old, next := slices.Collect(bytes.Lines(before)), 0
	for _, h := range hunks {
		start := h.OldStart - min(1, h.OldLines)
		text += string(bytes.Join(old[next:start], nil))
		for _, l := range h.Lines {
			if l.Op != '-' {
				text += l.Text + l.Ending
			}
		}
		next = start + h.OldLines
	}
	return text + string(bytes.Join(old[next:], nil))
}

func FuzzAMergeLosesNoLineAndInventsNone(f *testing.F) {
	f.Add([]byte("01234"), []byte("51234"), []byte("01236"))
	f.Add([]byte("012"), []byte("052"), []byte("06\xc2"))
	f.Fuzz(func(t *testing.T, first, second, third []byte) {
		base, ours, theirs := spelled(first), spelled(second), spelled(third)
		for _, other := range [][]byte{base, ours} {
			if got, _, ok := Merge(base, ours, other); !ok || !bytes.Equal(got, ours) {
				t.Fatalf("%q, %q and %q merge as %q", base, ours, other, got)
			}
		}
		merged, _, ok := Merge(base, ours, theirs)
		if swapped, _, swappedOK := Merge(base, theirs, ours); swappedOK != ok || ok && !bytes.Equal(swapped, merged) {
			t.Fatalf("%q, %q and %q merge as %q, and with the sides swapped as %q", base, ours, theirs, merged, swapped)
		}
		if ok != (FirstMarker(merged) == 0) {
			t.Fatalf("%q, %q and %q merge as %q, and success is %t", base, ours, theirs, merged, ok)
		}
		if !ok {
			return
		}
		has := func(text, line []byte) bool {
			return slices.Contains(newSide(text).lines, string(line))
		}
		for _, text := range [][]byte{ours, theirs, merged} {
			for line := range bytes.Lines(text) {
				lost := !has(base, line) && !has(merged, line)
				if lost || !has(ours, line) && !has(theirs, line) {
					t.Fatalf("%q, %q and %q merge as %q, which loses or invents %q", base, ours, theirs, merged, line)
				}
			}
		}
	})
}
