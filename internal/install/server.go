package install

import (
	"bytes"
	"encoding/json"
	"slices"

	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/configfile"
)

// addServer makes the entry, or mends one that is there: its command is
// pointed at this program, and whatever else the user has set stays. The
// clients are all that read the file.
func addServer(clients []string, project, command, state string) editor {
	c := together(clients)
	usual := append([]string{command}, c.arguments(project)...)
	return func(f file, r record) (outcome, error) {
		before, err := c.entryIn(f.path, f.text)
		if err != nil {
			return outcome{}, err
		}
		o := outcome{action: Add, text: f.text, record: r}
		fields := []field{{"", object(c.fields(usual, state)...)}}
		if before != nil {
			if !before.ours(command, r.Command) {
				note := "its " + name + " entry starts something else; remove the entry to have it replaced"
				return outcome{action: Keep, note: note, record: r}, nil
			}
			argv := before.argv()
			if argv[0] != name || !runs(name, command) {
				argv[0] = command
			}
			if len(argv) == 1 {
				argv = append(argv, usual[1:]...)
			}
			o.action = Update
			fields = c.fields(argv, state)
		}
		for _, field := range fields {
			was, err := configfile.Get(c.format, o.text, c.path(field.key)...)
			if err != nil {
				return outcome{}, c.unparsed(f.path, err)
			}
			if was != nil && (field.key != c.command() && field.key != "args" || same(was, field.value)) {
				continue
			}
			text, undo, err := configfile.Set(c.format, o.text, field.value, c.path(field.key)...)
			if err != nil {
				return outcome{}, c.unparsed(f.path, err)
			}
			done := step{Key: field.key, Value: field.value, Was: was, Undo: undo, Bytes: spliceOf(o.text, text)}
			o.record.Steps = append(o.record.Steps, done)
			o.text = text
		}
		if len(o.record.Steps) > 0 {
			o.record = o.record.with(clients)
		}
		if bytes.Equal(o.text, f.text) {
			return outcome{action: None, record: o.record}, nil
		}
		o.record.Command = command
		o.record.Made = r.Made || f.info == nil
		after, err := c.entryIn(f.path, o.text)
		o.diff = c.difference(before, after)
		return o, err
	}
}

// removeServer takes the entry back once no client is left that it was written for.
func removeServer(clients []string) editor {
	return func(f file, r record) (outcome, error) {
		rest := r.without(clients)
		if len(rest.Clients) > 0 {
			return rest.stillInUse(), nil
		}
		return together(clients).undo(f, r)
	}
}

// undo takes back the recorded steps, the latest first.
func (c client) undo(f file, r record) (outcome, error) {
	before, err := c.entryIn(f.path, f.text)
	switch {
	case err != nil:
		return outcome{}, err
	case before == nil:
		return outcome{action: None}, nil
	case len(r.Steps) == 0:
		return outcome{action: Keep, note: "install did not add its " + name + " entry"}, nil
	case !before.ours(r.Command):
		return outcome{action: Keep, note: "its " + name + " entry now starts something else"}, nil
	}
	o := outcome{action: Restore, text: f.text}
	for _, s := range slices.Backward(r.Steps) {
		if o.text, err = c.takeBack(o.text, s); err != nil {
			return outcome{}, c.unparsed(f.path, err)
		}
	}
	after, err := c.entryIn(f.path, o.text)
	o.diff = c.difference(before, after)
	switch {
	case bytes.Equal(o.text, f.text):
		o.action = None
	case after == nil:
		o.action = Remove
		o.unlink = r.Made && vacant(o.text)
	}
	return o, err
}

// vacant reports whether a file holds nothing of the user's. opencode adds
// a $schema to any file that it loads, and Qwen Code a $version.
func vacant(text []byte) bool {
	var top map[string]json.RawMessage
	if json.Unmarshal(text, &top) != nil {
		return len(bytes.TrimSpace(text)) == 0
	}
	delete(top, "$schema")
	delete(top, "$version")
	return len(top) == 0
}

// takeBack restores the very bytes if nothing has changed since the step, and
// otherwise the value, unless the user has set another.
func (c client) takeBack(text []byte, s step) ([]byte, error) {
	if earlier, ok := s.Bytes.revert(text); ok {
		return earlier, nil
	}
	path := c.path(s.Key)
	now, err := configfile.Get(c.format, text, path...)
	switch {
	case err != nil, now == nil, s.Key != "" && !same(now, s.Value):
		return text, err
	case s.Was == nil:
		return configfile.Delete(c.format, text, s.Undo, path...)
	}
	text, _, err = configfile.Set(c.format, text, s.Was, path...)
	return text, err
}

// A step is one value that install set.
type step struct {
	Key   string          `json:"key"` // dotted, inside the entry; "" for the whole of it
	Value json.RawMessage `json:"value"`
	Was   json.RawMessage `json:"was,omitempty"`
	Undo  configfile.Undo `json:"undo"`
	Bytes splice          `json:"bytes"`
}

// A splice says which bytes a step replaced, so that a value comes back as it
// was spelt.
type splice struct {
	At     int    `json:"at"`
	Length int    `json:"length"`
	Was    []byte `json:"was,omitempty"`
	SHA256 string `json:"sha256"` // of the file after the step
}

func spliceOf(before, after []byte) splice {
	start, end, most := 0, 0, min(len(before), len(after))
	for start < most && before[start] == after[start] {
		start++
	}
	for start+end < most && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	return splice{start, len(after) - start - end, before[start : len(before)-end], blob.Hash(after)}
}

func (s splice) revert(text []byte) ([]byte, bool) {
	if blob.Hash(text) != s.SHA256 || s.At < 0 || s.Length < 0 || s.Length > len(text)-s.At {
		return nil, false
	}
	return slices.Concat(text[:s.At], s.Was, text[s.At+s.Length:]), true
}
