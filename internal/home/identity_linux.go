package home

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identityOf names a folder by its inode and its time of birth, which a move keeps
// and a copy does not. An inode alone is soon used again.
func identityOf(dir string) string {
	var s unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &s)
	if err != nil || s.Mask&unix.STATX_BTIME == 0 || s.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d.%09d", s.Ino, s.Btime.Sec, s.Btime.Nsec)
}
