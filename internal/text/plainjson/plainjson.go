// Package plainjson is JSON as people read it: written with <, > and & as they
// are, and with a mistake placed on its line.
package plainjson

import (
	"bytes"
	"encoding/json"
	"errors"
)

// Compact returns v without a line break.
func Compact(v any) ([]byte, error) {
	line, err := Line(v)
	return bytes.TrimSuffix(line, []byte("\n")), err
}

// Line returns v as one whole line.
func Line(v any) ([]byte, error) { return encode(v, "") }

// Indented returns v as whole lines, indented by two spaces.
func Indented(v any) ([]byte, error) { return encode(v, "  ") }

func encode(v any, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(v)
	return text.Bytes(), err
}

// Check returns the first mistake of syntax in text, or nil.
func Check(text []byte) error { return json.Unmarshal(text, new(json.RawMessage)) }

// MistakeLine returns the line, from 1, at which err says that text is not JSON.
// It is 0 for any other error, and for none.
func MistakeLine(text []byte, err error) int {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return 0
	}
	// The offset is just past the mistake, which may itself be a line break.
	before := min(max(0, int(syntax.Offset)-1), len(text))
	return 1 + bytes.Count(text[:before], []byte("\n"))
}
