package pack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/plainjson"
	"drawbridge/internal/text/textfile"
)

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidInput, format, args...)
}

// readFile reads a regular file of at most limit bytes.
func readFile(root *os.Root, name string, limit int64) ([]byte, error) {
	info, err := root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, invalid("%s: %w", name, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, invalid("%s is not a regular file", name)
	case info.Size() > limit:
		return nil, invalid("%s is larger than %d MiB", name, limit>>20)
	}
	return root.ReadFile(name)
}

// readJSON returns the text of a well-formed document, as UTF-8 without a mark.
func readJSON(root *os.Root, name string, limit int64) ([]byte, error) {
	data, err := readFile(root, name, limit)
	if err != nil {
		return nil, err
	}
	data = textfile.Decode(data)
	return data, wellFormed(name, data)
}

func wellFormed(name string, data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return invalid("%s is empty", name)
	}
	if err := plainjson.Check(data); err != nil {
		return invalid("%s, line %d: %v", name, plainjson.MistakeLine(data, err), err).
			Then("write plain JSON, without comments or trailing commas")
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	if err := distinctKeys(tokens); err != nil {
		line := 1 + bytes.Count(data[:tokens.InputOffset()], []byte("\n"))
		return invalid("%s, line %d: %v", name, line, err).Then("keep one of them")
	}
	return nil
}

// distinctKeys reads one value. Parsers disagree on which of two equal keys wins.
func distinctKeys(tokens *json.Decoder) error {
	open, err := tokens.Token()
	if _, nested := open.(json.Delim); err != nil || !nested {
		return err
	}
	for seen := map[json.Token]bool{}; tokens.More(); {
		if open == json.Delim('{') {
			key, err := tokens.Token()
			if err != nil {
				return err
			}
			if seen[key] {
				return fmt.Errorf("the key %q appears twice", key)
			}
			seen[key] = true
		}
		if err := distinctKeys(tokens); err != nil {
			return err
		}
	}
	_, err = tokens.Token()
	return err
}

// decodeClosed decodes under a closed schema, which v's type describes. Unlike
// encoding/json it refuses null, and a key in the wrong case.
func decodeClosed[T any](where string, data []byte, v *T) error {
	if err := conform(data, reflect.TypeFor[T](), ""); err != nil {
		return invalid("%s: %w", where, err)
	}
	return json.Unmarshal(data, v)
}

func conform(data json.RawMessage, t reflect.Type, at string) error {
	expect := func(into any, kind string) error {
		if string(bytes.TrimSpace(data)) != "null" && json.Unmarshal(data, into) == nil {
			return nil
		}
		if at == "" {
			return fmt.Errorf("this must be %s", kind)
		}
		return fmt.Errorf("%s must be %s", at, kind)
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage]():
		return nil
	case kind == reflect.Pointer:
		return conform(data, t.Elem(), at)
	case kind == reflect.String:
		return expect(new(string), "a string")
	case kind == reflect.Bool:
		return expect(new(bool), "true or false")
	case kind == reflect.Int:
		return expect(new(int), "a whole number")
	case kind == reflect.Slice:
		var items []json.RawMessage
		err := expect(&items, "a list")
		for i := 0; i < len(items) && err == nil; i++ {
			err = conform(items[i], t.Elem(), fmt.Sprintf("%s[%d]", at, i))
		}
		return err
	}
	var members map[string]json.RawMessage
	if err := expect(&members, "an object"); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		at := strings.TrimPrefix(at+"."+key, ".")
		member, known := memberType(t, key)
		if member == nil {
			return fmt.Errorf("%q is not a known field; there are %s", at, strings.Join(known, ", "))
		}
		if err := conform(members[key], member, at); err != nil {
			return err
		}
	}
	return nil
}

// memberType returns the type of t's member, or else the keys that t has.
func memberType(t reflect.Type, key string) (member reflect.Type, known []string) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			if name == key {
				return field.Type, nil
			}
			known = append(known, name)
		}
	}
	return nil, known
}

// jsonFile renders a manifest. Ours hold nothing that can fail to encode.
func jsonFile(v any) file {
	text, err := plainjson.Indented(v)
	if err != nil {
		panic(err)
	}
	return file{data: text}
}
