// Package filelock lets processes take turns. The system releases a lock when
// its holder dies, so none is ever left to remove by hand.
package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy says that another holder kept a lock for the whole wait.
var ErrBusy = errors.New("it is locked")

// Moment is long enough to outwait those who take a lock only to look, as [Held] does.
const Moment = 200 * time.Millisecond

// A Lock is the sole hold on a file.
type Lock struct{ file *flock.Flock }

// Take locks path, which it creates if need be. With no wait, it tries once.
func Take(ctx context.Context, path string, wait time.Duration) (*Lock, error) {
	file := flock.New(path)
	for began := time.Now(); ctx.Err() == nil; {
		switch taken, err := file.TryLock(); {
		case err != nil:
			return nil, err
		case taken:
			return &Lock{file}, nil
		case time.Since(began) >= wait:
			return nil, ErrBusy
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(2*time.Millisecond+time.Since(began)/100, 20*time.Millisecond)):
		}
	}
	return nil, ctx.Err()
}

// Close frees the lock. It may be repeated, and does nothing to a nil one.
func (l *Lock) Close() error {
	if l == nil {
		return nil
	}
	return l.file.Close()
}

// Held reports whether a live process has the lock. It creates nothing.
func Held(path string) (bool, error) {
	file := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := file.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return !free, file.Close()
}
