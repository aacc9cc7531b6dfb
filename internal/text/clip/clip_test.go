package clip

import "testing"

func TestRunesCountsCharacters(t *testing.T) {
	for text, want := range map[string]string{"": "", "Zoë": "Zoë", "Zoës": "Zo…", "日本語です": "日本…"} {
		if got := Runes(text, 3); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
