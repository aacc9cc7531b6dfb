package diff

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed makes runs repeatable; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func render(t *testing.T, before, after string) string {
	t.Helper()
	var b strings.Builder
	if err := Compare([]byte(before), []byte(after)).Write(&b, Plain{}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestWrite(t *testing.T) {
	const throughout = " throughout; lines with no other change are left out\n"
	key := "ghp_" + strings.Repeat("a1B2", 9)
	for _, tt := range []struct{ name, before, after, want string }{
		{"same", "a\n", "a\n", ""},
		{"created", "", "a\nb\n", "@@ -0,0 +1,2 @@\n+a\n+b\n"},
		{"emptied", "a\n", "", "@@ -1 +0,0 @@\n-a\n"},
		{
			"two hunks", "a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\nc\n",
			"@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n+c\n",
		},
		{"CRLF file", "a\r\nb\r\n", "a\r\nc\r\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{"new CRLF file", "", "a\r\n", "note: line endings are CRLF\n@@ -0,0 +1 @@\n+a\n"},
		{"endings change", "a\n", "a\r\n", "note: line endings change from LF to CRLF" + throughout},
		{"an edit among them", "a\r\nb\r\n", "a\nc\n", "note: line endings change from CRLF to LF" + throughout + "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{"a CR among them", "a\n", "a\r\r\n", "note: line endings change from LF to CRLF" + throughout + "@@ -1 +1 @@\n-a\n+a<U+000D>\n"},
		{"one ending changes", "a\nb\n", "a\nb\r\n", "note: line endings change from LF to mixed LF and CRLF\n@@ -1,2 +1,2 @@\n a\n-b\n+b<U+000D>\n"},
		{"endings swap", "a\nb\r\n", "a\r\nb\n", "@@ -1,2 +1,2 @@\n-a\n-b<U+000D>\n+a<U+000D>\n+b\n"},
		{"lone CR", "", "bad\rgood\n", "@@ -0,0 +1 @@\n+bad<U+000D>good\n"},
		{"BOM added", "a\n", bom + "a\n", "note: a byte order mark is added\n@@ -1 +1 @@\n-a\n+<U+FEFF>a\n"},
		{"BOM removed", bom + "a\n", "a\n", "note: the byte order mark is removed\n@@ -1 +1 @@\n-<U+FEFF>a\n+a\n"},
		{"final newline", "a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"},
		{"key in context", key + "\n", key + "\nb\n", "@@ -1 +1,2 @@\n [REDACTED]\n+b\n"},
		{
			"key changed", key + "\n", key + "2\n",
			"note: secret values in changed lines are redacted\n@@ -1 +1 @@\n-[REDACTED]\n+[REDACTED]\n",
		},
	} {
		if got := render(t, tt.before, tt.after); got != tt.want {
			t.Errorf("%s: got\n%s\nwant\n%s", tt.name, got, tt.want)
		}
	}
}

func TestKeyStaysRedactedWhenItsHeaderIsRemoved(t *testing.T) {
	body := strings.Repeat("a1B2", 16) + "\n"
	if got := render(t, "-----BEGIN "+"PRIVATE KEY-----\n"+body, body); strings.Contains(got, body) {
		t.Errorf("the key is shown:\n%s", got)
	}
}

// apply patches before, checking every line, number and count on the way.
func apply(t rapid.TB, before string, d Text) string {
	old := slices.Collect(strings.Lines(before))
	var out []string
	next := 0
	for _, h := range d.Hunks {
		start := h.OldStart - min(h.OldLines, 1)
		out, next = append(out, old[next:start]...), start
		newStart := len(out)
		for _, l := range h.Lines {
			if l.Op != '+' {
				if next++; l.Old != next || old[next-1] != l.Text+l.Ending {
					t.Fatalf("%+v is not line %d of before", l, next)
				}
			}
			if l.Op != '-' {
				if out = append(out, l.Text+l.Ending); l.New != len(out) {
					t.Fatalf("%+v is not line %d of after", l, len(out))
				}
			}
		}
		if h.OldLines != next-start || h.NewLines != len(out)-newStart || h.NewStart != newStart+min(h.NewLines, 1) {
			t.Fatalf("wrong header %s", h.Header())
		}
	}
	return strings.Join(append(out, old[next:]...), "")
}

func TestHunksTurnBeforeIntoAfter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		variety := rapid.SampledFrom([]int{2, 20, 5000}).Draw(t, "variety")
		line := rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprint(rapid.IntRange(0, variety).Draw(t, "text")) +
				rapid.SampledFrom([]string{"\n", "\n", "\n", "\r\n", "\r", "\xff\n", ""}).Draw(t, "ending")
		})
		var before, after string
		for range rapid.IntRange(0, 30).Draw(t, "passages") {
			n := rapid.IntRange(0, 150).Draw(t, "lines")
			passage := strings.Join(rapid.SliceOfN(line, n, n).Draw(t, "passage"), "")
			sides := rapid.IntRange(1, 3).Draw(t, "sides")
			if sides&1 != 0 {
				before += passage
			}
			if sides&2 != 0 {
				after += passage
			}
		}
		if converted(newSide([]byte(before)), newSide([]byte(after))) {
			t.Skip("a note tells that change")
		}
		if got := apply(t, before, Compare([]byte(before), []byte(after))); got != after {
			t.Fatalf("got %q, want %q", got, after)
		}
	})
}

const largeLines = 100_000

// Each case gives line i of either side, and the most lines that may be added.
var largeCases = []struct {
	name          string
	before, after func(i int) int
	maxAdded      int
}{
	{"rewritten", func(i int) int { return i }, func(i int) int { return -1 - i }, largeLines},
	{"reversed", func(i int) int { return i }, func(i int) int { return largeLines - i }, largeLines},
	{"scattered", func(i int) int { return i }, func(i int) int { return i * min(i%100, 1) }, 1000},
	{"repetitive", func(i int) int { return i % 7 }, func(i int) int { return i % 7 * min(i%100, 1) }, 1000},
	{"shuffled", func(i int) int { return i % 1009 }, func(i int) int { return i * i % 1009 }, largeLines},
}

func large(line func(int) int) []byte {
	var text []byte
	for i := range largeLines {
		text = fmt.Appendf(text, "line %d\n", line(i))
	}
	return text
}

func TestLargeFilesGetTightDiffs(t *testing.T) {
	for _, tt := range largeCases {
		before, after := large(tt.before), large(tt.after)
		d := Compare(before, after)
		if d.Added > tt.maxAdded || d.Added != d.Removed || apply(t, string(before), d) != string(after) {
			t.Errorf("%s: +%d -%d, want an exact diff of at most +%d", tt.name, d.Added, d.Removed, tt.maxAdded)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	for _, tt := range largeCases {
		b.Run(tt.name, func(b *testing.B) {
			before, after := large(tt.before), large(tt.after)
			for b.Loop() {
				Compare(before, after)
			}
		})
	}
}
