package configfile

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type kind int

const (
	literal kind = iota // a number, true, false or null
	str
	array
	object
)

// A value is content, whatever format it came from. Objects keep their order.
type value struct {
	kind   kind
	text   string
	items  []*value
	keys   []string
	fields map[string]*value
}

func newObject() *value { return &value{kind: object, fields: map[string]*value{}} }

// put lets the last of two equal keys win, as the clients' JSON parsers do.
func (v *value) put(key string, field *value) {
	if v.fields[key] == nil {
		v.keys = append(v.keys, key)
	}
	v.fields[key] = field
}

// nest wraps v in an object for each key of path.
func nest(path []string, v *value) *value {
	for _, key := range slices.Backward(path) {
		outer := newObject()
		outer.put(key, v)
		v = outer
	}
	return v
}

// fromGo converts what the TOML and YAML libraries decode.
func fromGo(decoded any) *value {
	switch r := reflect.ValueOf(decoded); {
	case decoded == nil:
		return &value{text: "null"}
	case r.Kind() == reflect.Map:
		v := newObject()
		for key, field := range r.Seq2() {
			name, ok := key.Interface().(string)
			if !ok {
				name = fmt.Sprintf("%v (%[1]T)", key.Interface())
			}
			v.put(name, fromGo(field.Interface()))
		}
		slices.Sort(v.keys)
		return v
	case r.Kind() == reflect.Slice:
		v := &value{kind: array}
		for _, item := range r.Seq2() {
			v.items = append(v.items, fromGo(item.Interface()))
		}
		return v
	case r.Kind() == reflect.Bool, r.CanInt(), r.CanUint(), r.CanFloat() &&
		!math.IsNaN(r.Float()) && !math.IsInf(r.Float(), 0):
		return &value{text: fmt.Sprint(decoded)}
	}
	return &value{kind: str, text: fmt.Sprint(decoded)}
}

// reach follows path as far as it exists.
func (v *value) reach(path []string) (int, *value) {
	for i, key := range path {
		if v.fields[key] == nil {
			return i, v
		}
		v = v.fields[key]
	}
	return len(path), v
}

func (v *value) at(path []string) *value {
	if n, found := v.reach(path); n == len(path) {
		return found
	}
	return nil
}

func (v *value) isNull() bool { return v != nil && v.kind == literal && v.text == "null" }

func (v *value) isEmpty() bool { return v.isNull() || v != nil && v.kind == object && len(v.keys) == 0 }

func (v *value) equal(w *value) bool {
	if v == nil || w == nil {
		return v == w
	}
	if v.kind != w.kind || len(v.keys) != len(w.keys) {
		return false
	}
	for key, field := range v.fields {
		if !field.equal(w.fields[key]) {
			return false
		}
	}
	if v.kind == literal && v.text != w.text && strings.ContainsAny(v.text+w.text, ".eE") {
		a, errA := strconv.ParseFloat(v.text, 64)
		b, errB := strconv.ParseFloat(w.text, 64)
		return errA == nil && errB == nil && a == b
	}
	return v.text == w.text && slices.EqualFunc(v.items, w.items, (*value).equal)
}

// equalBut reports whether v and w differ only at path. On the way there, a
// missing parent, a null and an empty object count as the same.
func equalBut(v, w *value, path []string) bool {
	if len(path) == 0 {
		return true
	}
	if v == nil || v.isNull() {
		v = newObject()
	}
	if w == nil || w.isNull() {
		w = newObject()
	}
	for _, key := range slices.Concat(v.keys, w.keys) {
		if key != path[0] && !v.fields[key].equal(w.fields[key]) {
			return false
		}
	}
	return v.kind == object && w.kind == object && equalBut(v.fields[path[0]], w.fields[path[0]], path[1:])
}
