// Package configfile changes one entry of a user's JSON, JSONC, TOML or YAML
// file and keeps every other byte.
//
// A parser finds the entry, and the text is spliced there. The result is parsed
// again, and refused unless it differs from the original in that entry alone.
package configfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/textfile"
)

// Format is the language of a file.
type Format int

// The formats that can be edited. JSONC allows comments and trailing commas.
const (
	JSON Format = iota
	JSONC
	TOML
	YAML
)

// MaxSize is the size of the largest file, in bytes.
const MaxSize = 16 << 20

// SyntaxError says where a file stops making sense. Lines count from 1.
type SyntaxError struct {
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Undo says what Set added besides the entry. It holds no positions, so it
// outlasts other edits to the file. It is comparable and can be stored as JSON.
type Undo struct {
	Parents int    `json:"parents,omitempty"` // how many of the entry's nearest parents were made
	Root    bool   `json:"root,omitempty"`    // a JSON file's outer braces, or a TOML key's table header, were made
	Braces  string `json:"braces,omitempty"`  // the empty braces that were filled, as they were written
	Null    string `json:"null,omitempty"`    // the empty value that was replaced, as it was written
	Own     bool   `json:"own,omitempty"`     // Null was the entry's own value, not a parent's
}

// A document is parsed text. Its methods return new text.
type document interface {
	// tree is the content: an object, unless the file is of no use as settings.
	tree() *value
	// insert adds v at path, of which the first have keys exist as objects.
	insert(path []string, have int, v *value) (string, Undo)
	// replace changes an existing value. If that was null, was is how it was written.
	replace(path []string, v *value) (text, was string)
	// remove takes out an entry, and writes braces if that leaves a pair empty.
	remove(path []string, braces string) string
	// bare reports whether the value at path holds neither entries nor comments.
	bare(path []string) bool
	// restore puts back a null, spelt as replace reported it.
	restore(path []string, was string) string
	// unroot reverses Undo.Root for the entry at path, if nothing else needs it.
	unroot(path []string) string
}

func (f Format) parse(text string) (document, error) {
	switch f {
	case JSON, JSONC:
		return parseJSON(text, f == JSONC)
	case TOML:
		return parseTOML(text)
	case YAML:
		return parseYAML(text)
	}
	return nil, fault.New(fault.InvalidInput, "unknown settings format %d", int(f))
}

func (f Format) open(data []byte) (document, textfile.Encoding, error) {
	if len(data) > MaxSize {
		return nil, textfile.UTF8, fault.New(fault.InvalidState, "the file is larger than %d MiB", MaxSize>>20).
			Then(byHand)
	}
	text, enc, ok := textfile.Edit(data)
	if !ok {
		return nil, enc, &SyntaxError{1, "the file starts as UTF-16 but is not valid UTF-16"}
	}
	// Parsers disagree on whether one ends a line, and so a comment.
	if before, _, found := strings.Cut(strings.ReplaceAll(text, "\r\n", "\n"), "\r"); found {
		return nil, enc, &SyntaxError{lineNumber(before, len(before)), "a line ends in a lone carriage return, not in LF or CRLF"}
	}
	doc, err := f.parse(text)
	if err == nil && doc.tree().kind != object {
		err = &SyntaxError{1, "the file holds a list or a single value, not named settings"}
	}
	if bad, ok := errors.AsType[*SyntaxError](err); ok {
		bad.Reason += f.unseen(text, bad.Line)
	}
	return doc, enc, err
}

// unseen points out likely causes of an error that an editor does not show.
func (f Format) unseen(text string, number int) string {
	lines := strings.SplitN(text, "\n", number+1)
	switch line := lines[max(1, min(number, len(lines)))-1]; {
	case strings.Contains(line, "\u00a0"):
		return " (the line has a no-break space)"
	case f == YAML && strings.Contains(indentAt(line, 0), "\t"):
		return " (the line is indented with a tab)"
	}
	return ""
}

// Get returns the value at path as JSON, or nil if there is none.
func Get(f Format, text []byte, path ...string) (json.RawMessage, error) {
	doc, _, err := f.open(text)
	if err != nil {
		return nil, err
	}
	if v := doc.tree().at(path); v != nil {
		return json.RawMessage(compactJSON.inline(v)), nil
	}
	return nil, nil
}

// Set puts a JSON value at path, making parents as needed. It returns text
// itself when the value is already equal. Undo does not keep a value that was
// overwritten, unless that was null.
func Set(f Format, text []byte, raw json.RawMessage, path ...string) ([]byte, Undo, error) {
	v, err := parseValue(raw)
	if err != nil || len(path) == 0 {
		return nil, Undo{}, fault.New(fault.InvalidInput, "a setting needs a name and a JSON value")
	}
	doc, enc, err := f.open(text)
	if err != nil {
		return nil, Undo{}, err
	}
	have, old := doc.tree().reach(path)
	var edited string
	var undo Undo
	switch {
	case have == len(path) && old.equal(v):
		return text, Undo{}, nil
	case have == len(path) || old.isNull():
		edited, undo.Null = doc.replace(path[:have], nest(path[have:], v))
		undo.Own = have == len(path) && undo.Null != ""
	case old.kind == object:
		edited, undo = doc.insert(path, have, v)
	default:
		return nil, Undo{}, fault.New(fault.InvalidState, "%s holds a list or a single value, not named settings", dotted(path[:have])).
			Then("correct or remove it")
	}
	undo.Parents = max(0, len(path)-have-1)
	after, err := f.parse(edited)
	if err != nil || !after.tree().at(path).equal(v) || !equalBut(doc.tree(), after.tree(), path) {
		return nil, Undo{}, f.refusal(path)
	}
	if len(edited) > MaxSize {
		return nil, Undo{}, fault.New(fault.InvalidState, "the file would grow past %d MiB", MaxSize>>20).Then(byHand)
	}
	return enc.Encode(edited), undo, nil
}

// Delete takes the entry out, with the parents that undo says Set made if they
// are now empty. Delete after a Set that added the entry gives the original
// bytes. It returns text itself when there is no such entry.
func Delete(f Format, text []byte, undo Undo, path ...string) ([]byte, error) {
	if len(path) == 0 {
		return nil, fault.New(fault.InvalidInput, "a setting needs a name")
	}
	before, enc, err := f.open(text)
	if err != nil {
		return nil, err
	}
	old := before.tree().at(path)
	if old == nil {
		return text, nil
	}
	doc, edited := before, ""
	step := func(next string) {
		if err == nil {
			var parsed document
			if parsed, err = f.parse(next); err == nil {
				doc, edited = parsed, next
			}
		}
	}
	top := max(1, len(path)-max(0, undo.Parents)) // the length of the shortest path that Set made
	if undo.Own {
		step(doc.restore(path, undo.Null))
	} else {
		for n := len(path); n >= top && (n == len(path) || doc.bare(path[:n])); n-- {
			braces := "{}"
			if n == top && undo.Braces != "" {
				braces = undo.Braces
			}
			step(doc.remove(path[:n], braces))
		}
		if undo.Null != "" && top > 1 && doc.bare(path[:top-1]) {
			step(doc.restore(path[:top-1], undo.Null))
		}
	}
	if undo.Root {
		step(doc.unroot(path))
	}
	stayed := doc.tree().at(path).equal(old) && !undo.Own
	if err != nil || stayed || !equalBut(before.tree(), doc.tree(), path) {
		return nil, f.refusal(path)
	}
	return enc.Encode(edited), nil
}

const byHand = "make the change by hand"

func (f Format) refusal(path []string) error {
	why := "the way the file is written"
	if f == YAML {
		why = "an anchor, an alias or " + why
	}
	return fault.New(fault.InvalidState, "cannot change %s and nothing else, because of %s", dotted(path), why).
		Then(byHand)
}

func dotted(path []string) string {
	keys := make([]string, len(path))
	for i, key := range path {
		keys[i] = tomlKey(key)
	}
	return strings.Join(keys, ".")
}
