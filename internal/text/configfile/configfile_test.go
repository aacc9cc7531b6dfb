package configfile

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"drawbridge/internal/text/textfile"
)

const entry = `{"command":"db","args":["mcp"]}`

// An edit sets a value at a path, which is written with slashes.
type edit struct {
	name                     string
	format                   Format
	path, value, text, after string
}

var additions = []edit{
	{"empty", JSON, "s/d", `1`, "", "{\n  \"s\": {\n    \"d\": 1\n  }\n}\n"},
	{"only a comment", JSONC, "d", `1`, "// c", "// c\n{\n  \"d\": 1\n}"},
	{"empty braces", JSON, "d", `1`, "{ }", "{\n  \"d\": 1\n}"},
	{"minified", JSON, "s/d", entry, `{"a":1}`, `{"a":1,"s":{"d":` + entry + `}}`},
	{"tabs, CRLF, BOM", JSON, "s/d", `1`, "\ufeff{\r\n\t\"s\": {}\r\n}", "\ufeff{\r\n\t\"s\": {\r\n\t\t\"d\": 1\r\n\t}\r\n}"},
	{"comment stays on its line", JSONC, "d", `1`, "{\n \"a\": 1 // c\n}", "{\n \"a\": 1, // c\n \"d\": 1\n}"},
	{"trailing comma", JSONC, "d", `1`, "{\n \"a\": 1,\n}", "{\n \"a\": 1,\n \"d\": 1,\n}"},
	{"null parent", JSON, "s/d", `1`, `{"s": null}`, `{"s": {"d": 1}}`},
	{"null entry", JSON, "d", `1`, `{"d": null}`, `{"d": 1}`},
	{"duplicate parent", JSON, "s/d", `1`, `{"s":{},"s":{"a":1}}`, `{"s":{},"s":{"a":1,"d":1}}`},
	{"empty", TOML, "s/d", entry, "", "[s.d]\ncommand = \"db\"\nargs = [\"mcp\"]\n"},
	{"header in a string", TOML, "s/d", `{"a":1}`, "x = '''\n[s.d]\n'''", "x = '''\n[s.d]\n'''\n\n[s.d]\na = 1"},
	{"quoted key", TOML, "s/d/b", `2`, "[s.\"d\"]\n  a = 1 # c\n[s.d.env]\n", "[s.\"d\"]\n  a = 1 # c\n  b = 2\n[s.d.env]\n"},
	{"only a sub-table", TOML, "s/d/b", `2`, "[s.d.env]\n", "[s.d.env]\n\n[s.d]\nb = 2\n"},
	{"dotted keys", TOML, "s/d/b", `2`, "[s]\nd.a = 1\ne.a = 1\n", "[s]\nd.a = 1\nd.b = 2\ne.a = 1\n"},
	{"inline table", TOML, "s/d", `{"a":1}`, "s = { x = 1 }\n", "s = { x = 1, d = { a = 1 } }\n"},
	{"dotted in an inline table", TOML, "s/d/b", `2`, "s = {d.a = 1}", "s = {d.a = 1, d.b = 2}"},
	{"empty", YAML, "s/d", entry, "", "s:\n  d:\n    command: db\n    args: [\"mcp\"]\n"},
	{"markers", YAML, "d", `"no"`, "---\n# c\n...\n", "---\n# c\nd: \"no\"\n...\n"},
	{"four spaces", YAML, "s/d", `{"a":1}`, "s:\n    é: 1\n\n# c\nz: 1", "s:\n    é: 1\n    d:\n        a: 1\n\n# c\nz: 1"},
	{"null", YAML, "s/d", `1`, "s: # c\n    # old\nz: 1\n", "s: # c\n  d: 1\n    # old\nz: 1\n"},
	{"tilde", YAML, "s/d", `1`, "s: ~ # c\r\n", "s: # c\r\n  d: 1\r\n"},
	{"empty braces", YAML, "s/d", `1`, "s: {}\n", "s:\n  d: 1\n"},
	{"flow", YAML, "s/d", `1`, "s: {é: 'a,}', b: it's}\n", "s: {é: 'a,}', b: it's, d: 1}\n"},
	{"text at the end", YAML, "d", `1`, "a: |\n  # x", "d: 1\na: |\n  # x"},
	{"merged key", YAML, "s/d", `2`, "b: &b {d: 1}\ns:\n  <<: *b\n", "b: &b {d: 1}\ns:\n  <<: *b\n  d: 2\n"},
}

