package script

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sort"
	"strings"
)

// A cursor moves through the lowered code as its tree is read, because the tree has no positions.
type cursor struct {
	code  []byte
	at    int
	marks []mark
}

// A mark is where the code of an original line starts.
type mark struct{ offset, line int }

// newCursor decodes a source map. esbuild writes ASCII, so columns are bytes.
func newCursor(code, sourceMap []byte) cursor {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	var m struct{ Mappings string }
	_ = json.Unmarshal(sourceMap, &m) // without a map, every line is 1
	c := cursor{code: code, marks: []mark{{0, 1}}}
	start, line := 0, 1
	for row := range strings.SplitSeq(m.Mappings, ";") {
		column := 0
		for segment := range strings.SplitSeq(row, ",") {
			field, value, shift := 0, 0, 0
			for i := range len(segment) {
				digit := strings.IndexByte(digits, segment[i])
				value, shift = value|digit&31<<shift, shift+5
				if digit&32 != 0 {
					continue
				}
				switch delta := value >> 1 * (1 - 2*(value&1)); field {
				case 0:
					column += delta
				case 2:
					line += delta
				}
				field, value, shift = field+1, 0, 0
			}
			if line != c.marks[len(c.marks)-1].line {
				c.marks = append(c.marks, mark{start + column, line})
			}
		}
		start += bytes.IndexByte(code[start:], '\n') + 1
	}
	return c
}

func (c *cursor) line(offset int) int {
	return c.marks[sort.Search(len(c.marks), func(i int) bool { return c.marks[i].offset > offset })-1].line
}

// token moves past a slice of the code, and returns its line.
func (c *cursor) token(data []byte) int {
	offset := int(reflect.ValueOf(data).Pointer() - reflect.ValueOf(c.code).Pointer())
	if offset < 0 || offset+len(data) > len(c.code) {
		return c.line(c.at)
	}
	c.at = offset + len(data)
	return c.line(offset)
}

// word moves past the next use of a name or a bracket, and returns its line.
// All uses of a variable share one slice, so its address says nothing.
func (c *cursor) word(word string) int {
	near := c.code[:min(c.at+len(word)+1000, len(c.code))]
	for from := c.at; word != ""; {
		i := bytes.Index(near[from:], []byte(word))
		if i < 0 {
			break
		}
		i += from
		from = i + len(word)
		if !isWord(word[0]) || (i == 0 || !isWord(near[i-1])) && (from == len(near) || !isWord(near[from])) {
			c.at = from
			return c.line(i)
		}
	}
	return c.line(c.at)
}
