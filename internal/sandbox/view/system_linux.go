package view

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func stampOf(info fs.FileInfo) stamp {
	s := info.Sys().(*syscall.Stat_t)
	return stamp{Inode: s.Ino, Changed: s.Ctim.Nano(), Size: s.Size, Mode: info.Mode()}
}

// awaitTick waits until any further change is stamped later than t. The clock
// that stamps files runs up to a few milliseconds behind.
func awaitTick(t time.Time) {
	for range 100 {
		var now unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || now.Nano() > t.UnixNano() {
			return
		}
		time.Sleep(500 * time.Microsecond)
	}
}

// isForeign reports whether we could write a file directly and not in an
// overlay, which knows only our own user and group.
func isForeign(top, name string, info fs.FileInfo) bool {
	s := info.Sys().(*syscall.Stat_t)
	ours := int(s.Uid) == os.Geteuid() && int(s.Gid) == os.Getegid()
	return !ours && info.Mode()&fs.ModeSymlink == 0 && unix.Access(filepath.Join(top, name), unix.W_OK) == nil
}

func makeWhiteout(path string) error { return unix.Mknod(path, unix.S_IFCHR, 0) }

func isOpaque(dir string) bool {
	var value [1]byte
	n, err := unix.Lgetxattr(dir, "user.overlay.opaque", value[:])
	return err == nil && n == 1 && value[0] == 'y'
}