func (e edit) set(t *testing.T) ([]byte, Undo) {
	t.Helper()
	got, undo, err := Set(e.format, []byte(e.text), json.RawMessage(e.value), strings.Split(e.path, "/")...)
	if err != nil || string(got) != e.after {
		t.Fatalf("Set gave %q, %v; want %q", got, err, e.after)
	}
	return got, undo
}

func TestAnAdditionFollowsTheFileAndComesOutAgain(t *testing.T) {
	for _, e := range additions {
		t.Run(e.name, func(t *testing.T) {
			got, undo := e.set(t)
			if back, err := Delete(e.format, got, undo, strings.Split(e.path, "/")...); err != nil || string(back) != e.text {
				t.Errorf("Delete gave %q, %v", back, err)
			}
		})
	}
}

func TestReplacingKeepsWhatIsAround(t *testing.T) {
	for _, e := range []edit{
		{"JSONC", JSONC, "d/a", `"é\\"`, `{"d": {"a": /* c */ 1, "b": 2}}`, `{"d": {"a": /* c */ "é\\", "b": 2}}`},
		{"equal", TOML, "d", `{"b":1,"a":"x"}`, "[d]\na='x'\nb=1.0", "[d]\na='x'\nb=1.0"},
		{"TOML array", TOML, "d/a", `["y"]`, "[d]\na = [\n 'x',\n] # c\nb = 1", "[d]\na = [\"y\"] # c\nb = 1"},
		{"TOML table", TOML, "d", `{"b":1}`, "[z]\n[d]\na = 1\n", "[z]\n\n[d]\nb = 1\n"},
		{"YAML scalar", YAML, "a", `"/a b"`, "a: 'x # y'  # c\nb: 1", "a: \"/a b\"  # c\nb: 1"},
		{"YAML list", YAML, "a", `["y"]`, "a: # c\n- x\n- z\nb: 1", "a: # c\n- \"y\"\nb: 1"},
		{"YAML text", YAML, "a", `"x"`, "a: >\n  one\n  # two\nb: 1", "a: x\nb: 1"},
	} {
		t.Run(e.name, func(t *testing.T) { e.set(t) })
	}
}

func TestDeleteWithoutARecord(t *testing.T) {
	for _, e := range []edit{
		{"first", JSON, "d", "", "{\n \"d\": 1,\n \"a\": 2\n}", "{\n \"a\": 2\n}"},
		{"duplicates", JSON, "d", "", `{"d": 1, "a": 2, "d": 3}`, `{"a": 2}`},
		{"only", JSON, "s/d", "", "{\"s\": {\n \"d\": 1\n}}", `{"s": {}}`},
		{"absent", JSON, "s/d", "", `{"s": 1}`, `{"s": 1}`},
		{"far sub-table", TOML, "s/d", "", "a = 1\n\n[s.d]\nx = 1\n\n# c\n[z]\n\n[s.\"d\".env]\nk = 1\n", "a = 1\n\n# c\n[z]\n"},
		{"dotted", TOML, "s/d", "", "s.d.a = 1\nz = 1\ns.d.b = 1\n", "z = 1\n"},
		{"inline", TOML, "s/d", "", "s = { d.a = 1, z = 1, d.b = 1 }", "s = { z = 1 }"},
		{"block", YAML, "s/d", "", "s: # c\n  d:\n    a:\n    - 1\n# z\nz: 1\n", "s: {} # c\n# z\nz: 1\n"},
	} {
		if got, err := Delete(e.format, []byte(e.text), Undo{}, strings.Split(e.path, "/")...); err != nil || string(got) != e.after {
			t.Errorf("%s: got %q, %v; want %q", e.name, got, err, e.after)
		}
	}
}

