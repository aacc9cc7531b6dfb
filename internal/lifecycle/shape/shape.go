// Package shape checks a decoded document against its struct tags.
//
// Text is required unless its JSON tag says omitempty, and the ids in a list are
// unique. The tag oneof lists the allowed values. The tag is:"slug" makes text an
// id, is:"path" holds it inside the project, and is:"repeating" lets ids repeat.
package shape

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/text/plainjson"
	"drawbridge/internal/text/textfile"
)

// Check returns the first fault in what v points to, with its place. It makes
// absent lists and objects empty, since CocoFrame refuses null.
func Check(v any) error { return walk(reflect.ValueOf(v), "", "") }

// Decode reads JSON that a person gave as input, where an unknown field is a slip.
func Decode(name string, data []byte, v any) error {
	data = textfile.Decode(data)
	err := json.Unmarshal(data, new(json.RawMessage))
	if err == nil {
		d := json.NewDecoder(bytes.NewReader(data))
		d.DisallowUnknownFields()
		err = d.Decode(v)
	}
	if line := plainjson.MistakeLine(data, err); line > 0 {
		err = fmt.Errorf("line %d is not JSON: %w", line, err)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace("the value "+wrong.Field), wrong.Value)
	} else if err == nil && string(bytes.TrimSpace(data)) == "null" {
		err = errors.New("it is null")
	}
	if err != nil {
		return Refuse(name, err)
	}
	return nil
}

// Refuse is the error for input of the wrong shape.
func Refuse(name string, err error) error {
	return fault.New(fault.InvalidInput, "cannot use %s: %s", name, strings.TrimPrefix(err.Error(), "json: ")).
		Then("mend it and try again; nothing was saved")
}

func walk(v reflect.Value, at string, tag reflect.StructTag) error {
	optional := strings.Contains(tag.Get("json"), ",omit")
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return walk(v.Elem(), at, tag)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			f := v.Type().Field(i)
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && name != "-" {
				if err := walk(v.Field(i), strings.Trim(at+"."+name, "."), f.Tag); err != nil {
					return err
				}
			}
		}
	case reflect.Map:
		if v.IsNil() && !optional {
			v.Set(reflect.MakeMap(v.Type()))
		}
	case reflect.Slice:
		if v.IsNil() && !optional {
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		}
		return list(v, at, tag)
	case reflect.String:
		if v.String() != "" || !optional {
			return text(v, at, tag)
		}
	}
	return nil
}

func list(v reflect.Value, at string, tag reflect.StructTag) error {
	seen := map[string]bool{}
	for i := range v.Len() {
		item := v.Index(i)
		if err := walk(item, fmt.Sprintf("%s[%d]", at, i), tag); err != nil {
			return err
		}
		if item.Kind() != reflect.Struct || tag.Get("is") == "repeating" {
			continue
		}
		if id := item.FieldByName("ID"); id.IsValid() {
			if seen[id.String()] {
				return fmt.Errorf("%s has the id %.100q twice", at, id.String())
			}
			seen[id.String()] = true
		}
	}
	return nil
}

func text(v reflect.Value, at string, tag reflect.StructTag) error {
	s, allowed := v.String(), strings.Fields(tag.Get("oneof"))
	switch {
	case strings.TrimSpace(s) == "":
		return fmt.Errorf("%s is missing", at)
	case len(allowed) > 0 && !slices.Contains(allowed, s):
		return fmt.Errorf("%s is %.40q, and must be one of %s", at, s, strings.Join(allowed, ", "))
	case tag.Get("is") == "path" && (!fs.ValidPath(s) || strings.ContainsAny(s, `\:`)):
		return fmt.Errorf("%s is %.100q, and must be a path inside the project", at, s)
	case tag.Get("is") == "slug":
		id, err := artifact.Slug(s)
		if err != nil {
			return fmt.Errorf("%s is no id: %s", at, fault.From(err).Message)
		}
		v.SetString(id)
	}
	return nil
}
