package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"
)

// maxBrackets bounds the recursion of the JSON parser, which has no limit of its own.
const maxBrackets = 200_000

// parse reads JSON or YAML into one kind of tree, with line numbers. A failure
// comes with its line.
func parse(name string, text []byte) (root *yaml.Node, line int, err error) {
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if strings.EqualFold(path.Ext(name), ".json") {
		return parseJSON(text)
	}
	var document yaml.Node
	// Text copied from a web page has no-break spaces, which would join a key to its value.
	err = yaml.Unmarshal(bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")), &document)
	if located, ok := errors.AsType[*yaml.LoadError](err); ok {
		if bytes.Contains(text, []byte("\n\t")) {
			return nil, located.Mark.Line, fmt.Errorf("it is not valid YAML: %s; indent with spaces, not tabs",
				located.Message)
		}
		return nil, located.Mark.Line, fmt.Errorf("it is not valid YAML: %s", located.Message)
	}
	if err != nil || len(document.Content) == 0 {
		return nil, 0, err
	}
	return document.Content[0], 0, nil
}

func parseJSON(text []byte) (root *yaml.Node, line int, err error) {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return nil, 0, fmt.Errorf("it has more than %d objects and arrays", maxBrackets)
	}
	value, err := hujson.Parse(append(slices.Clip(text), '\n')) // which ends a last comment
	if err != nil {
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
		return nil, line, errors.New("it is not valid JSON: " + strings.TrimPrefix(err.Error(), "hujson: "))
	}
	counted, breaks := 0, 0
	var convert func(*hujson.Value) *yaml.Node
	convert = func(v *hujson.Value) *yaml.Node {
		breaks, counted = breaks+bytes.Count(text[counted:v.StartOffset], []byte("\n")), v.StartOffset
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: breaks + 1}
		switch v := v.Value.(type) {
		case *hujson.Object:
			n.Kind = yaml.MappingNode
			for i := range v.Members {
				n.Content = append(n.Content, convert(&v.Members[i].Name), convert(&v.Members[i].Value))
			}
		case *hujson.Array:
			n.Kind = yaml.SequenceNode
			for i := range v.Elements {
				n.Content = append(n.Content, convert(&v.Elements[i]))
			}
		case hujson.Literal:
			n.Value = v.String()
			if v.Kind() == 'n' {
				n.Tag = "!!null"
			}
		}
		return n
	}
	return convert(&value), 0, nil
}

// A node is a value, and the file that it is in. The zero node is an absent one.
type node struct {
	*yaml.Node
	file string
}

func (n node) child(c *yaml.Node) node {
	if c.Kind == yaml.AliasNode {
		c = c.Alias
	}
	return node{c, n.file}
}

func (n node) is(kind yaml.Kind) bool { return n.Node != nil && n.Kind == kind }

// members yields a mapping's keys and values, and then those that it merges in
// and does not override.
func (n node) members() iter.Seq2[node, node] {
	return func(yield func(node, node) bool) {
		queue, seen := []node{n}, map[string]bool{}
		// The bound ends a merge that includes itself.
		for at := 0; at < len(queue) && at < 32; at++ {
			for m, i := queue[at], 0; m.is(yaml.MappingNode) && i+1 < len(m.Content); i += 2 {
				key, value := m.child(m.Content[i]), m.child(m.Content[i+1])
				if key.Value == "<<" {
					queue = append(append(queue, value), value.items()...)
				} else if !seen[key.Value] && !yield(key, value) {
					return
				}
				seen[key.Value] = true
			}
		}
	}
}

func (n node) get(name string) node {
	for key, value := range n.members() {
		if key.Value == name {
			return value
		}
	}
	return node{}
}

func (n node) items() (items []node) {
	if n.is(yaml.SequenceNode) {
		for _, c := range n.Content {
			items = append(items, n.child(c))
		}
	}
	return items
}

func (n node) text() string {
	if !n.is(yaml.ScalarNode) || n.Tag == "!!null" {
		return ""
	}
	return n.Value
}

func (n node) isTrue() bool { return strings.EqualFold(n.text(), "true") }
