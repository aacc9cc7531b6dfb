package gate

import (
	"cmp"
	"path"
	"slices"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// maxPairs is how many pairs of a deleted and a created file are compared, in each way of pairing them.
const maxPairs = 250_000

// findRenames pairs deleted files with created ones: first those with the same content,
// then those with the same name and half of their lines, and last any with half of their lines.
func findRenames(changes plan.Changes, content blob.Set) plan.Renames {
	f := renameFinder{content: content, sketches: map[string]diff.Sketch{}, taken: map[workspace.Path]bool{}}
	for _, c := range changes {
		if c.Before.HasContent() && c.After == workspace.Absent {
			f.deleted = append(f.deleted, side{c.Path, c.Before})
		} else if c.Before == workspace.Absent && c.After.HasContent() {
			f.created = append(f.created, side{c.Path, c.After})
		}
	}
	name := func(s side) string { return path.Base(s.path.String()) }
	f.pairBy(func(s side) string { return s.Hash + name(s) })
	f.pairBy(func(s side) string { return s.Hash })
	f.pairBy(name)
	f.pairBy(func(side) string { return "" })
	return f.found
}

// A side is a deleted or a created file.
type side struct {
	path workspace.Path
	workspace.State
}

type renameFinder struct {
	content          blob.Set
	deleted, created []side
	sketches         map[string]diff.Sketch
	taken            map[workspace.Path]bool
	found            plan.Renames
}

// pairBy pairs the files that have the same key and are most alike.
func (f *renameFinder) pairBy(key func(side) string) {
	type candidate struct {
		from, to workspace.Path
		likeness float64
		shared   int
	}
	byKey := map[string][]side{}
	for _, from := range f.deleted {
		if !f.taken[from.path] {
			byKey[key(from)] = append(byKey[key(from)], from)
		}
	}
	var candidates []candidate
	compared := 0
	for _, to := range f.created {
		if f.taken[to.path] || compared > maxPairs {
			continue
		}
		for _, from := range byKey[key(to)] {
			compared++
			if likeness := f.likeness(from, to); likeness >= 0.5 {
				shared := paths.SharedEnd(from.path.String(), to.path.String())
				candidates = append(candidates, candidate{from.path, to.path, likeness, shared})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.likeness, a.likeness), b.shared-a.shared)
	})
	for _, c := range candidates {
		if f.taken[c.from] || f.taken[c.to] {
			continue
		}
		if f.found == nil {
			f.found = plan.Renames{}
		}
		f.found[c.to] = c.from
		f.taken[c.from] = true
		f.taken[c.to] = true
	}
}

func (f *renameFinder) likeness(a, b side) float64 {
	switch {
	case a.Mode.Type() != b.Mode.Type():
		return 0
	case a.Hash == b.Hash && (a.Size > 0 || path.Base(a.path.String()) == path.Base(b.path.String())):
		return 1 // all empty files are the same, so they need the same name too
	case max(a.Size, b.Size) > min(3*min(a.Size, b.Size), plan.MaxShownSize):
		return 0
	}
	return f.sketch(a.Hash).Likeness(f.sketch(b.Hash))
}

func (f *renameFinder) sketch(hash string) diff.Sketch {
	if _, known := f.sketches[hash]; !known {
		text, _ := blob.Read(f.content, hash) // what cannot be read is like nothing
		f.sketches[hash] = diff.NewSketch(text)
	}
	return f.sketches[hash]
}
