package artifact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/text/plainjson"
)

const maxDepth = 64

// A node is a JSON value that remembers the order of its members.
type node struct {
	open   json.Delim // '{', '[', or 0 for a scalar
	scalar string     // as JSON
	keys   []string   // of an object, beside items
	items  []*node
	index  map[string]*node
}

func parse(data []byte) (*node, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty")
	}
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8 text")
	}
	if err := plainjson.Check(data); err != nil {
		return nil, fmt.Errorf("line %d is not JSON: %w", plainjson.MistakeLine(data, err), err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return parseValue(decoder, 0)
}

func parseValue(d *json.Decoder, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	open, nested := token.(json.Delim)
	if !nested {
		text, err := plainjson.Compact(token)
		return &node{scalar: string(text)}, err
	}
	n, seen := &node{open: open}, map[string]bool{}
	for d.More() {
		var key string
		if open == '{' {
			if token, err = d.Token(); err != nil {
				return nil, err
			}
			// The decoder ignores case and takes the last, so order would change the meaning but not the hash.
			key, _ = token.(string)
			folded := strings.ToLower(strings.ToUpper(key))
			if seen[folded] {
				return nil, fmt.Errorf("the key %.60q appears twice in one object", key)
			}
			seen[folded] = true
		}
		item, err := parseValue(d, depth+1)
		if err != nil {
			return nil, err
		}
		n.add(key, item)
	}
	_, err = d.Token()
	return n, err
}

func treeOf(v any) (*node, error) {
	data, err := plainjson.Compact(v)
	if err != nil {
		return nil, err
	}
	return parse(data)
}

func (n *node) add(key string, item *node) {
	n.items = append(n.items, item)
	if n.open == '{' {
		if n.index == nil {
			n.index = map[string]*node{}
		}
		n.keys, n.index[key] = append(n.keys, key), item
	}
}

// text is n as compact JSON.
func (n *node) text(sorted bool) string {
	var out strings.Builder
	n.write(&out, sorted)
	return out.String()
}

func (n *node) write(out *strings.Builder, sorted bool) {
	if n.open == 0 {
		out.WriteString(n.scalar)
		return
	}
	keys := n.keys
	if sorted {
		keys = slices.Sorted(slices.Values(keys))
	}
	out.WriteRune(rune(n.open))
	for i, item := range n.items {
		if i > 0 {
			out.WriteByte(',')
		}
		if n.open == '{' {
			key, _ := plainjson.Compact(keys[i]) // a string always encodes
			out.Write(append(key, ':'))
			item = n.index[keys[i]]
		}
		item.write(out, sorted)
	}
	out.WriteRune(rune(n.open) + 2) // the closing bracket of either sort
}

// merge applies to a file the edit that took its decoded value from before to
// after. What the file has and before lacks is unknown to us, and stays.
func merge(file, before, after *node) *node {
	switch {
	case file == nil || before == nil:
		return after
	case before.text(true) == after.text(true):
		return file
	case after.open == 0 || file.open != after.open || before.open != after.open:
		return after
	case after.open == '[':
		return mergeItems(file, before, after)
	}
	out := &node{open: '{'}
	for i, key := range file.keys {
		if value := after.index[key]; value != nil {
			out.add(key, merge(file.items[i], before.index[key], value))
		} else if before.index[key] == nil {
			out.add(key, file.items[i])
		}
	}
	for i, key := range after.keys {
		// A default that the file left out stays out, or the hash would move.
		if old := before.index[key]; file.index[key] == nil &&
			(old == nil || old.text(true) != after.items[i].text(true)) {
			out.add(key, after.items[i])
		}
	}
	return out
}

// mergeItems follows each item by its id, else by its content.
func mergeItems(file, before, after *node) *node {
	if len(file.items) != len(before.items) {
		return after
	}
	identity := func(n *node) string {
		if id := n.index["id"]; id != nil {
			return "id " + id.text(true)
		}
		return n.text(true)
	}
	places := map[string][]int{}
	for i, item := range before.items {
		places[identity(item)] = append(places[identity(item)], i)
	}
	out := &node{open: '['}
	for _, item := range after.items {
		if id := identity(item); len(places[id]) > 0 {
			i := places[id][0]
			item, places[id] = merge(file.items[i], before.items[i], item), places[id][1:]
		}
		out.add("", item)
	}
	return out
}
