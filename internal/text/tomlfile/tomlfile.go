// Package tomlfile reads the TOML files that people write for Drawbridge.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/textfile"
)

const maxSize = 1 << 20

// Versioned is embedded in each file's struct, for its optional version key.
type Versioned struct {
	Version int `toml:"version"`
}

// Read decodes the file at path into v. A missing file leaves v as it is. An
// unknown key is an error, since it may be a misspelt rule.
func Read(path string, v any) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(path); err != nil {
			return nil //nolint:nilerr // only a dangling link is a fault
		}
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxSize) {
		err = errors.New("it is not an ordinary file of at most 1 MiB")
	}
	var data []byte
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return fault.New(fault.InvalidState, "cannot read %s: %w", path, err).Then("mend or remove it")
	}
	return Parse(path, data, v)
}

// Parse is [Read] for content that is at hand.
func Parse(path string, data []byte, v any) error {
	data = textfile.Decode(data)
	var head Versioned
	if toml.Unmarshal(data, &head) == nil && head.Version > 1 {
		return fault.Newer(path, head.Version, 1)
	}
	var table map[string]any
	_ = toml.Unmarshal(data, &table) // the decoder says what is wrong
	if key := spelledTwice(table); key != "" {
		return fault.New(fault.InvalidState, "%s: %q is set twice, with different capitals", path, key).Then("keep one")
	}
	return explain(path, data, toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(v))
}

// spelledTwice finds a key that the decoder, which ignores case, would silently let another override.
func spelledTwice(table map[string]any) string {
	seen := map[string]bool{}
	for key, value := range table {
		key = strings.ToLower(key)
		if seen[key] {
			return key
		}
		seen[key] = true
		if inner, ok := value.(map[string]any); ok {
			if below := spelledTwice(inner); below != "" {
				return key + "." + below
			}
		}
	}
	return ""
}

func explain(path string, data []byte, err error) error {
	if err == nil {
		return nil
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return fault.New(fault.InvalidState, "%s:%d: unknown setting %q", path, line, strings.Join(first.Key(), ".")).
			Then("correct or remove it")
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := bad.Position()
		reason, next := diagnose(strings.TrimPrefix(bad.Error(), "toml: "), characterAt(data, line, column))
		return fault.New(fault.InvalidState, "%s:%d: %s", path, line, reason).Then("%s", next)
	}
	return fault.New(fault.InvalidState, "%s: %w", path, err).Then("correct it")
}

// diagnose rewords the parser's complaints about Go types, and about characters
// that an editor does not show or that come with text pasted from a web page.
func diagnose(complaint string, at rune) (reason, next string) {
	switch {
	case strings.HasPrefix(complaint, "cannot decode"):
		return "the value has the wrong type", `write text in quotes, a list as ["a", "b"], and numbers, true and false without quotes`
	case strings.Contains(complaint, "U+000D"):
		return "a line ends in a lone carriage return", "save the file with LF or CRLF line endings"
	case at >= utf8.RuneSelf && at != utf8.RuneError:
		return fmt.Sprintf("the character %U cannot stand outside quotes", at), "retype the line with plain spaces and straight quotes"
	}
	return complaint, "correct that line"
}

// characterAt takes a line and a column in bytes, both counted from 1.
func characterAt(data []byte, line, column int) rune {
	lines := bytes.Split(data, []byte("\n"))
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return utf8.RuneError
	}
	r, _ := utf8.DecodeRune(lines[line-1][column-1:])
	return r
}
