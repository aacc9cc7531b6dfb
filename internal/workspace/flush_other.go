//go:build !linux

package workspace

import "os"

func wholeFlusher(*os.File, *os.Root, map[string]bool) func() error { return nil }
