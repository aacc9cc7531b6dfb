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

// A Writer is the right to write plans into a work tree. The gate keeps it, and
// hands out only the [Workspace], which cannot.
type Writer struct{ w *Workspace }

// OpenWriter is [Open] for the gate.
func OpenWriter(dir string, h *home.Home) (*Workspace, Writer, error) {
	w, err := Open(dir, h)
	return w, Writer{w}, err
}

// Lock waits for the work tree's lock. Call [Lock.Recover] before anything else.
func (wr Writer) Lock(ctx context.Context) (*Lock, error) {
	key, err := wr.w.home.Key()
	if err != nil {
		return nil, err
	}
	file, err := wr.w.Hold(ctx)
	if err != nil {
		return nil, err
	}
	return &Lock{w: wr.w, key: key, file: file}, nil
}

// Hold waits for the work tree's lock, and keeps every write out until it is
// closed. That includes the writes of users with another Drawbridge folder.
func (w *Workspace) Hold(ctx context.Context) (*filelock.Lock, error) {
	if err := w.MakeState(); err != nil {
		return nil, err
	}
	began := time.Now()
	file, err := filelock.Take(ctx, w.StatePath("lock"), lockWait)
	if err == nil {
		if err = file.AddFolder(ctx, w.Top(), lockWait-time.Since(began)); err != nil {
			file.Close()
		}
	}
	if errors.Is(err, filelock.ErrBusy) || errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.Conflict, "%w to %s", ErrBusy, w.Top()).Then("try again when it has finished")
	}
	return file, err
}

// Unlock releases the lock.
func (l *Lock) Unlock() { l.file.Close() }
