package openapi

import (
	"path"
	"slices"
	"strings"
)

// maxParameters is the most that an operation lists.
const maxParameters = 100

// parameters returns the path's, as the operation overrides them, and then the body's fields.
func (r *reader) parameters(item, op node) (list []Parameter) {
	for _, n := range slices.Concat(item.get("parameters").items(), op.get("parameters").items()) {
		n = r.resolve(n)
		list = r.add(list, Parameter{n.get("name").text(), n.get("in").text(), n.get("required").isTrue() ||
			n.get("in").text() == "path", typeOf(n.get("schema"), 2)})
	}
	body := r.resolve(op.get("requestBody"))
	for _, media := range body.get("content").members() {
		schema, before := media.get("schema"), len(list)
		var required []string
		// The queue holds the schema, and those that allOf adds to it.
		for queue, at := []node{schema}, 0; at < len(queue) && at < 32 && r.steps <= maxSteps; at++ {
			part := r.resolve(queue[at])
			queue = append(queue, part.get("allOf").items()...)
			for name, field := range part.get("properties").members() {
				list = r.add(list, Parameter{Name: name.Value, In: "body", Type: typeOf(field, 2)})
			}
			for _, name := range part.get("required").items() {
				required = append(required, name.text())
				r.steps++
			}
		}
		for i := before; i < len(list); i++ {
			list[i].Required = slices.Contains(required, list[i].Name)
		}
		if len(list) == before {
			list = r.add(list, Parameter{"body", "body", body.get("required").isTrue(), typeOf(schema, 2)})
		}
		break // the other media types are the same data in another form
	}
	return list
}

func (r *reader) add(list []Parameter, p Parameter) []Parameter {
	r.steps++
	if i := slices.IndexFunc(list, func(q Parameter) bool { return q.Name == p.Name && q.In == p.In }); i >= 0 {
		list[i] = p
	} else if p.Name != "" && len(list) < maxParameters {
		list = append(list, p)
	}
	return list
}

// typeOf names a schema as TypeScript would: string, Pet[], string|null.
func typeOf(schema node, depth int) string {
	if ref := schema.get("$ref").text(); ref != "" {
		name := path.Base(ref)
		if !strings.Contains(ref, "#") {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
		return name
	}
	kind := schema.get("type")
	if kind.text() == "array" && depth > 0 {
		if item := typeOf(schema.get("items"), depth-1); item != "" {
			return item + "[]"
		}
	}
	var names []string
	for _, choice := range kind.items() {
		names = append(names, choice.Value)
	}
	if names == nil {
		return kind.text()
	}
	return strings.Join(names, "|")
}
