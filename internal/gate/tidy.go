package gate

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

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
	if _, err := os.Stat(g.StatePath()); missing(err) {
		return 0, nil
	}
	lock, err := g.Lock(ctx)
	if err != nil {
		return 0, err
	}
	defer lock.Unlock()
	r, err := g.openRecords()
	if err != nil || g.Interrupted() {
		return 0, err
	}
	defer r.close()
	ids, err := r.ids("", false)
	if err != nil {
		return 0, err
	}
	for _, id := range ids {
		if op, err := r.load(id); err == nil && op.stale() {
			_ = r.dequeue(id) // tried again next time
		}
	}
	atomicfile.Sweep(g.StatePath("queue"))
	if pause == 0 { // it looks into every operation's folder
		freed += r.removeUnfinished()
	}
	freed += g.expireUndoCopies(pause)
	freed += removeIf(filepath.Dir(packPath(r.w, "")), func(path string, _ time.Duration) bool {
		return !r.queued(strings.TrimSuffix(filepath.Base(path), ".zip"))
	})
	removeIf(g.Home().Path("run"), func(path string, age time.Duration) bool { return age > time.Minute && !listening(path) })
	return freed, nil
}

// expireUndoCopies removes the old ones, unless that was done within pause.
func (g *Gate) expireUndoCopies(pause time.Duration) (freed int64) {
	stamp := g.StatePath("undo.tidied")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < pause {
		return 0
	}
	freed = removeIf(g.UndoDir(), func(_ string, age time.Duration) bool { return age > UndoLife })
	if os.WriteFile(stamp, nil, 0o600) == nil { // without it, they are gone through again
		_ = os.Chtimes(stamp, time.Time{}, time.Now())
	}
	return freed
}

// stale reports whether a queued operation is of no more use to anybody.
func (op *Operation) stale() bool {
	switch op.Status {
	case Pending, Approved:
		return false
	case Lost, Expired:
		return !op.Stored() && time.Since(op.CreatedAt) > lostLife
	}
	return true
}

func removeIf(dir string, obsolete func(path string, age time.Duration) bool) (freed int64) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has nothing to free
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := entry.Info(); err == nil && obsolete(path, time.Since(info.ModTime())) && os.Remove(path) == nil {
			freed += info.Size()
		}
	}
	return freed
}
