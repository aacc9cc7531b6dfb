//go:build linux || darwin

package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// freeSpace returns how many more bytes an ordinary user can write on the disk that holds dir.
func freeSpace(dir string) (bytes int64, known bool) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	return int64(fs.Bavail) * int64(fs.Bsize), err == nil && fs.Blocks > 0 //nolint:unconvert // its type differs on macOS
}

// machineMemory is 0 on macOS, where memory cannot be limited anyway.
func machineMemory() (bytes int64) {
	text, _ := os.ReadFile("/proc/meminfo")
	var kib int64
	_, _ = fmt.Sscanf(string(text), "MemTotal: %d", &kib)
	return kib << 10
}
