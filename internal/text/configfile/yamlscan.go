package configfile

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// The YAML library says where a node starts. This file finds where it ends.

// A yamlEntry is a key of a map, with its value.
type yamlEntry struct {
	span
	node   *yaml.Node // the value
	colon  int        // -1 if the key has none
	inFlow bool
	limit  int // where whatever comes next starts
}

func (d *yamlDoc) offset(node *yaml.Node) int {
	if node.Line < 1 || node.Line > len(d.lines) {
		return len(d.text)
	}
	pos := d.lines[node.Line-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[pos:])
		pos += size
	}
	return pos
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isBlock(node *yaml.Node) bool { return len(node.Content) > 0 && !isFlow(node) }

// endsInText reports whether the last thing in node is a | or > scalar, in
// which empty lines and lines that start with # may be content.
func endsInText(node *yaml.Node) (last *yaml.Node, ok bool) {
	for isBlock(node) {
		node = node.Content[len(node.Content)-1]
	}
	return node, node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
}

// scan reads up to limit, or to one of stops outside quotes and brackets. It
// returns the end of the last thing that is not a comment, and where it stopped.
func scan(text string, pos, limit int, stops string) (end, stop int) {
	end, depth, fresh := pos, 0, true // fresh: a scalar may start here
	for pos < limit {
		c := text[pos]
		switch {
		case strings.IndexByte(whitespace, c) >= 0:
			pos++
			continue
		case c == '#' && (pos == 0 || blank(text[pos-1:pos])):
			pos = max(pos+1, lineEnd(text, pos))
			continue
		case depth == 0 && strings.IndexByte(stops, c) >= 0:
			return end, pos
		case fresh && (c == '"' || c == '\''):
			pos = min(limit, quoteEnd(text, pos)) - 1
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		pos++
		end, fresh = pos, strings.IndexByte("{[,:", c) >= 0
	}
	return end, limit
}

// braces takes a flow map.
func (d *yamlDoc) braces(node *yaml.Node) (braces, bool) {
	b := braces{text: d.text, comment: "#"}
	_, b.open = scan(d.text, d.offset(node), len(d.text), "{")
	_, b.close = scan(d.text, min(b.open+1, len(d.text)), len(d.text), "}")
	from := b.open + 1
	for i := 0; i < len(node.Content); i += 2 {
		start := d.offset(node.Content[i])
		if start < from || start >= b.close {
			return b, false
		}
		end, stop := scan(d.text, start, b.close, ",")
		b.members = append(b.members, span{start, end})
		from = stop + 1
	}
	return b, b.close < len(d.text)
}

// entry locates the key at index i of a map that ends before limit.
func (d *yamlDoc) entry(parent *yaml.Node, i, limit int) (yamlEntry, bool) {
	e := yamlEntry{node: parent.Content[i+1], inFlow: isFlow(parent), limit: limit, colon: -1}
	if e.inFlow {
		b, ok := d.braces(parent)
		if !ok {
			return e, false
		}
		e.span = b.members[i/2]
	} else {
		if i+2 < len(parent.Content) {
			e.limit = lineStart(d.text, d.offset(parent.Content[i+2]))
		}
		e.start = d.offset(parent.Content[i])
		if e.start >= e.limit || !startsLine(d.text, e.start) {
			return e, false
		}
		_, inText := endsInText(e.node)
		e.end = d.blockEnd(e, inText)
	}
	if e.end <= e.start {
		return e, false
	}
	keyEnd := e.start + len(parent.Content[i].Value)
	if c := d.text[e.start]; c == '"' || c == '\'' {
		keyEnd = quoteEnd(d.text, e.start)
	}
	if keyEnd < e.end {
		if _, stop := scan(d.text, keyEnd, e.end, ":"); stop < e.end {
			e.colon = stop
		}
	}
	return e, true
}

// blockEnd is the end of an entry's last line. Comments below it count only if
// asked for, and if they are indented further than its key.
func (d *yamlDoc) blockEnd(e yamlEntry, comments bool) int {
	depth, end := len(indentAt(d.text, e.start)), backOverEnding(d.text, e.limit)
	for {
		start := lineStart(d.text, end)
		line := strings.TrimLeft(d.text[start:end], " \t")
		if start <= e.start || line != "" && (line[0] != '#' || comments && end-start-len(line) > depth) {
			return end
		}
		end = backOverEnding(d.text, start)
	}
}

// documentEnd is where the ... marker starts, or the end of the text.
func (d *yamlDoc) documentEnd() int {
	for _, start := range d.lines {
		if rest, ok := strings.CutPrefix(d.text[start:], "..."); ok && (rest == "" || blank(rest[:1])) {
			return start
		}
	}
	return len(d.text)
}

// find locates the entry at path. It fails on one that an alias or a merge supplies.
func (d *yamlDoc) find(path []string) (e yamlEntry, parent *yaml.Node, index int, ok bool) {
	e = yamlEntry{node: d.root, limit: d.documentEnd()}
	for _, key := range path {
		parent, index = e.node, -1
		if parent == nil || parent.Kind != yaml.MappingNode {
			return e, nil, 0, false
		}
		for i := 0; i < len(parent.Content); i += 2 {
			if parent.Content[i].Kind == yaml.ScalarNode && parent.Content[i].Value == key {
				index = i
			}
		}
		if index < 0 {
			return e, nil, 0, false
		}
		e, ok = d.entry(parent, index, e.limit)
		if !ok || e.colon < 0 {
			return e, nil, 0, false
		}
	}
	return e, parent, index / 2, true
}
