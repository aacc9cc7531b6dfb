//go:build unix

package credentials

import (
	"io/fs"
	"os"
	"syscall"

	"drawbridge/internal/fault"
)

// A pipe that takes the file's place must not block the open.
const noFollow = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

func checkPrivate(info fs.FileInfo) error {
	stat, ok := info.Sys().(*syscall.Stat_t)
	switch {
	case !ok || int(stat.Uid) != os.Getuid():
		return fault.New(fault.AccessDenied, "%s belongs to another user", Name).Then("make it yours, or move it away")
	case stat.Nlink != 1:
		return fault.New(fault.AccessDenied, "%s has a hard link elsewhere", Name).Then("remove the other link")
	case info.Mode().Perm()&0o077 != 0:
		return fault.New(fault.AccessDenied, "%s is open to other users", Name).Then("run `chmod 600 %s`", Name)
	}
	return nil
}
