package ref

import (
	"path"
	"slices"
	"strings"

	"drawbridge/internal/project/component"
	"drawbridge/internal/project/source"
	"drawbridge/internal/project/words"
)

// maxSnapshot keeps the file of a large project's ref well under its limit.
const maxSnapshot = 1000

// An Item is something that can be reused.
type Item struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	File string `json:"file,omitempty"`
}

// Inventory lists a project's components, after what an earlier snapshot took
// from CocoFrame's catalogue, which no file of the project shows.
func Inventory(t *source.Tree, earlier []Item) []Item {
	items, taken := []Item{}, map[string]bool{}
	add := func(kind, name, file string) {
		id := kind + ":" + name
		if taken[id] && file != "" {
			id += "@" + file
		}
		if !taken[id] {
			items, taken[id] = append(items, Item{id, kind, name, file}), true
		}
	}
	for _, item := range earlier {
		if item.File == "" || item.Kind == "approved-cocoref" {
			items, taken[item.ID] = append(items, item), true
		}
	}
	all, _ := component.List(t)
	for _, c := range all {
		if c.Kind == component.Framework {
			add("ui", c.Name, "")
		} else if !isCandidate(c.File) {
			add("component", c.Name, c.File)
		}
	}
	islands, _ := component.Islands(t)
	for _, i := range islands {
		add("island", i.Name, i.File)
	}
	return items
}

// Snapshot is the part of an inventory that is stored: its start, and all that is used.
func Snapshot(inventory []Item, used []string) []Item {
	kept := []Item{}
	for i, item := range inventory {
		if i < maxSnapshot || slices.Contains(used, item.ID) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Lookup finds an item by its id, name or file. CocoFrame's ids are of a file's stem.
func Lookup(inventory []Item, name string) (Item, bool) {
	for _, is := range []func(Item) bool{
		func(i Item) bool { return i.ID == name },
		func(i Item) bool { return i.Name == name || i.File == name },
		func(i Item) bool { return i.Kind+":"+strings.TrimSuffix(path.Base(i.File), path.Ext(i.File)) == name },
	} {
		if i := slices.IndexFunc(inventory, is); i >= 0 && name != "" {
			return inventory[i], true
		}
	}
	return Item{}, false
}

// Match returns the components that fit a description, the best first, and those
// that only share a word with it. To fit, every word of a name must be in the
// description, or every word of the description in the name.
func Match(t *source.Tree, description string) (fit, similar []component.Component) {
	sought := words.Query(description)
	if len(sought) == 0 {
		return nil, nil
	}
	for _, c := range component.Find(t, description) {
		if isCandidate(c.File) {
			continue
		}
		name := words.Of(c.Name)
		unasked := slices.ContainsFunc(name, func(term words.Term) bool {
			return !slices.ContainsFunc(sought,
				func(s words.Sought) bool { return s.Term == term || slices.Contains(s.Synonyms, term) })
		})
		unmet := slices.ContainsFunc(sought, func(s words.Sought) bool { return !slices.Contains(name, s.Term) })
		if len(name) == 0 || unasked && unmet {
			similar = append(similar, c)
		} else {
			fit = append(fit, c)
		}
	}
	return fit, similar
}

// Best returns the item that a name or a description stands for.
func Best(t *source.Tree, inventory []Item, description string) (Item, bool) {
	if item, ok := Lookup(inventory, description); ok {
		return item, true
	}
	if fit, _ := Match(t, description); len(fit) > 0 {
		if i := slices.IndexFunc(inventory,
			func(i Item) bool { return i.Name == fit[0].Name && i.File == fit[0].File }); i >= 0 {
			return inventory[i], true
		}
	}
	return Item{}, false
}

// isCandidate reports whether file still waits for approval, and so cannot be reused.
func isCandidate(file string) bool {
	ours, _ := path.Match("refs/*/candidates/*/*", file)
	return ours || strings.HasPrefix(file, ".cocoframe/")
}
