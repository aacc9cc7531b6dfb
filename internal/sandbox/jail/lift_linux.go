package jail

import (
	"crypto/rand"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Each step here names one entry of an open folder and follows no link, and a rename
// never leaves its mount. So whatever the command does meanwhile, all stays in the overlay.

// isStuck reports whether an overlay would refuse to rename a folder. It asks by a
// rename that fails in any case, onto a folder that is not empty.
func isStuck(parent int, name string) bool {
	decoy, decoyName, err := makeSibling(parent)
	if err != nil {
		return false
	}
	defer removeFolder(parent, decoyName)
	defer decoy.Close()
	if unix.Mkdirat(int(decoy.Fd()), "full", 0o700) != nil {
		return false
	}
	defer removeFolder(int(decoy.Fd()), "full")
	return errors.Is(unix.Renameat(parent, name, parent, decoyName), unix.EXDEV)
}

// lift replaces a folder with a new one that holds the same. If it fails, the old one is as it was.
func lift(parent int, name string) error {
	old, err := openFolder(parent, name)
	if err != nil {
		return err
	}
	defer old.Close()
	var was unix.Stat_t
	entries, err := old.Readdirnames(0)
	if err := errors.Join(err, unix.Fstat(int(old.Fd()), &was)); err != nil {
		return err
	}
	fresh, freshName, err := makeSibling(parent)
	if err != nil {
		return err
	}
	defer fresh.Close()
	from, to := int(old.Fd()), int(fresh.Fd())
	moved, err := moveEntries(from, to, entries)
	if err == nil {
		err = errors.Join(unix.Fchmod(to, was.Mode&^unix.S_IFMT), unix.Renameat(parent, freshName, parent, name))
	}
	if err != nil {
		_, _ = moveEntries(to, from, moved) // all of them are in the upper layer by now
		removeFolder(parent, freshName)
	}
	_ = unix.UtimesNanoAt(parent, name, []unix.Timespec{was.Atim, was.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	return err
}

func moveEntries(from, to int, names []string) (moved []string, err error) {
	for i, name := range names {
		move := func() error { return unix.Renameat2(from, name, to, name, unix.RENAME_NOREPLACE) }
		err := move()
		if errors.Is(err, unix.EXDEV) && lift(from, name) == nil {
			err = move()
		}
		if err != nil {
			return names[:i], err
		}
	}
	return names, nil
}

func makeSibling(parent int) (folder *os.File, name string, err error) {
	name = ".drawbridge-move-" + rand.Text()
	if err := unix.Mkdirat(parent, name, 0o700); err != nil {
		return nil, "", err
	}
	folder, err = openFolder(parent, name)
	return folder, name, err
}

func openFolder(parent int, name string) (*os.File, error) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// removeFolder leaves one that still holds something.
func removeFolder(parent int, name string) { _ = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR) }
