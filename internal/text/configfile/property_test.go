package configfile

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"drawbridge/internal/text/textfile"

	"pgregory.net/rapid"
)

// An author writes documents in which s, if present, can hold an entry.
type author struct{ *rapid.T }

func (a author) pick(choices ...string) string { return rapid.SampledFrom(choices).Draw(a.T, "pick") }

func (a author) keys() []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"s", "a", "b", "c"}), 0, 4, rapid.ID).Draw(a.T, "keys")
}

func (a author) json(depth int, comments bool) string {
	gap := func() string {
		if comments {
			return a.pick("", " ", "\n  ", "\n\t", " // c, }\n", "/* é\n */", "\n\n// c\n ")
		}
		return a.pick("", " ", "\n", "\n    ")
	}
	var members []string
	for _, key := range a.keys() {
		v := a.pick("null", "{}", "{\n}")
		if depth < 2 && a.pick("nest", "") != "" {
			v = a.json(depth+1, comments)
		} else if key != "s" {
			v = a.pick("1e3", `"}//\""`, "[1, {}]")
		}
		members = append(members, gap()+quote(key)+":"+a.pick("", " ")+v+gap())
	}
	tail := ""
	if comments && len(members) > 0 {
		tail = a.pick("", ",")
	}
	return "{" + strings.Join(members, ",") + tail + gap() + "}"
}

func (a author) toml() string {
	var top, tables string
	for _, key := range a.keys() {
		end := a.pick("\n", " # c\n", "\n\n", "\n# [s.d]\n")
		v := a.pick("1", "nan", "1979-05-27", "'''\n[s.d]\n'''", "[\n 1, # c\n]")
		if a.pick("top", "") != "" {
			top += key + fmt.Sprintf(a.pick(" = {x = %s}", ".x = %s", " = { } #%.0s", " = {\n  x = %s,\n}"), v) + end
		} else {
			tables += fmt.Sprintf(a.pick("[%s]", "[ '%s' . o ]", "  [%s.o.env]", "[[%s.list]]"), key) + end + a.pick("", "  x = "+v+end)
		}
	}
	return top + tables
}

func (a author) yaml(indent, unit string) string {
	text := ""
	for _, key := range a.keys() {
		text += a.pick("", "\n", "# c\n") + indent + a.pick(key, quote(key)) + ":"
		switch {
		case len(indent) < 2*len(unit) && a.pick("nest", "") != "":
			text += a.pick("\n", " # c\n") + a.yaml(indent+unit, unit)
		case key == "s":
			text += a.pick("", " ~", " null # c", " {}", " { }", " {é: 'a,}', x: [1, 2], }", " {\n_  x: 1 # c\n_ }") + "\n"
		default:
			text += a.pick(" it's", " |\n_  # x", " |+\n_  x\n", " >-\n_  x\n\n_  y", "\n_- 1\n_- x: 2", " \"x\n_  # y\"", " &x [1]") + "\n"
		}
		text = strings.ReplaceAll(text, "_", indent)
	}
	return text
}

func (a author) document(f Format) string {
	var text string
	switch f {
	case JSON:
		text = a.pick("", a.json(0, false), a.json(0, false)+"\n")
	case JSONC:
		text = a.pick("", "// c\n") + a.pick(a.json(0, true), "") + a.pick("\n", " // c\n")
	case TOML:
		text = a.pick("", "# c\n", "\n") + a.toml()
	case YAML:
		text = a.pick("", "---\n", "# c\n") + a.yaml("", a.pick("  ", "    "))
		if text != "" && text != "# c\n" {
			text += a.pick("", "...\n")
		}
	}
	return strings.ReplaceAll(strings.TrimSuffix(text, a.pick("", "\n")), "\n", a.pick("\n", "\r\n"))
}

func TestDeleteAfterSetGivesTheOriginalBytes(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	encodings := []textfile.Encoding{textfile.UTF8, textfile.UTF8BOM, textfile.UTF16LE, textfile.UTF16BE}
	for name, f := range map[string]Format{"JSON": JSON, "JSONC": JSONC, "TOML": TOML, "YAML": YAML} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			a := author{t}
			text := rapid.SampledFrom(encodings).Draw(t, "encoding").Encode(a.document(f))
			path := strings.Split(a.pick("d", "s/d", "s/d/k", "s/s/d.é"), "/")
			v := json.RawMessage(a.pick(entry, `"C:\\é \"x\"\n"`, "1.5", "true", "[]", "{}", `{"env":{"on":"off"},"l":[{"a":1}]}`))
			set := func(text []byte, v json.RawMessage, path ...string) ([]byte, Undo) {
				got, undo, err := Set(f, text, v, path...)
				if err != nil {
					t.Fatalf("Set in %q: %v", text, err)
				}
				return got, undo
			}
			installed, undo := set(text, v, path...)
			if again, _ := set(installed, v, path...); string(again) != string(installed) {
				t.Fatalf("a second Set changed %q to %q", installed, again)
			}
			var stored Undo
			if data, err := json.Marshal(undo); err != nil || json.Unmarshal(data, &stored) != nil {
				t.Fatalf("cannot store %+v", undo)
			}
			if back, err := Delete(f, installed, stored, path...); err != nil || string(back) != string(text) {
				t.Fatalf("%q became %q, then %q, %v", text, installed, back, err)
			}

			// The user adds a setting meanwhile, and it is all that remains.
			theirs := strings.Split(a.pick("mine", "s/mine"), "/")
			both, _ := set(installed, json.RawMessage(`{"x":1}`), theirs...)
			want, _ := set(text, json.RawMessage(`{"x":1}`), theirs...)
			back, err := Delete(f, both, stored, path...)
			if err != nil {
				t.Fatalf("Delete in %q: %v", both, err)
			}
			got, _, _ := f.open(back)
			if wanted, _, _ := f.open(want); !got.tree().equal(wanted.tree()) {
				t.Fatalf("%q became %q; want the content of %q", both, back, want)
			}

			// So does a comment, byte for byte.
			if f != JSON {
				ending := "\n"
				if plain, _, _ := textfile.Edit(installed); strings.Contains(plain, "\r\n") {
					ending = "\r\n"
				}
				comment := func(data []byte) []byte {
					text, enc, _ := textfile.Edit(data)
					return enc.Encode(map[Format]string{JSONC: "//", TOML: "#", YAML: "#"}[f] + " mine" + ending + text)
				}
				if back, err := Delete(f, comment(installed), stored, path...); err != nil || string(back) != string(comment(text)) {
					t.Fatalf("%q became %q, %v", comment(installed), back, err)
				}
			}
		}))
	}
}
