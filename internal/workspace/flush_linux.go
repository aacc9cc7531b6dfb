package workspace

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// wholeFlusher returns what makes all of top's filesystem durable. It returns nil unless all the
// folders are on it, and it is of a kind that does that as surely as it does for a single file.
func wholeFlusher(top *os.File, root *os.Root, folders map[string]bool) func() error {
	var filesystem unix.Statfs_t
	var own syscall.Stat_t
	if unix.Fstatfs(int(top.Fd()), &filesystem) != nil || syscall.Fstat(int(top.Fd()), &own) != nil {
		return nil
	}
	for name := range folders {
		if info, err := root.Stat(name); err != nil || info.Sys().(*syscall.Stat_t).Dev != own.Dev {
			return nil
		}
	}
	switch uint32(filesystem.Type) { //nolint:gosec // a magic number has 32 bits
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
		return func() error { return unix.Syncfs(int(top.Fd())) }
	}
	return nil
}
