package diff

import "testing"

const scotland = blackFlag + "\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"

func TestVisibleKeepsOrdinaryText(t *testing.T) {
	for _, s := range []string{
		"", "a\tb", "café e\u0301 日本語 שלום \uFFFD", "⚠\uFE0F 1\uFE0F\u20E3 ↔\uFE0F", "👩🏽\u200D💻", "❤\uFE0F\u200D🔥", scotland,
	} {
		if got := Visible(s); got != s {
			t.Errorf("Visible(%q) = %q", s, got)
		}
	}
}

func TestVisibleEscapes(t *testing.T) {
	for _, tt := range []struct{ in, want string }{
		{"\x1b[2K\r\n\b\x7f\u009B", "<U+001B>[2K<U+000D><U+000A><U+0008><U+007F><U+009B>"},
		{"a\u202Eb\u2066", "a<U+202E>b<U+2066>"},
		{"a\u200B\u200Db\u00AD\u034F", "a<U+200B><U+200D>b<U+00AD><U+034F>"},
		{"\u3164\uFFA0\u115F\u2800", "<U+3164><U+FFA0><U+115F><U+2800>"},
		{"\u2028\u2029\u00A0\u3000", "<U+2028><U+2029><U+00A0><U+3000>"},
		{"a\uFE0F 1\uFE0F 😀\uFE0F\uFE0F\U000E0100", "a<U+FE0F> 1<U+FE0F> 😀\uFE0F<U+FE0F><U+E0100>"},
		{blackFlag + "\U000E0068\U000E007F", blackFlag + "<U+E0068><U+E007F>"},
		{"caf\xe9 \xff", "caf<0xE9> <0xFF>"},
	} {
		if got := Visible(tt.in); got != tt.want {
			t.Errorf("Visible(%q) = %q, want %q", tt.in, got, tt.want)
		}
	}
}

func TestAddsHidden(t *testing.T) {
	for _, tt := range []struct {
		before, after string
		want          bool
	}{
		{"", "a\u202Eb\n", true},
		{"", "a\rb\n", true},
		{"", "a\n" + bom + "b\n", true},
		{"", "a\u2028b", true},
		{"a\u200B\n", "a\u200B\na\u200B\n", true},
		{"a\u200B\n", "new\r\na\u200B\r\n", false},
		{"", bom + "a\r\n\f\u00A0 caf\xe9 👩\u200D💻" + scotland, false},
		{"", "\x00\x1b", false},
	} {
		if got := AddsHidden([]byte(tt.before), []byte(tt.after)); got != tt.want {
			t.Errorf("AddsHidden(%q, %q) = %v", tt.before, tt.after, got)
		}
	}
}
