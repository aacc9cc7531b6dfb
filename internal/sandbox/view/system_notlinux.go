//go:build !linux

package view

import (
	"errors"
	"io/fs"
	"time"
)

// awaitTick waits until any further change is stamped later than t.
func awaitTick(t time.Time) { time.Sleep(time.Until(t.Add(20 * time.Millisecond))) }

// The rest serves overlays, which only Linux has.

func isForeign(string, string, fs.FileInfo) bool { return false }

func makeWhiteout(string) error { return errors.ErrUnsupported }

func isOpaque(string) bool { return false }
