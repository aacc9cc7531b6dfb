package configfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlDoc struct {
	text    string
	items   []tomlItem
	content *value
}

// A tomlItem is a table header, or a key with its value.
type tomlItem struct {
	span
	path    []string // from the top of the file
	header  bool
	depth   int        // how much of path the enclosing table gives
	value   int        // where the value starts
	members []tomlItem // of an inline table
}

func parseTOML(text string) (document, error) {
	var decoded any
	if err := toml.Unmarshal([]byte(text), &decoded); err != nil {
		bad := &SyntaxError{1, strings.TrimPrefix(err.Error(), "toml: ")}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			bad.Line, _ = located.Position()
		}
		return nil, bad
	}
	d := &tomlDoc{text: text, content: newObject()}
	if decoded != nil {
		d.content = fromGo(decoded)
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		item := d.item(parser.Expression(), table)
		if item.header {
			table = item.path
		}
		d.items = append(d.items, item)
	}
	return d, parser.Error()
}

func (d *tomlDoc) item(node *unstable.Node, table []string) tomlItem {
	item := tomlItem{header: node.Kind != unstable.KeyValue}
	if !item.header {
		item.path = slices.Clone(table)
		item.depth = len(table)
	}
	for keys := node.Key(); keys.Next(); {
		key := keys.Node()
		item.path = append(item.path, string(key.Data))
		item.span = span{int(key.Raw.Offset), int(key.Raw.Offset + key.Raw.Length)}
	}
	if item.header {
		return item
	}
	item.value = skip(d.text, item.end, " \t=")
	item.span = span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
	if node.Value().Kind == unstable.InlineTable {
		for members := node.Value().Children(); members.Next(); {
			item.members = append(item.members, d.item(members.Node(), item.path))
		}
	}
	return item
}

func (d *tomlDoc) tree() *value { return d.content }

func under(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// holder finds the innermost key whose value is, or would contain, path.
func holder(items []tomlItem, path []string) *tomlItem {
	for i, item := range items {
		if !item.header && under(path, item.path) {
			if inner := holder(item.members, path); inner != nil {
				return inner
			}
			return &items[i]
		}
	}
	return nil
}

func (d *tomlDoc) braces(table *tomlItem) braces {
	b := braces{text: d.text, open: table.value, close: table.end - 1, comment: "#"}
	for _, m := range table.members {
		b.members = append(b.members, m.span)
	}
	return b
}

func (d *tomlDoc) insert(path []string, have int, v *value) (string, Undo) {
	parent := path[:len(path)-1]
	if table := holder(d.items, parent); table != nil {
		member := dotted(path[len(table.path):have+1]) + " = " + inlineTOML.inline(nest(path[have+1:], v))
		return d.braces(table).add(inlineTOML, member, "", func(string) string { return member })
	}
	if v.kind == object {
		return d.addTable(path, v), Undo{}
	}
	for _, item := range slices.Backward(d.items) {
		depth := item.depth
		if item.header {
			depth = len(item.path)
		}
		if under(item.path, parent) && depth <= len(parent) {
			end := lineEnd(d.text, item.end)
			return write(d.text, end, end, "\n"+indentAt(d.text, item.start)+dotted(path[depth:])+" = "+inlineTOML.inline(v)), Undo{}
		}
	}
	if len(parent) > 0 {
		return d.addTable(parent, nest(path[len(parent):], v)), Undo{Root: true}
	}
	pos := len(d.text)
	if len(d.items) > 0 {
		pos = lineStart(d.text, d.items[0].start)
	}
	return addLines(d.text, pos, inlineTOML.member(path[0], v)), Undo{}
}

// addTable writes at the end, where no comment can be parted from its table.
func (d *tomlDoc) addTable(path []string, v *value) string {
	lines, indent := "["+dotted(path)+"]", ""
	if n := len(d.items); n > 0 && !d.items[n-1].header {
		indent = indentAt(d.text, d.items[n-1].start)
	}
	for _, key := range v.keys {
		lines += "\n" + indent + inlineTOML.member(key, v.fields[key])
	}
	if d.text != "" {
		lines = "\n" + lines
	}
	return addLines(d.text, len(d.text), lines)
}

func (d *tomlDoc) replace(path []string, v *value) (text, was string) {
	if item := holder(d.items, path); item != nil && len(item.path) == len(path) {
		return write(d.text, item.value, item.end, inlineTOML.inline(v)), ""
	}
	// A table may be spread over the file, so it is written afresh.
	rest, err := parseTOML(d.remove(path, "{}"))
	if err != nil {
		return d.text, ""
	}
	have, _ := rest.tree().reach(path[:len(path)-1])
	text, _ = rest.insert(path, have, v)
	return text, ""
}

func (d *tomlDoc) remove(path []string, empty string) string {
	if table := holder(d.items, path[:len(path)-1]); table != nil {
		i := slices.IndexFunc(table.members, func(m tomlItem) bool { return under(m.path, path) })
		if i < 0 {
			return d.text
		}
		// Dotted keys can give one entry several members.
		text := d.braces(table).remove(i, empty)
		if rest, err := parseTOML(text); err == nil && len(text) < len(d.text) {
			return rest.remove(path, empty)
		}
		return text
	}
	text, end := d.text, -1
	for _, item := range slices.Backward(d.items) {
		if !under(item.path, path) {
			continue
		}
		end = max(end, item.end)
		if item.header {
			text, end = cutTable(text, item.start, end), -1
		} else if item.depth < len(path) {
			text, end = cutLines(text, item.start, end), -1
		}
	}
	return text
}

// cutTable also takes the empty line that sets a table apart.
func cutTable(text string, start, end int) string {
	start = lineStart(text, start)
	if above := backOverEnding(text, start); above > 0 && above == lineStart(text, above) {
		start = above
	}
	return cutLines(text, start, end)
}

func (d *tomlDoc) bare(path []string) bool {
	v := d.content.at(path)
	if item := holder(d.items, path); item != nil && v.isEmpty() {
		return d.braces(item).bare()
	}
	return v == nil || v.isEmpty()
}

// restore has nothing to do, since TOML has no null.
func (d *tomlDoc) restore([]string, string) string { return d.text }

func (d *tomlDoc) unroot(path []string) string {
	for i, item := range d.items {
		if item.header && slices.Equal(item.path, path[:len(path)-1]) && (i+1 == len(d.items) || d.items[i+1].header) {
			return cutTable(d.text, item.start, item.end)
		}
	}
	return d.text
}
