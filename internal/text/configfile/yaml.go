package configfile

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A yamlDoc returns its text unchanged from an edit that it cannot place, which
// the check that follows every edit turns into a refusal.
type yamlDoc struct {
	text    string
	lines   []int      // where each starts
	root    *yaml.Node // nil if there are only comments and markers
	content *value
}

func parseYAML(text string) (document, error) {
	d := &yamlDoc{text: text, lines: []int{0}, content: newObject()}
	for i := range len(text) {
		if text[i] == '\n' {
			d.lines = append(d.lines, i+1)
		}
	}
	var first, second yaml.Node
	var decoded any
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return d, nil
	}
	if err == nil {
		err = first.Decode(&decoded)
	}
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, &SyntaxError{second.Line, "a second document starts here, and settings take only one"}
		}
	}
	if located, ok := errors.AsType[*yaml.LoadError](err); ok {
		last := lineNumber(text, len(strings.TrimRight(text, whitespace)))
		return nil, &SyntaxError{min(max(1, located.Mark.Line), last), located.Message}
	}
	if !errors.Is(err, io.EOF) {
		return nil, &SyntaxError{1, strings.TrimPrefix(err.Error(), "yaml: ")}
	}
	if decoded != nil {
		d.root = first.Content[0]
		d.content = fromGo(decoded)
	}
	return d, nil
}

func (d *yamlDoc) tree() *value { return d.content }

// unit is one level of indentation, as the first nested map has it.
func (d *yamlDoc) unit() string {
	for i := 1; d.root != nil && i < len(d.root.Content); i += 2 {
		if v := d.root.Content[i]; v.Kind == yaml.MappingNode && isBlock(v) {
			return strings.Repeat(" ", max(1, v.Content[0].Column-d.root.Content[i-1].Column))
		}
	}
	return "  "
}

// block writes what follows a key's colon: on its line, and on those below.
func (d *yamlDoc) block(v *value, indent string) (beside, below string) {
	if v.kind == str {
		return " " + yamlString(v.text), ""
	}
	if len(v.keys) == 0 {
		return " " + flowYAML.inline(v), ""
	}
	for _, key := range v.keys {
		below += "\n" + d.member(key, v.fields[key], indent+d.unit())
	}
	return "", below
}

func (d *yamlDoc) member(key string, v *value, indent string) string {
	beside, below := d.block(v, indent)
	return indent + yamlString(key) + ":" + beside + below
}

func (d *yamlDoc) insert(path []string, have int, v *value) (string, Undo) {
	key, inner := path[have], nest(path[have+1:], v)
	if d.root == nil {
		return addLines(d.text, d.documentEnd(), d.member(key, inner, "")), Undo{}
	}
	e, _, _, ok := d.find(path[:have])
	if !ok || e.node.Kind != yaml.MappingNode {
		return d.text, Undo{}
	}
	if isFlow(e.node) {
		b, ok := d.braces(e.node)
		if !ok {
			return d.text, Undo{}
		}
		if have > 0 && !e.inFlow && b.bare() && e.node.Anchor == "" {
			text, was := d.replace(path[:have], nest(path[have:], v))
			return text, Undo{Null: was}
		}
		member := flowYAML.member(key, inner)
		return b.add(flowYAML, member, "", func(string) string { return member })
	}
	last, ok := d.entry(e.node, len(e.node.Content)-2, e.limit)
	if !ok {
		return d.text, Undo{}
	}
	lines, end := d.member(key, inner, indentAt(d.text, last.start)), d.blockEnd(last, true)
	if scalar, ok := endsInText(last.node); ok && (end == len(d.text) || strings.HasSuffix(scalar.Value, "\n\n")) {
		// A line after such a scalar would change the newlines it ends in.
		return addLines(d.text, lineStart(d.text, d.offset(e.node.Content[0])), lines), Undo{}
	}
	return write(d.text, end, end, "\n"+lines), Undo{}
}

// valueEnd is the end of what stands beside a key, short of any comment.
func (d *yamlDoc) valueEnd(e yamlEntry) int {
	limit := e.end
	if _, inText := endsInText(e.node); inText || isBlock(e.node) {
		limit = lineEnd(d.text, e.colon)
	}
	end, _ := scan(d.text, e.colon+1, limit, "")
	return end
}

func (d *yamlDoc) replace(path []string, v *value) (text, was string) {
	e, _, _, ok := d.find(path)
	if !ok {
		// A value that << merges in is overridden by a key of the map's own.
		text, _ = d.insert(path, len(path)-1, v)
		return text, ""
	}
	end := d.valueEnd(e)
	if d.content.at(path).isEmpty() {
		was = d.text[e.colon:end]
	}
	if e.inFlow {
		return write(d.text, e.colon+1, end, " "+flowYAML.inline(v)), was
	}
	beside, below := d.block(v, indentAt(d.text, e.start))
	if e.node.Kind == yaml.SequenceNode && isBlock(e.node) && len(v.items) > 0 {
		beside = ""
		for _, item := range v.items {
			written, _ := d.block(item, "")
			if written == "" {
				written = " " + flowYAML.inline(item)
			}
			below += "\n" + indentAt(d.text, d.offset(e.node.Content[0])) + "-" + written
		}
	}
	return d.rewrite(e, ":"+beside, below), was
}

// rewrite changes an entry from its colon on, but for the comment on that line.
func (d *yamlDoc) rewrite(e yamlEntry, beside, below string) string {
	end, text := d.valueEnd(e), d.text
	if !e.inFlow {
		text = write(text, min(lineEnd(text, end), e.end), e.end, below)
	}
	return splice(text, e.colon, end, beside)
}

func (d *yamlDoc) remove(path []string, empty string) string {
	e, parent, i, ok := d.find(path)
	if !ok {
		return d.text
	}
	if e.inFlow {
		b, _ := d.braces(parent)
		return b.remove(i, empty)
	}
	text := cutLines(d.text, e.start, e.end)
	if outer, _, _, ok := d.find(path[:len(path)-1]); ok && len(path) > 1 && len(parent.Content) == 2 {
		// A key with nothing under it would be null, where a client expects a map.
		end := d.valueEnd(outer)
		return splice(text, end, end, " {}")
	}
	return text
}

func (d *yamlDoc) bare(path []string) bool {
	e, _, _, ok := d.find(path)
	if !ok || !d.content.at(path).isEmpty() || !isFlow(e.node) {
		return false
	}
	b, ok := d.braces(e.node)
	return ok && b.bare()
}

func (d *yamlDoc) restore(path []string, was string) string {
	if e, _, _, ok := d.find(path); ok {
		return d.rewrite(e, was, "")
	}
	return d.text
}

// unroot has nothing to do, since a block map has no frame.
func (d *yamlDoc) unroot([]string) string { return d.text }
