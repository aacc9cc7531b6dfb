// Package clip shortens text that is to be shown.
package clip

// Runes returns text in at most limit characters. If it was cut, the last is an ellipsis.
func Runes(text string, limit int) string {
	n, last := 0, 0
	for at := range text {
		if n++; n > limit {
			return text[:last] + "…"
		}
		last = at
	}
	return text
}
