package gate

import (
	"os"
	"path/filepath"
	"time"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// The content of a plan that has left the queue is kept for [UndoLife], for its diff, for an
// undo and for a branch. No promise rests on it, so it is not flushed, and may be missing.

func historyDir(w *workspace.Workspace) string { return w.StatePath("history") }

func historyPath(w *workspace.Workspace, id string) string {
	return filepath.Join(historyDir(w), id+".zip")
}

// archive moves a stored plan's content to the history.
func (s *store) archive(id string) {
	kept := historyPath(s.w, id)
	if os.MkdirAll(historyDir(s.w), 0o700) != nil || os.Rename(packPath(s.w, id), kept) != nil {
		_ = os.Remove(packPath(s.w, id)) // Tidy removes any that stay
		return
	}
	_ = os.Chtimes(kept, time.Time{}, time.Now())
}

// archiveHeld copies to the history what an agent's server holds of a plan.
func (s *store) archiveHeld(p *plan.Plan, content blob.Set) {
	needed := blob.Set{}
	needed.Take(content, p.Needs()...)
	if os.MkdirAll(historyDir(s.w), 0o700) == nil {
		_ = blob.DraftPack(historyPath(s.w, p.ID), needed)
	}
}

// pastContent opens what is still kept of a plan that has left the queue.
func (g *Gate) pastContent(id string) *blob.Pack {
	pack, err := blob.OpenPack(historyPath(g.Workspace, id))
	if err != nil {
		pack, _ = blob.OpenPack(g.Workspace.UndoCopy(id)) // what it replaced, at least
	}
	return pack
}
