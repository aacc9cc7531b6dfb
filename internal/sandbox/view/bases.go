package view

import (
	"crypto/rand"
	"io"
	"maps"
	"os"
	"path/filepath"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// A view keeps what each changed file was, for a later merge: in a file that is named by its hash,
// or with others in a pack. Without it the change is still safe, so nothing is flushed, and a failure is no error.

// keepBase saves one by itself.
func (v *View) keepBase(from blob.Source, s workspace.State) {
	if !s.HasContent() || s.Size > plan.MaxShownSize {
		return
	}
	if info, err := os.Stat(v.path(basesDir, s.Hash)); err == nil && info.Size() == s.Size {
		return
	}
	if content, err := blob.Read(from, s.Hash); err == nil && home.MakeDir(v.path(basesDir)) == nil {
		_ = os.WriteFile(v.path(basesDir, s.Hash), content, 0o600)
	}
}

// keepBases saves many in a pack, which costs far less than a file for each.
func (v *View) keepBases(bases blob.Set) {
	if len(bases) == 0 || home.MakeDir(v.path(basesDir)) != nil {
		return
	}
	_ = blob.DraftPack(v.path(basesDir, rand.Text()+".zip"), bases)
}

func (v *View) openBase(hash string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return os.Open(v.path(basesDir, hash)) }
}

// openBases returns all that are kept. Any may be damaged.
func (v *View) openBases() (bases blob.Set, packs []io.Closer) {
	bases = blob.Set{}
	entries, _ := os.ReadDir(v.path(basesDir))
	for _, entry := range entries {
		path := v.path(basesDir, entry.Name())
		if filepath.Ext(path) != ".zip" {
			bases[entry.Name()] = v.openBase(entry.Name())
		} else if pack, err := blob.OpenPack(path); err == nil {
			maps.Copy(bases, pack.Set)
			packs = append(packs, pack)
		}
	}
	return bases, packs
}
