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
			table := Table{Name: c.name, Text: diff.Compare([]byte(c.before), []byte(c.after)), Split: split}
			if got := string(table.HTML()); !strings.Contains(got, c.want) {
				t.Errorf("%q in %s:\n got %s\nwant %s", c.after, c.name, got, c.want)
			}
		}
	}
}

func TestATerminalGetsSyntaxAndWordColour(t *testing.T) {
	text := diff.Compare([]byte("return 1\nif a\n"), []byte("return 1\nif b\x1b\n"))
	got := strings.Join(Terminal("a.go").Lines(text.Hunks[0].Lines), "\n")
	for what, want := range map[string]string{
		"a keyword":      " \x1b[35mreturn\x1b[0m",
		"a removed word": "\x1b[1;48;5;124;38;5;255ma\x1b[0m",
		"an added line":  "\x1b[32m+\x1b[0m\x1b[48;5;22;38;5;219mif\x1b[0m",
		"an escape":      "\x1b[7;33m<U+001B>\x1b[0m",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not %q in %q", what, want, got)
		}
	}
}

func FuzzEveryLineIsShownWholeAndAsText(f *testing.F) {
	for i := range languages {
		f.Add(uint8(i), "if a < b { \"x\\\n/* é 👩‍💻\n", "if a </td><script> { 'x\\\n<!-- \u200b 👩‍🔬\xff`")
	}
	cells, ours := regexp.MustCompile(`<td class="code[^>]*>(.*?)</td>`), regexp.MustCompile(`</?(span|mark)[^>]*>`)
	styles := regexp.MustCompile("\x1b\\[[0-9;]+m")
	f.Fuzz(func(t *testing.T, language uint8, before, after string) {
		text := diff.Compare([]byte(before), []byte(after))
		text.MixedEndings = false
		name := strings.Fields(languages[int(language)%len(languages)].files)[0]
		found := cells.FindAllStringSubmatch(string(Table{Name: name, Text: text}.HTML()), -1)
		for _, h := range text.Hunks {
			painted := Terminal(name).Lines(h.Lines)
			for i, l := range h.Lines {
				if got, want := styles.ReplaceAllString(painted[i], ""), string(l.Op)+diff.Visible(l.Text); got != want {
					t.Fatalf("a terminal gets %q, want %q", got, want)
				}
				if got, want := ours.ReplaceAllString(found[0][1], ""), html.EscapeString(diff.Visible(l.Text)); got != want {
					t.Fatalf("got %q, want %q", got, want)
				}
				found = found[1:]
			}
		}
	})
}
