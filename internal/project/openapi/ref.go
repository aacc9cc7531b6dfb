package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"drawbridge/internal/project/source"
)

// A reader reads one description, which may span several files.
type reader struct {
	description
	tree    *source.Tree
	roots   map[string]node
	targets map[[2]string]node // by file and $ref
	steps   int
}

func (r *reader) report(at node, format string, args ...any) {
	r.problems = append(r.problems, source.Problem{File: at.file, Line: at.Line, Message: fmt.Sprintf(format, args...)})
}

func (r *reader) load(name string) node {
	if root, ok := r.roots[name]; ok {
		return root
	}
	f, root := r.tree.File(name), node{file: name}
	r.files[name] = f
	if f != nil {
		line := 0
		text, err := f.Text()
		if err == nil {
			root.Node, line, err = parse(name, text)
		}
		if err != nil {
			r.problems = append(r.problems, source.Problem{File: name, Line: line, Message: err.Error()})
		}
	}
	r.roots[name] = root
	return root
}

// resolve follows n's $ref, if it has one. One that leads nowhere is reported once.
func (r *reader) resolve(n node) node {
	for range 16 {
		ref := n.get("$ref")
		if ref.text() == "" {
			return n
		}
		key := [2]string{n.file, ref.Value}
		target, known := r.targets[key]
		if !known {
			var err error
			if target, err = r.follow(ref); err != nil {
				r.report(ref, "$ref %.200q %v", ref.Value, err)
			}
			r.targets[key] = target
		}
		n = target
	}
	r.report(n, "this $ref leads round in a circle")
	return node{}
}

func (r *reader) follow(ref node) (node, error) {
	file, pointer, _ := strings.Cut(ref.Value, "#")
	if strings.Contains(file, "://") {
		return node{}, errors.New("is outside the project, and is not fetched")
	}
	name := ref.file
	if file != "" {
		name = path.Join(path.Dir(name), unescape(file))
	}
	n := r.load(name)
	for _, step := range strings.Split(unescape(pointer), "/")[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.items()) {
			n = n.items()[i]
		} else {
			n = n.get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	if n.Node == nil {
		return n, errors.New("leads to nothing in the project")
	}
	return n, nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
