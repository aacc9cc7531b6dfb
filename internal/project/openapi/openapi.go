// Package openapi reads the operations of a project's OpenAPI 3 descriptions.
package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"drawbridge/internal/project/source"
)

// An Operation is one method on one path.
type Operation struct {
	ID, Method, Summary string
	// Pattern is written as a route's is. It is served below Base, the path of
	// its first server.
	Pattern, Base string
	Tags          []string
	Parameters    []Parameter
	File          string
	Line          int
}

// A Parameter is an input. A field of the request's body is one too.
type Parameter struct {
	Name     string `json:"name"`
	In       string `json:"in"` // path, query, header, cookie or body
	Required bool   `json:"required"`
	Type     string `json:"type,omitempty"`
}

type description struct {
	valid      bool
	operations []Operation
	problems   []source.Problem
	files      map[string]*source.File // that were read; nil for one that was missing
}

// A cache keeps a description until one of its files changes.
type cache struct {
	sync.Mutex
	description
}

// candidate is nil for a file that is no description. Most are told so unparsed.
var candidate = source.Fact[*cache]{Learn: func(name string, text []byte) (*cache, error) {
	for rest, found := text, true; found; {
		_, rest, found = bytes.Cut(rest, []byte("openapi"))
		if found && declaresVersion(rest) {
			return new(cache), nil
		}
	}
	if namedSo(name) {
		return new(cache), nil
	}
	return nil, nil
}}

func declaresVersion(afterKey []byte) bool {
	const filler = "\"' \t\r\n\u00a0"
	value, isKey := bytes.CutPrefix(bytes.TrimLeft(afterKey, filler), []byte(":"))
	return isKey && bytes.HasPrefix(bytes.TrimLeft(value, filler), []byte("3."))
}

func namedSo(name string) bool {
	stem := strings.ToLower(strings.TrimSuffix(path.Base(name), path.Ext(name)))
	return strings.HasSuffix(stem, "openapi") || strings.HasSuffix(stem, "swagger")
}

// Read returns the operations of every description in the tree, and the files
// at which those descriptions start.
func Read(t *source.Tree) (operations []Operation, roots []string, problems []source.Problem) {
	var files []*source.File
	for _, f := range t.Files() {
		if ext := strings.ToLower(path.Ext(f.Name)); ext == ".json" || ext == ".yaml" || ext == ".yml" {
			files = append(files, f)
		}
	}
	caches, errs := candidate.All(files)
	for i, c := range caches {
		name := files[i].Name
		if err := errs[i]; err != nil && (namedSo(name) || !errors.Is(err, source.ErrTooLarge)) {
			problems = append(problems, source.Problem{File: name, Message: err.Error()})
		} else if c != nil {
			d := c.current(t, name)
			operations, problems = append(operations, d.operations...), append(problems, d.problems...)
			if d.valid {
				roots = append(roots, name)
			}
		}
	}
	return operations, roots, problems
}

func (c *cache) current(t *source.Tree, name string) description {
	c.Lock()
	defer c.Unlock()
	stale := c.files == nil
	for name, f := range c.files {
		stale = stale || t.File(name) != f
	}
	if stale {
		r := &reader{tree: t, roots: map[string]node{}, targets: map[[2]string]node{}}
		r.files = map[string]*source.File{}
		r.read(r.load(name))
		c.description = r.description
	}
	return c.description
}

// maxSteps bounds the parameters and schemas that are visited, which references
// and aliases can multiply.
const maxSteps = 200_000

var methods = []string{"GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY"}

func (r *reader) read(root node) {
	r.valid = strings.HasPrefix(root.get("openapi").text(), "3")
	if !r.valid {
		if version := cmp.Or(root.get("swagger").text(), root.get("openapi").text()); version != "" &&
			namedSo(root.file) {
			r.report(root, "it has version %.20s, and only OpenAPI 3 is read", version)
		}
		return
	}
	top := base(root, "")
	for template, item := range r.resolve(root.get("paths")).members() {
		if !strings.HasPrefix(template.Value, "/") {
			continue
		}
		item = r.resolve(item)
		for key, op := range item.members() {
			method := strings.ToUpper(key.Value)
			if !slices.Contains(methods, method) {
				continue
			}
			if r.steps++; r.steps > maxSteps {
				r.report(template, "the rest is left out, since it has more than %d operations, parameters and schemas",
					maxSteps)
				return
			}
			op = r.resolve(op)
			summary, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(op.get("summary").text(), op.get("description").text())), "\n")
			o := Operation{
				ID: op.get("operationId").text(), Method: method, Summary: summary, Pattern: pattern(template.Value),
				Base: base(op, base(item, top)), Parameters: r.parameters(item, op), File: key.file, Line: key.Line,
			}
			for _, tag := range op.get("tags").items() {
				o.Tags = append(o.Tags, tag.text())
			}
			r.operations = append(r.operations, o)
		}
	}
}

// pattern turns /pets/{pet-id} into /pets/:pet_id.
func pattern(template string) string {
	inside := false
	return strings.Map(func(c rune) rune {
		switch {
		case c == '{':
			inside = true
			return ':'
		case c == '}':
			inside = false
			return -1
		case inside && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z'):
			return '_'
		}
		return c
	}, template)
}

// base returns the path of n's first server, or else the one that it inherits.
func base(n node, inherited string) string {
	servers := n.get("servers").items()
	if len(servers) == 0 {
		return inherited
	}
	address := servers[0].get("url").text()
	for name, variable := range servers[0].get("variables").members() {
		if len(address) < 2048 {
			address = strings.Replace(address, "{"+name.Value+"}", variable.get("default").text(), 1)
		}
	}
	if _, rest, hasHost := strings.Cut(address, "//"); hasHost {
		address = rest
	}
	_, below, _ := strings.Cut(address, "/")
	return strings.TrimSuffix(path.Clean("/"+below), "/")
}
