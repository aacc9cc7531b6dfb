package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"drawbridge/internal/sys/paths"

	"golang.org/x/sys/unix"
)

func makeOverlay(o Overlay) (int, error) {
	if err := probeUpper(o.Work); err != nil {
		return 0, err
	}
	fs, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fs)
	// Named by descriptor, a folder may have commas, colons and backslashes.
	for option, path := range map[string]string{"lowerdir": o.Path, "upperdir": o.Upper, "workdir": o.Work} {
		dir, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		defer unix.Close(dir)
		if err := unix.FsconfigSetString(fs, option, fmt.Sprintf("/proc/self/fd/%d", dir)); err != nil {
			return 0, err
		}
	}
	// Unless it is volatile, unmounting flushes the whole disk. What must last is
	// copied out of the upper layer and flushed there.
	if err := errors.Join(unix.FsconfigSetFlag(fs, "userxattr"), unix.FsconfigSetFlag(fs, "volatile")); err != nil {
		return 0, err
	}
	if err := unix.FsconfigCreate(fs); err != nil {
		return 0, err
	}
	attrs := unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOSUID
	if o.ReadOnly {
		attrs |= unix.MOUNT_ATTR_RDONLY
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, attrs)
}

var errUnfitUpper = errors.New("cannot hold the upper layer of an overlay")

// probeUpper tries what an overlay needs of the filesystem that holds dir. The
// kernel mounts one without it, and then fails to move or replace things.
func probeUpper(dir string) error {
	probe := filepath.Join(dir, "probe")
	if err := os.Mkdir(probe, 0o700); err != nil {
		return err
	}
	unmarked := unix.Setxattr(probe, "user.overlay.opaque", []byte("y"), 0)
	unmoved := unix.Renameat2(unix.AT_FDCWD, probe, unix.AT_FDCWD, probe+"d", unix.RENAME_WHITEOUT)
	if err := cmp.Or(unmarked, unmoved); err != nil {
		return fmt.Errorf("%w (%w)", errUnfitUpper, err)
	}
	return nil
}

func explainOverlay(o Overlay, err error) error {
	if points := MountsBelow(o.Path); len(points) > 0 {
		return MountInside.Because("%s is a mount inside the project", points[0])
	}
	var fs unix.Statfs_t
	switch {
	case unix.Statfs(o.Upper, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC:
		return UnfitUpper.Because("the Drawbridge folder is itself on an overlay, as in a container without a volume")
	case errors.Is(err, errUnfitUpper):
		return UnfitUpper.Because("the filesystem of the Drawbridge folder %v", err)
	case paths.Holds(o.Path, o.Upper):
		return UnfitUpper.Because("the Drawbridge folder is inside the project")
	}
	return fmt.Errorf("the kernel refused an overlay on %s (%w)", o.Path, err)
}
