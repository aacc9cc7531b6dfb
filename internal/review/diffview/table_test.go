package diffview

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"drawbridge/internal/text/diff"
)

func TestLinesAreColouredAndTheirChangesMarked(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"a.go", "", "return f(1) // why\n", `<span class="tk">return</span> <span class="tf">f</span>(<span class="tn">1</span>) <span class="tc">// why</span>`},
		{"a.go", "", "/* one\nif */ x\n", `<span class="tc">if */</span> x`},
		{"a.JS", "", `"a\"if" + b`, `<span class="ts">&#34;a\&#34;if&#34;</span> + b<span class="no-newline"`},
		{"a.yml", "", "run-on: it's\n", `<span class="tp">run-on</span>: it&#39;s`},
		{"a.txt", "the café is shut\n", "the café is open\n", `the café is <mark>open</mark>`},
		{"a.txt", "nothing alike\n", "other words\n", `add">other words</td>`},
		{"a.txt", "", "a\u202eb\xff\n", `a<span class="escape">&lt;U+202E&gt;</span>b<span class="escape">&lt;0xFF&gt;</span>`},
		{"a.txt", "a\nb\n", "a\r\nb\n", `a<span class="escape">&lt;U+000D&gt;</span>`},
	} {
		for _, split := range []bool{false, true} {
			if got := string(Table(c.name, diff.Compare([]byte(c.before), []byte(c.after)), split)); !strings.Contains(got, c.want) {
				t.Errorf("%q in %s:\n got %s\nwant %s", c.after, c.name, got, c.want)
			}
		}
	}
}

func FuzzEveryLineIsShownWholeAndAsText(f *testing.F) {
	for i := range languages {
		f.Add(uint8(i), "if a < b { \"x\\\n/* é 👩‍💻\n", "if a </td><script> { 'x\\\n<!-- \u200b 👩‍🔬\xff`")
	}
	cells, ours := regexp.MustCompile(`<td class="code[^>]*>(.*?)</td>`), regexp.MustCompile(`</?(span|mark)[^>]*>`)
	f.Fuzz(func(t *testing.T, language uint8, before, after string) {
		text := diff.Compare([]byte(before), []byte(after))
		text.MixedEndings = false
		name := strings.Fields(languages[int(language)%len(languages)].files)[0]
		found := cells.FindAllStringSubmatch(string(Table(name, text, false)), -1)
		for _, h := range text.Hunks {
			for _, l := range h.Lines {
				if got, want := ours.ReplaceAllString(found[0][1], ""), html.EscapeString(diff.Visible(l.Text)); got != want {
					t.Fatalf("got %q, want %q", got, want)
				}
				found = found[1:]
			}
		}
	})
}
