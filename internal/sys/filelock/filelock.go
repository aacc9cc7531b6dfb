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
type Lock struct{ file, folder *flock.Flock }

// Take locks path, which it creates if need be. With no wait, it tries once.
func Take(ctx context.Context, path string, wait time.Duration) (*Lock, error) {
	file := flock.New(path)
	if err := take(ctx, file, wait); err != nil {
		return nil, err
	}
	return &Lock{file: file}, nil
}

// AddFolder also locks a folder itself, which any user who can read it can do.
// Where the system cannot lock a folder, the file alone stays locked.
func (l *Lock) AddFolder(ctx context.Context, dir string, wait time.Duration) error {
	l.folder = flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := take(ctx, l.folder, wait); errors.Is(err, ErrBusy) || ctx.Err() != nil {
		return err
	}
	return nil
}

func take(ctx context.Context, file *flock.Flock, wait time.Duration) error {
	for began := time.Now(); ctx.Err() == nil; {
		taken, err := file.TryLock()
		switch {
		case err != nil || taken:
			return err
		case time.Since(began) >= wait:
			return ErrBusy
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(2*time.Millisecond+time.Since(began)/100, 20*time.Millisecond)):
		}
	}
	return ctx.Err()
}

// Close frees the lock. It may be repeated, and does nothing to a nil one.
func (l *Lock) Close() error {
	if l == nil {
		return nil
	}
	if l.folder != nil {
		l.folder.Close()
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
