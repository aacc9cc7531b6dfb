package configfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/text/plainjson"

	"github.com/tailscale/hujson"
)

const maxDepth = 1000

type jsonDoc struct {
	text    string
	root    *hujson.Value // nil if there are only comments
	content *value
}

func parseJSON(text string, comments bool) (document, error) {
	d := &jsonDoc{text: text, content: newObject()}
	if blank(text) {
		return d, nil
	}
	if err := checkDepth(text); err != nil {
		return nil, err
	}
	// The parser wants a value, and a newline after a last comment.
	if probe, err := hujson.Parse([]byte(text + "\n0")); err == nil && comments && probe.StartOffset > len(text) {
		return d, nil
	}
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		bad := &SyntaxError{1, err.Error()}
		if _, scanErr := fmt.Sscanf(bad.Reason, "hujson: line %d,", &bad.Line); scanErr == nil {
			_, bad.Reason, _ = strings.Cut(strings.TrimPrefix(bad.Reason, "hujson: "), ": ")
		}
		bad.Line = min(bad.Line, lineNumber(text, len(strings.TrimRight(text, whitespace))))
		return nil, bad
	}
	if !comments && !root.IsStandard() {
		line := plainjson.MistakeLine([]byte(text), plainjson.Check([]byte(text)))
		return nil, &SyntaxError{max(line, 1), "plain JSON allows no comments or trailing commas"}
	}
	d.root = &root
	d.content = fromJSON(&root)
	return d, nil
}

// checkDepth keeps the recursive parser from running out of stack.
func checkDepth(text string) error {
	scan, depth := braces{text: text, comment: "//"}, 0
	for pos := scan.nextToken(0); pos < len(text); pos = scan.nextToken(min(pos+1, len(text))) {
		switch text[pos] {
		case '"':
			pos = quoteEnd(text, pos) - 1
		case '}', ']':
			depth--
		case '{', '[':
			depth++
			if depth > maxDepth {
				return &SyntaxError{lineNumber(text, pos), fmt.Sprintf("values are nested more than %d deep", maxDepth)}
			}
		}
	}
	return nil
}

// quoteEnd is the position after the quoted string that starts at pos.
func quoteEnd(text string, pos int) int {
	for i := pos + 1; i < len(text); i++ {
		switch {
		case text[pos] == '"' && text[i] == '\\', text[pos] == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == text[pos]:
			return i + 1
		}
	}
	return len(text)
}

func parseValue(raw json.RawMessage) (*value, error) {
	if !json.Valid(raw) {
		return nil, errors.New("not JSON")
	}
	parsed, err := hujson.Parse(raw)
	return fromJSON(&parsed), err
}

func fromJSON(node *hujson.Value) *value {
	v := &value{}
	switch n := node.Value.(type) {
	case *hujson.Object:
		v = newObject()
		for i := range n.Members {
			v.put(fromJSON(&n.Members[i].Name).text, fromJSON(&n.Members[i].Value))
		}
	case *hujson.Array:
		v.kind = array
		for i := range n.Elements {
			v.items = append(v.items, fromJSON(&n.Elements[i]))
		}
	case hujson.Literal:
		v.text = n.String()
		if n.Kind() == '"' {
			v.kind = str
		}
	}
	return v
}

func (d *jsonDoc) tree() *value { return d.content }

func jsonMembers(node *hujson.Value) []hujson.ObjectMember {
	if o, ok := node.Value.(*hujson.Object); ok {
		return o.Members
	}
	return nil
}

// lastNamed returns the index of the member that counts, or -1.
func lastNamed(members []hujson.ObjectMember, key string) int {
	for i, m := range slices.Backward(members) {
		if fromJSON(&m.Name).text == key {
			return i
		}
	}
	return -1
}

// node takes a path that exists.
func (d *jsonDoc) node(path []string) *hujson.Value {
	node := d.root
	for _, key := range path {
		members := jsonMembers(node)
		node = &members[lastNamed(members, key)].Value
	}
	return node
}

func (d *jsonDoc) braces(node *hujson.Value) braces {
	b := braces{text: d.text, open: node.StartOffset, close: node.EndOffset - 1, comment: "//"}
	for _, m := range jsonMembers(node) {
		b.members = append(b.members, span{m.Name.StartOffset, m.Value.EndOffset})
	}
	return b
}

// layout reads the file's habits off its first key. The unit of indentation is
// empty in a file that keeps to one line.
func (d *jsonDoc) layout() (s style, unit string) {
	members := jsonMembers(d.root)
	if len(members) == 0 {
		return spacedJSON, "  "
	}
	first := members[0]
	switch {
	case strings.Contains(d.text[d.root.StartOffset:d.root.EndOffset], "\n"):
		unit = strings.TrimPrefix(indentAt(d.text, first.Name.StartOffset), indentAt(d.text, d.root.StartOffset))
		if unit == "" {
			unit = "  "
		}
		return spacedJSON, unit
	case len(first.Value.BeforeExtra) == 0:
		return compactJSON, ""
	}
	return spacedJSON, ""
}

// spread writes an object with a line for each key.
func spread(s style, v *value, indent, unit string) string {
	if len(v.keys) == 0 || unit == "" {
		return s.inline(v)
	}
	lines := make([]string, len(v.keys))
	for i, key := range v.keys {
		lines[i] = indent + unit + quote(key) + s.colon + spread(s, v.fields[key], indent+unit, unit)
	}
	return "{\n" + strings.Join(lines, ",\n") + "\n" + indent + "}"
}

func (d *jsonDoc) insert(path []string, have int, v *value) (string, Undo) {
	if d.root == nil {
		return addLines(d.text, len(d.text), spread(spacedJSON, nest(path, v), "", "  ")), Undo{Root: true}
	}
	s, unit := d.layout()
	key, v := path[have], nest(path[have+1:], v)
	return d.braces(d.node(path[:have])).add(s, s.member(key, v), unit, func(indent string) string {
		return quote(key) + s.colon + spread(s, v, indent, unit)
	})
}

func (d *jsonDoc) replace(path []string, v *value) (text, was string) {
	node := d.node(path)
	if d.content.at(path).isNull() {
		was = "null"
	}
	s, unit := d.layout()
	return write(d.text, node.StartOffset, node.EndOffset, spread(s, v, indentAt(d.text, node.StartOffset), unit)), was
}

func (d *jsonDoc) remove(path []string, empty string) string {
	// An earlier duplicate would take the entry's place, so it goes too.
	for d.content.at(path) != nil {
		parent := d.node(path[:len(path)-1])
		text := d.braces(parent).remove(lastNamed(jsonMembers(parent), path[len(path)-1]), empty)
		parsed, _ := parseJSON(text, true)
		next, ok := parsed.(*jsonDoc)
		if !ok || len(text) >= len(d.text) {
			return text
		}
		d = next
	}
	return d.text
}

func (d *jsonDoc) bare(path []string) bool {
	v := d.content.at(path)
	return d.root != nil && v.isEmpty() && !v.isNull() && d.braces(d.node(path)).bare()
}

func (d *jsonDoc) restore(path []string, was string) string {
	node := d.node(path)
	return splice(d.text, node.StartOffset, node.EndOffset, was)
}

func (d *jsonDoc) unroot([]string) string {
	if !d.bare(nil) {
		return d.text
	}
	start, end := d.root.StartOffset, d.root.EndOffset
	if startsLine(d.text, start) && blank(d.text[end:lineEnd(d.text, end)]) {
		return cutLines(d.text, start, end)
	}
	return d.text
}
