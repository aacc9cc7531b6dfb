package view

import (
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/workspace"
)

// Watch notes the files of a real project, for a command that has no view. The
// function that it returns lists those that anyone has written since.
func Watch(ctx context.Context, w *workspace.Workspace) (changed func(context.Context) []plan.Entry) {
	before := stamps(ctx, w)
	awaitTick(time.Now())
	return func(ctx context.Context) []plan.Entry {
		after := stamps(ctx, w)
		either := maps.Clone(after)
		maps.Copy(either, before)
		changes := []plan.Entry{}
		for _, name := range slices.Sorted(maps.Keys(either)) {
			verb := plan.Update
			switch {
			case before[name] == after[name]:
				continue
			case before[name] == stamp{}:
				verb = plan.Create
			case after[name] == stamp{}:
				verb = plan.Delete
			}
			changes = append(changes, plan.Entry{Path: relativeTo(w.Sub(), name), Verb: verb})
		}
		return changes
	}
}

// stamps notes every file in the work tree that git does not ignore.
func stamps(ctx context.Context, w *workspace.Workspace) map[string]stamp {
	s := lateSurvey(ctx, w, time.Now().Add(time.Hour)) // so that no folder is too new to note
	all := map[string]stamp{}
	for _, name := range s.list(ctx, func() {}) {
		all[name] = s.Folders[path.Dir(name)].Entries[path.Base(name)]
	}
	return all
}
