package view

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/workspace"
)

// maxLookalikes is how many files of one name a deleted file is compared with.
const maxLookalikes = 20

// followMoves finds where each deleted file went: to a file with its content, or
// to one with its name and most of its lines. A tracked file stays tracked.
func (c *comparison) followMoves() {
	bySize, byName := map[int64][]*difference{}, map[string][]*difference{}
	byHash := map[string][]*difference{}
	var deleted []*difference
	for i := range c.differences {
		d := &c.differences[i]
		switch {
		case d.class == plannable && d.pending() && d.mode == 0 && d.base.HasContent():
			deleted = append(deleted, d)
		case d.pending() && d.view.HasContent():
			byHash[d.view.Hash] = append(byHash[d.view.Hash], d)
			byName[path.Base(d.name)] = append(byName[path.Base(d.name)], d)
		}
	}
	if len(deleted) == 0 {
		return
	}
	// Dependencies are many, so only those of the right size are hashed.
	for i, d := range c.differences {
		if d.class == disposable && d.mode.Type() == workspace.File {
			if info, err := os.Lstat(filepath.Join(c.root.Name(), d.name)); err == nil {
				bySize[info.Size()] = append(bySize[info.Size()], &c.differences[i])
			}
		}
	}
	for _, from := range deleted {
		for _, d := range bySize[from.base.Size] {
			state, _ := c.files.Stat(d.name) // what cannot be read matches nothing
			byHash[state.Hash] = append(byHash[state.Hash], d)
		}
		delete(bySize, from.base.Size)
	}
	for _, from := range deleted {
		candidates := byHash[from.base.Hash]
		if from.base.Size == 0 {
			candidates = nil // all empty files are the same
		}
		if len(candidates) == 0 || len(candidates) > maxLookalikes {
			alike := c.lookalikes(from, byName[path.Base(from.name)])
			candidates = append(alike, candidates[:min(len(candidates), maxLookalikes)]...)
		}
		if len(candidates) == 0 {
			continue
		}
		to := slices.MaxFunc(candidates, func(a, b *difference) int {
			closer := paths.SharedEnd(from.name, a.name) - paths.SharedEnd(from.name, b.name)
			return cmp.Or(closer, cmp.Compare(b.class, a.class))
		})
		if c.staysTracked(from, to) {
			to.class = plannable
			c.Tracked = append(c.Tracked, to.name)
		}
		// One planned copy is enough, though a build has made others.
		planned := slices.IndexFunc(candidates, func(d *difference) bool { return d.class == plannable })
		if to.class != plannable && planned >= 0 {
			to = candidates[planned]
		}
		from.movedTo = c.shown(to.name)
	}
}

func (c *comparison) lookalikes(from *difference, sameName []*difference) (found []*difference) {
	if len(sameName) == 0 {
		return nil
	}
	old, err := blob.Read(c.bases, from.base.Hash)
	if err != nil {
		return nil
	}
	for _, d := range sameName {
		if len(sameName) > maxLookalikes && paths.SharedEnd(from.name, d.name) < 2 || d.view.Size > plan.MaxShownSize {
			continue
		}
		if d.view.Hash == from.base.Hash {
			found = append(found, d)
			continue
		}
		content := blob.Set{d.view.Hash: c.open(*d)}
		if text, err := blob.Read(content, d.view.Hash); err == nil && diff.Similar(old, text) {
			found = append(found, d)
		}
	}
	return found
}

// staysTracked reports whether what leaves a file's new name out was true of its
// old name too, which git tracked all the same.
func (c *comparison) staysTracked(from, to *difference) bool {
	k := c.classes
	switch {
	case to.class == plannable || to.class == checkout || !to.class.measured():
		return false
	case to.class == credential && !c.Workspace().IsCredential(c.shown(from.name)):
		return false
	}
	inIgnoredFolder := func(name string) bool { return path.Dir(name) != "." && k.isIgnored(path.Dir(name), true) }
	return (!k.isIgnored(to.name, false) || k.isIgnored(from.name, false)) &&
		(!inIgnoredFolder(to.name) || inIgnoredFolder(from.name))
}
