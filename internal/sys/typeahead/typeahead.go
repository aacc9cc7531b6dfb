// Package typeahead drops keys that were typed before a question was shown, so
// that they cannot answer it.
package typeahead

// Discard drops the input that waits at a terminal. Anything else is left as it is.
func Discard(fd int) { _ = flush(fd) }
