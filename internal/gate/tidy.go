package gate

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/internal/gate/land"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/atomicfile"
)

// lostLife is how long a lost plan is still listed.
const lostLife = 24 * time.Hour

// undoPause is how long [Gate.TidyLightly] leaves the undo copies unexamined.
const undoPause = time.Hour

// Tidy removes what has had its time: old undo copies, lost and lapsed plans of
// agents, and whatever a crash left behind. It returns the bytes that it freed.
func (g *Gate) Tidy(ctx context.Context) (freed int64, err error) { return g.tidy(ctx, 0) }

// TidyLightly is [Gate.Tidy] for the end of any command. There is an undo copy
// for each write of the week, so it goes through those only now and then.
func (g *Gate) TidyLightly(ctx context.Context) error {
	_, err := g.tidy(ctx, undoPause)
	return err
}

func (g *Gate) tidy(ctx context.Context, pause time.Duration) (freed int64, err error) {
	if _, err := os.Stat(g.Workspace.StatePath()); missing(err) {
		return 0, nil
	}
	lock, err := g.Workspace.Hold(ctx)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	s, err := g.openStore()
	if err != nil || g.Workspace.Interrupted() || g.hasOldRecords() {
		return 0, err
	}
	defer s.close()
	ids, err := s.ids("", false)
	if err != nil {
		return 0, err
	}
	for _, id := range ids {
		if rec, err := s.load(id); err == nil && stale(rec) {
			_ = s.dequeue(id) // tried again next time
		}
	}
	atomicfile.Sweep(g.Workspace.StatePath("queue"))
	if pause == 0 { // it looks into every plan's folder
		freed += s.removeUnfinished()
	}
	freed += g.expireUndoCopies(pause)
	freed += removeIf(filepath.Dir(packPath(s.w, "")), func(path string, _ time.Duration) bool {
		return !s.queued(strings.TrimSuffix(filepath.Base(path), ".zip"))
	})
	// A branch is made without the lock, so only its age shows that a file is no longer needed.
	freed += removeIf(g.Workspace.StatePath(land.ScratchDir), func(_ string, age time.Duration) bool {
		return age > time.Hour
	})
	removeIf(g.Workspace.Home().Path("run"), func(path string, age time.Duration) bool {
		return age > time.Minute && !listening(path)
	})
	return freed, nil
}

// expireUndoCopies removes the old ones, and the old history, unless that was done within pause.
func (g *Gate) expireUndoCopies(pause time.Duration) (freed int64) {
	stamp := g.Workspace.StatePath("undo.tidied")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < pause {
		return 0
	}
	for _, dir := range []string{g.Workspace.UndoDir(), historyDir(g.Workspace)} {
		freed += removeIf(dir, func(_ string, age time.Duration) bool { return age > UndoLife })
	}
	if os.WriteFile(stamp, nil, 0o600) == nil { // without it, they are gone through again
		_ = os.Chtimes(stamp, time.Time{}, time.Now())
	}
	return freed
}

// stale reports whether a queued plan is of no more use to anybody.
func stale(rec *plan.Record) bool {
	switch rec.Status {
	case plan.Pending, plan.Approved:
		return false
	case plan.Lost, plan.Expired:
		return !rec.Stored() && time.Since(rec.CreatedAt) > lostLife
	}
	return true
}

func removeIf(dir string, obsolete func(path string, age time.Duration) bool) (freed int64) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has nothing to free
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		if err == nil && obsolete(path, time.Since(info.ModTime())) && os.Remove(path) == nil {
			freed += info.Size()
		}
	}
	return freed
}

// removeUnfinished removes the records that a killed process was writing, and
// returns their size. The caller holds the lock, under which all are written.
func (s *store) removeUnfinished() (freed int64) {
	if s.dir == nil {
		return 0
	}
	for _, dir := range []string{sessionsDir, operationsDir} {
		_ = fs.WalkDir(s.dir.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || !strings.HasPrefix(entry.Name(), atomicfile.TempPrefix) {
				return nil //nolint:nilerr // what cannot be read has nothing to free
			}
			if info, err := entry.Info(); err == nil && s.dir.Remove(name) == nil {
				freed += info.Size()
			}
			if parent := path.Dir(name); parent != dir {
				_ = s.dir.Remove(parent) // it is empty if the file was to be its plan
			}
			return nil
		})
	}
	return freed
}