func TestAParentThatTheUserNowUsesStays(t *testing.T) {
	for _, e := range []edit{
		{"entry", JSON, "", "", `{"s": {"d": 1, "x": 2}}`, `{"s": {"x": 2}}`},
		{"comment", JSONC, "", "", "{\"s\": {\n// c\n\"d\": 1\n}}", "{\"s\": {\n// c\n}}"},
		{"key", TOML, "", "", "[s]\nd = 1\nx = 2\n", "[s]\nx = 2\n"},
		{"map", YAML, "", "", "s:\n  d: 1\n  x: 2\n", "s:\n  x: 2\n"},
	} {
		if got, err := Delete(e.format, []byte(e.text), Undo{Parents: 1, Root: true}, "s", "d"); err != nil || string(got) != e.after {
			t.Errorf("%s: got %q, %v; want %q", e.name, got, err, e.after)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		format     Format
		text, want string
		line       int
	}{
		{JSONC, "{\n\"a\": 1\n\"b\": 2}", "invalid character", 3},
		{JSONC, "{\n", "EOF", 1},
		{JSONC, "/*", "comment", 1},
		{JSONC, "{}\r\n\r", "carriage return", 2},
		{JSON, "{\n// c\n}", "no comments", 2},
		{JSON, "[]", "not named settings", 1},
		{JSON, strings.Repeat("[", 1<<20), "nested", 1},
		{JSON, "\xff\xfe{", "UTF-16", 1},
		{JSON, `{"s": []}`, "s holds a list", 0},
		{JSON, strings.Repeat(" ", MaxSize+1), "16 MiB", 0},
		{TOML, "a = 1\nb = \n", "", 2},
		{TOML, "[a]\n[a]\n", "already", 2},
		{TOML, "a = " + strings.Repeat("[", 1<<23), "nest", 1},
		{TOML, "a =\u00a01", "no-break space", 1},
		{YAML, "a:\n\tb: 1", "with a tab", 2},
		{TOML, "[[s]]\n", "s holds a list", 0},
		{YAML, "a: 1\nb: c: d\n", "mapping values", 2},
		{YAML, "a: 1\na: 2\n", "already", 2},
		{YAML, "a: 1\n---\nb: 1\n", "second document", 2},
		{YAML, "s: &s\n  a: 1\nz: *s\n", "anchor", 0},
		{YAML, "z: &s\n  a: 1\ns: *s\n", "alias", 0},
	} {
		_, _, err := Set(c.format, []byte(c.text), json.RawMessage(entry), "s", "d")
		line := 0
		if bad, ok := errors.AsType[*SyntaxError](err); ok {
			line = bad.Line
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || line != c.line {
			t.Errorf("%.30q: got %v; want %q at line %d", c.text, err, c.want, c.line)
		}
	}
}

func TestUTF16StaysUTF16(t *testing.T) {
	got, _, err := Set(YAML, []byte("\xff\xfea\x00:\x00 \x00\xe9\x00"), json.RawMessage("1"), "d")
	if want := textfile.UTF16LE.Encode("a: é\nd: 1"); err != nil || string(got) != string(want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzJSON(f *testing.F)  { fuzz(f, JSON) }
func FuzzJSONC(f *testing.F) { fuzz(f, JSONC) }
func FuzzTOML(f *testing.F)  { fuzz(f, TOML) }
func FuzzYAML(f *testing.F)  { fuzz(f, YAML) }

func fuzz(f *testing.F, format Format) {
	for _, e := range additions {
		f.Add([]byte(e.text))
		f.Add([]byte(e.after))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if gone, err := Delete(format, text, Undo{}, "s", "d"); err == nil {
			if _, err := Get(format, gone); err != nil {
				t.Fatalf("Delete left %q: %v", gone, err)
			}
		}
		old, _ := Get(format, text, "s", "d")
		set, undo, err := Set(format, text, json.RawMessage(entry), "s", "d")
		if err != nil || old != nil {
			return
		}
		if back, err := Delete(format, set, undo, "s", "d"); err != nil || string(back) != string(text) {
			t.Fatalf("%q became %q, then %q, %v", text, set, back, err)
		}
	})
}
