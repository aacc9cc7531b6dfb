package artifact

import (
	"fmt"
	"slices"
	"strings"
)

// Unknown lists, as "path: JSON", the fields that d's Go type does not know.
// The hash covers them, so a review shows them.
func (d *Doc) Unknown() []string { return unknown("", d.tree, d.decoded) }

func unknown(path string, file, decoded *node) (found []string) {
	if file == nil || file.open != decoded.open {
		return nil
	}
	for i, item := range file.items {
		switch {
		case file.open == '[':
			if i < len(decoded.items) {
				found = append(found, unknown(fmt.Sprintf("%s[%d]", path, i), item, decoded.items[i])...)
			}
		case decoded.index[file.keys[i]] != nil:
			found = append(found, unknown(path+"."+file.keys[i], item, decoded.index[file.keys[i]])...)
		case len(item.words()) > 0:
			found = append(found, strings.TrimPrefix(path+"."+file.keys[i], ".")+": "+item.text(false))
		}
	}
	return found
}

// miscased finds a key that the decoder took for one of its own in another
// case. Saving would put the right spelling beside it.
func miscased(file, decoded *node) (got, want string) {
	if decoded == nil || file.open != decoded.open {
		return "", ""
	}
	for i, item := range file.items {
		var known *node
		if file.open == '{' {
			known = decoded.index[file.keys[i]]
			if known == nil {
				if at := slices.IndexFunc(decoded.keys,
					func(key string) bool { return strings.EqualFold(key, file.keys[i]) }); at >= 0 {
					return file.keys[i], decoded.keys[at]
				}
			}
		} else if i < len(decoded.items) {
			known = decoded.items[i]
		}
		got, want = miscased(item, known)
		if got != "" {
			break
		}
	}
	return got, want
}
