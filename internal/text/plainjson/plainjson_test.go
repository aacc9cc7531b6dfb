package plainjson_test

import (
	"encoding/json"
	"testing"

	"drawbridge/internal/text/plainjson"
)

func TestEachFormLeavesMarkupAlone(t *testing.T) {
	for want, write := range map[string]func(any) ([]byte, error){
		`["<a & é>"]`:           plainjson.Compact,
		`["<a & é>"]` + "\n":    plainjson.Line,
		"[\n  \"<a & é>\"\n]\n": plainjson.Indented,
	} {
		if got, err := write([]string{"<a & é>"}); err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		if got, err := write(func() {}); err == nil || len(got) > 0 {
			t.Errorf("a function was written as %q, %v", got, err)
		}
	}
}

func TestAMistakeIsOnItsOwnLine(t *testing.T) {
	for text, want := range map[string]int{
		"":                       1,
		"{}\n":                   0,
		"{\n\"a\": 1,\n}":        3,
		"{\r\n// why\r\n}":       2,
		"{\n\"a\": \"open\n}":    2,
		"{\n\"a\": [1,\n2\n":     3,
		"{\n\"a\": tru\n}\n\n\n": 2,
	} {
		if got := plainjson.MistakeLine([]byte(text), plainjson.Check([]byte(text))); got != want {
			t.Errorf("%q: line %d, want %d", text, got, want)
		}
	}
	if got := plainjson.MistakeLine([]byte("1"), json.Unmarshal([]byte("1"), new(string))); got != 0 {
		t.Errorf("a wrong type is no mistake of syntax, but got line %d", got)
	}
}
