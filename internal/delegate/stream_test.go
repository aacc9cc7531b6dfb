package delegate

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// feed returns the lines of a stream that arrives in pieces of size+1 bytes.
func feed(stream string, size uint8, limit int) (lines []string, anyCut bool) {
	r := &eventReader{limit: limit, emit: func(line []byte, cut bool) { lines, anyCut = append(lines, string(line)), anyCut || cut }}
	for piece := range slices.Chunk([]byte(stream), int(size)+1) {
		_, _ = r.Write(piece)
	}
	r.flush()
	return lines, anyCut
}

func FuzzLinesDoNotDependOnHowTheyArrive(f *testing.F) {
	f.Add("{\"a\":1}\r\n\n  \n\xff\nlast", uint8(3))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		var want []string
		for line := range strings.Lines(stream) {
			if line = strings.TrimSpace(line); line != "" {
				want = append(want, line)
			}
		}
		if got, cut := feed(stream, size, maxEvent); cut || !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// The unit is the inside of a JSON string, so that every way to escape is tried.
func FuzzAnOversizedEventStaysJSON(f *testing.F) {
	for _, unit := range []string{"x", `\"`, `\\`, "é", `a\u0001`, `😀\n`, `\ud83d\ude00`} {
		f.Add(unit, uint8(len(unit)), uint8(255))
	}
	f.Fuzz(func(t *testing.T, unit string, shift, size uint8) {
		const limit = 16 * stringCut
		if len(unit) > stringCut || strings.Contains(unit, "\n") || json.Unmarshal([]byte(`"`+unit+`"`), new(string)) != nil {
			t.Skip()
		}
		text := `"` + strings.Repeat("-", int(shift)) + strings.Repeat(unit+".", limit*5/4/(len(unit)+1)) + `"`
		lines, cut := feed(`[`+text+`,`+text+`,"end"]`+"\n"+`"next"`, size, limit)
		var got []string
		if len(lines) != 2 || json.Unmarshal([]byte(lines[0]), &got) != nil || !cut || len(got) != 3 || got[2] != "end" || lines[1] != `"next"` {
			t.Fatalf("got %q, cut %t", lines, cut)
		}
		if utf8.ValidString(unit) && !utf8.ValidString(lines[0]) {
			t.Errorf("a character was split: %q", lines[0])
		}
	})
}
