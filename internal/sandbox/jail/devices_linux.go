package jail

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Root owns the host's device nodes and the kernel's files in /proc, and needs
// no capability to change their modes for everyone. So both are read-only.

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// blank is the empty file that covers each hidden one.
const blank = "/dev/.blank"

// reopenNull replaces each standard file that is the null device, since an
// inherited one still leads to the host's writable mount.
func reopenNull() error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening %s: %w", os.DevNull, err)
	}
	defer unix.Close(null)
	var ours, theirs unix.Stat_t
	err = unix.Fstat(null, &ours)
	for fd := range 3 {
		if unix.Fstat(fd, &theirs) == nil && theirs.Dev == ours.Dev && theirs.Ino == ours.Ino {
			err = errors.Join(err, unix.Dup3(null, fd, 0))
		}
	}
	return err
}

func mountProc() error {
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return noNamespaces("no private /proc, as in many containers", err)
	}
	// Covering anything stops nested sandboxes from mounting /proc, so other users are spared it.
	if os.Geteuid() != 0 {
		return nil
	}
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if _, notProcess := strconv.Atoi(entry.Name()); notProcess != nil && entry.Type()&os.ModeSymlink == 0 {
			path := "/proc/" + entry.Name()
			if err := bindReadOnly(path, path); err != nil {
				return fmt.Errorf("protecting %s: %w", path, err)
			}
		}
	}
	return err
}

func mountDev() error {
	err := errors.Join(
		unix.Mount("tmpfs", "/dev", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"),
		os.Mkdir("/dev/shm", 0o777), os.Mkdir("/dev/pts", 0o755),
		unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620"),
		os.WriteFile(blank, nil, 0o444),
	)
	links := map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2",
	}
	for name, target := range links {
		err = errors.Join(err, os.Symlink(target, "/dev/"+name))
	}
	if err != nil {
		return fmt.Errorf("making a private /dev: %w", err)
	}
	return nil
}
