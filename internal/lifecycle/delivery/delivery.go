// Package delivery keeps track of the files that were written for each feature,
// so that QA knows what it has to cover.
package delivery

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// A File is a file as a plan that was bound to a feature left it.
type File struct {
	Path workspace.Path `json:"path"`
	Hash string         `json:"hash"` // "absent" if the plan deleted it
	// Visual is whether any plan that wrote it requires visual QA.
	Visual bool `json:"visual"`
}

// A delivery is what one write did for a feature. It is kept in the user's
// folder, so that removing the project's records does not spare a file its QA.
type delivery struct {
	Version int       `json:"version"`
	At      time.Time `json:"writtenAt"`
	Files   []File    `json:"files"`
}

func deliveriesDir(w *workspace.Workspace, feature string) string {
	return w.StatePath("features", blob.Hash([]byte(w.Sub() + "\x00" + feature))[:32])
}

// Keep notes what a write did for its feature, if it has one.
func Keep(w *workspace.Workspace, rec *plan.Record) error {
	if rec.Workflow.FeatureID == "" || len(rec.Execution.AffectedTargets) == 0 {
		return nil
	}
	d := delivery{Version: home.RecordVersion, At: rec.Execution.CompletedAt}
	for _, c := range rec.Approved().Only(rec.Execution.AffectedTargets) {
		if c.After != workspace.Directory {
			d.Files = append(d.Files, File{c.Path, c.After.Hash, rec.Workflow.VisualQARequired})
		}
	}
	key, err := w.Home().Key()
	if err != nil {
		return err
	}
	dir := deliveriesDir(w, rec.Workflow.FeatureID)
	if err := home.MakeDir(dir); err != nil {
		return err
	}
	return key.WriteFile(filepath.Join(dir, rec.ID+".json"), "delivery "+rec.ID, d)
}

// Written lists, by path, the files that plans bound to a feature have written
// in w, each as the latest left it. It reads no other plan, and takes no lock.
func Written(w *workspace.Workspace, feature string) ([]File, error) {
	dir := deliveriesDir(w, feature)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	key, err := w.Home().Key()
	if err != nil {
		return nil, err
	}
	var all []delivery
	for _, entry := range entries {
		if id := strings.TrimSuffix(entry.Name(), ".json"); uuid.Validate(id) == nil {
			var d delivery
			if err := key.ReadFile(filepath.Join(dir, entry.Name()), "delivery "+id, &d); err != nil {
				return nil, err
			}
			all = append(all, d)
		}
	}
	slices.SortFunc(all, func(a, b delivery) int { return a.At.Compare(b.At) })
	latest := map[workspace.Path]File{}
	for _, d := range all {
		for _, f := range d.Files {
			f.Visual = f.Visual || latest[f.Path].Visual
			latest[f.Path] = f
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b File) int { return a.Path.Compare(b.Path) }), nil
}
