package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/configfile"
	"drawbridge/internal/text/plainjson"
)

// A field is a value at a dotted path inside the server's entry.
type field struct {
	key   string
	value json.RawMessage
}

func set(key string, value any) field {
	text, _ := plainjson.Compact(value) // only strings, numbers, booleans and lists of strings come here
	return field{key, text}
}

// object joins fields, in order. No two of them share a parent.
func object(fields ...field) json.RawMessage {
	var members []string
	for _, f := range fields {
		if parent, rest, nested := strings.Cut(f.key, "."); nested {
			f = field{parent, object(field{rest, f.value})}
		}
		members = append(members, fmt.Sprintf("%q:%s", f.key, f.value))
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

// path leads to a field of the entry, or to the entry itself if key is "".
func (c client) path(key string) []string {
	return strings.Split(strings.TrimSuffix(c.table+"."+name+"."+key, "."), ".")
}

func (c client) command() string { return cmp.Or(c.commandKey, "command") }
func (c client) env() string     { return cmp.Or(c.envKey, "env") }

// fields makes c's entry. state is Drawbridge's folder, if not the usual one.
func (c client) fields(argv []string, state string) []field {
	var fields []field
	if c.kind != "" {
		fields = append(fields, set("type", c.kind))
	}
	if c.argv {
		fields = append(fields, set(c.command(), argv))
	} else {
		fields = append(fields, set(c.command(), argv[0]), set("args", argv[1:]))
	}
	fields = append(fields, c.settings...)
	if state != "" && !c.inherits {
		fields = append(fields, set(c.env()+"."+home.Env, state))
	}
	return fields
}

// An entry is the server's, as a client's file has it.
type entry map[string]json.RawMessage

// entryIn returns nil if the file has none.
func (c client) entryIn(path string, text []byte) (entry, error) {
	value, err := configfile.Get(c.format, text, c.path("")...)
	if err != nil || value == nil {
		return nil, c.unparsed(path, err)
	}
	var e entry
	if json.Unmarshal(value, &e) != nil || e == nil {
		return nil, fault.New(fault.InvalidState, "%s: %s.%s is not a table of settings", path, c.table, name).
			Then("remove it, and run this again")
	}
	return e, nil
}

func (c client) entryAt(path, project string) (entry, error) {
	f, err := readFile(path, project)
	if err != nil {
		return nil, err
	}
	return c.entryIn(path, f.text)
}

// unparsed explains an error of configfile's, if there is one.
func (c client) unparsed(path string, err error) error {
	if err == nil {
		return nil
	}
	next := "correct the file, and run this again"
	if _, syntax := errors.AsType[*configfile.SyntaxError](err); syntax && c.byHand != "" {
		next += "; " + c.byHand
	}
	return fault.New(fault.InvalidState, "%s: %s", path, secret.Redact(err.Error())).Then("%s", next)
}

// argv is the command line that e starts. It is nil for a remote server.
func (e entry) argv() []string {
	var command string
	var args []string
	value := e["command"]
	if value == nil {
		value = e["cmd"]
	}
	if json.Unmarshal(value, &args) == nil && len(args) > 0 {
		return args
	}
	if json.Unmarshal(value, &command) != nil || command == "" {
		return nil
	}
	_ = json.Unmarshal(e["args"], &args) // there may be none
	return append([]string{command}, args...)
}

// ours reports whether e starts some copy of Drawbridge, going by its file
// name, or one of the known commands.
func (e entry) ours(known ...string) bool {
	argv := e.argv()
	if argv == nil {
		return false
	}
	base := strings.ToLower(argv[0][strings.LastIndexAny(argv[0], `/\`)+1:])
	return base == name || base == name+".exe" || slices.Contains(known, argv[0])
}

// difference lists the keys that differ between two entries. The rest of the
// file is never shown, nor the value of a key that the user added, since
// either may hold a secret that no scanner would know.
func (c client) difference(before, after entry) []string {
	own := c.fields([]string{""}, "any")
	var keys []string
	for _, f := range own {
		top, _, _ := strings.Cut(f.key, ".")
		keys = append(keys, top)
	}
	shown := len(keys)
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	var lines []string
	for i, key := range keys {
		if same(before[key], after[key]) {
			continue
		}
		for side, e := range []entry{before, after} {
			if e[key] == nil {
				continue
			}
			text := "(your own setting)"
			if i < shown {
				text = display(e[key])
			}
			lines = append(lines, fmt.Sprintf("%c %s: %s", "-+"[side], key, text))
		}
	}
	return lines
}

func display(value json.RawMessage) string {
	var list []string
	var table entry
	switch {
	case json.Unmarshal(value, &list) == nil:
		value = set("", secret.RedactArgs(list)).value
	case json.Unmarshal(value, &table) == nil:
		for key := range table {
			if key != home.Env && key != "timeout" {
				table[key] = json.RawMessage(`"…"`)
			}
		}
		value, _ = json.Marshal(table) // it has just been parsed
	}
	return secret.Redact(string(value))
}

// same compares two JSON values, however they are spelt. nil is no value.
func same(a, b json.RawMessage) bool {
	canonical := func(text json.RawMessage) string {
		var value any
		if json.Unmarshal(text, &value) == nil {
			text, _ = json.Marshal(value) // it has just been parsed
		}
		return string(text)
	}
	return canonical(a) == canonical(b)
}
