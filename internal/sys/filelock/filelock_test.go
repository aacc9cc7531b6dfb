package filelock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestHoldersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "lock")
		held := func(want bool) {
			t.Helper()
			if got, err := Held(path); got != want || err != nil {
				t.Fatalf("held: %v, %v", got, err)
			}
		}
		held(false)
		if _, err := os.Stat(path); err == nil {
			t.Error("looking made the file")
		}
		first, err := Take(t.Context(), path, 0)
		if err != nil {
			t.Fatal(err)
		}
		held(true)
		for _, wait := range []time.Duration{0, time.Second} {
			if _, err := Take(t.Context(), path, wait); !errors.Is(err, ErrBusy) {
				t.Errorf("after %s: %v", wait, err)
			}
		}
		hasty, cancel := context.WithTimeout(t.Context(), Moment)
		defer cancel()
		if _, err := Take(hasty, path, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after the caller gave up: %v", err)
		}
		time.AfterFunc(time.Second, func() { first.Close() })
		second, err := Take(t.Context(), path, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		first.Close()
		held(true)
		second.Close()
		held(false)
	})
}
