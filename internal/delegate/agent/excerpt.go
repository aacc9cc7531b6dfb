package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"drawbridge/internal/text/clip"
)

// MaxStderr is how much of a program's standard error a [Decoder] gets.
const MaxStderr = 64 << 10

// An Excerpt keeps the start and the end of what is written to it.
type Excerpt struct {
	Limit      int
	head, tail []byte
	cut        bool
}

func (e *Excerpt) Write(p []byte) (int, error) {
	n := min(len(p), e.Limit/2-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	if over := len(e.tail) - e.Limit/2; over > 0 {
		e.tail = e.tail[:copy(e.tail, e.tail[over:])]
		e.cut = true
	}
	return len(p), nil
}

func (e *Excerpt) String() string {
	gap := ""
	if e.cut {
		gap = "\n…\n"
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(e.tail), "\uFFFD")
}

// longestKey bounds what [head] and [Tail] give up to keep a key in one piece.
const longestKey = 400

const keyCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+/=."

// head is [clip.Bytes] for text that is yet to be redacted. It leaves out a word that
// the cut would split, since part of a key would not be recognised. It copies
// what it keeps, so that a huge event can be freed.
func head(text string, limit int) string {
	if len(text) > limit && strings.IndexByte(keyCharacters, text[limit]) >= 0 {
		if whole := len(strings.TrimRight(text[:limit], keyCharacters)); limit-whole <= longestKey {
			limit = whole
		}
	}
	return strings.Clone(clip.Bytes(text, limit))
}

// Tail returns the last words of a program's standard error, none of them split.
func Tail(stderr string) string {
	stderr = strings.TrimSpace(stderr)
	tail := stderr[max(0, len(stderr)-maxDetail/2):]
	if rest := strings.TrimLeft(tail, keyCharacters); len(tail) < len(stderr) && len(tail)-len(rest) <= longestKey {
		tail = rest
	}
	return strings.ToValidUTF8(strings.TrimSpace(tail), "")
}

// An Output is the start of what a tool returned. Decoding all of it, which can
// be megabytes, would copy it several times.
type Output string

// UnmarshalJSON leaves the output empty if data is not a string.
func (o *Output) UnmarshalJSON(data []byte) error {
	const escape = len(`\u0000`)
	// A cut inside an escape does not parse, and is tried again a byte earlier.
	for n := min(len(data)-1, 2*escape*maxDetail); n > 0 && data[0] == '"'; n-- {
		if json.Unmarshal(append(data[:n:n], '"'), (*string)(o)) == nil {
			break
		}
	}
	return nil
}

const maxWord = 200

// Word bounds what is kept of a field that should be a word or an id.
func Word(text string) string { return strings.Clone(clip.Bytes(text, maxWord)) }

// Mentions reports whether text has one of the lower-case phrases, in any case.
// It is for a CLI's own messages, and never for the model's.
func Mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
