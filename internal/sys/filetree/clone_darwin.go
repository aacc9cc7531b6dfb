package filetree

import (
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// clone makes name in root share the blocks of source, if the filesystem can.
func clone(source string, root *os.Root, name string) bool {
	dir, err := root.Open(path.Dir(name))
	if err != nil {
		return false
	}
	defer dir.Close()
	return unix.Clonefileat(unix.AT_FDCWD, source, int(dir.Fd()), path.Base(name), unix.CLONE_NOFOLLOW) == nil
}
