package workspace

import (
	"context"
	"errors"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/filelock"
)

// lockWait stays under the minute after which some MCP clients give up.
const lockWait = 45 * time.Second

// ErrBusy is the cause of the error for a lock that did not come free in time.
var ErrBusy = errors.New("another Drawbridge process is still writing")

// A Lock is the sole right to change a work tree and its records. The system
// releases it when its holder dies.
type Lock struct {
	w    *Workspace
	key  home.Key
	file *filelock.Lock
}

// Lock waits for the work tree's lock. Call [Lock.Recover] before anything else.
func (w *Workspace) Lock(ctx context.Context) (*Lock, error) {
	key, err := w.home.Key()
	if err != nil {
		return nil, err
	}
	if err := home.MakeDir(w.StatePath()); err != nil {
		return nil, err
	}
	file, err := filelock.Take(ctx, w.StatePath("lock"), lockWait)
	if errors.Is(err, filelock.ErrBusy) || errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.Conflict, "%w to %s", ErrBusy, w.Top()).Then("try again when it has finished")
	} else if err != nil {
		return nil, err
	}
	return &Lock{w: w, key: key, file: file}, nil
}

// Unlock releases the lock.
func (l *Lock) Unlock() { l.file.Close() }
