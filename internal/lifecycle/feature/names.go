package feature

import (
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/foreign"
	"drawbridge/internal/sys/blob"
)

// An entry is another tool's spec, with the names that it may go by.
type entry struct {
	foreign.Folder
	id                      string // the shortest of these that nothing else claims
	bare, qualified, unique string
}

// entries names folders. ours are the ids of the project's own specs, which always keep theirs.
func entries(folders []foreign.Folder, ours []string) []entry {
	claims := map[string]int{}
	for _, id := range ours {
		claims[id]++
	}
	list := make([]entry, len(folders))
	for i, f := range folders {
		// A name without Latin letters, or a very long one, has no slug.
		bare, _ := artifact.Slug(f.Name)
		qualified, err := artifact.Slug(string(f.Source) + "-" + bare)
		if err != nil || bare == "" {
			qualified = ""
		}
		stem := string(f.Source) + "-" + bare[:min(len(bare), artifact.MaxID/2)]
		list[i] = entry{Folder: f, bare: bare, qualified: qualified, unique: strings.TrimRight(stem, "-") + "-" + blob.Hash([]byte(f.Dir))[:8]}
		claims[bare]++
		claims[qualified]++
		claims[list[i].unique]++
	}
	for i, e := range list {
		list[i].id = e.unique
		for _, name := range []string{e.qualified, e.bare} {
			if name != "" && claims[name] == 1 {
				list[i].id = name
			}
		}
	}
	return list
}

// choose returns the entry that goes by id, or nil.
func choose(list []entry, id string) (*entry, error) {
	var found *entry
	var ids []string
	for i, e := range list {
		if id == e.id || id == e.unique {
			return &list[i], nil
		}
		if id == e.bare || id == e.qualified {
			found, ids = &list[i], append(ids, e.id)
		}
	}
	if len(ids) > 1 {
		return nil, fault.New(fault.InvalidInput, "%d specs are called %s", len(ids), id).
			Then("choose from %s", strings.Join(ids[:min(len(ids), 10)], ", "))
	}
	return found, nil
}

// CheckFolder refuses an artifact whose folder no id leads to.
func CheckFolder(kind artifact.Kind, folder string) error {
	if id, err := artifact.Slug(folder); err == nil && id == folder {
		return nil
	}
	return fault.New(fault.InvalidState, "%s is in a folder whose name is not an id", kind.File(folder)).
		Then("rename the folder, using only a-z, 0-9 and single hyphens")
}
