package jail

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"drawbridge/internal/sys/paths"

	"golang.org/x/sys/unix"
)

// Landlock is called directly: libraries restrict every thread of a process,
// and the supervisor must restrict only the one that starts the command.

const (
	readRights  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	writeRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_DIR |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	// Sockets that the command itself makes need no right.
	connectRights = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// A rule on a file may hold only these.
	fileRights = readRights | connectRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

// nameServices are the sockets by which host and user names are looked up.
var nameServices = []string{
	"/run/nscd", "/run/systemd/resolve/io.systemd.Resolve", "/run/systemd/userdb", "/var/lib/sss/pipes/nss",
}

// nameServices lists those that stay reachable. A look-up can carry data out.
func (s Spec) nameServices() []string {
	if s.NoNetwork {
		return nil
	}
	return nameServices
}

// LandlockVersion returns the kernel's version of Landlock, or 0 if it has none.
func LandlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

type ruleset struct {
	fd      int
	handled uint64
	err     error
}

func restrict(spec Spec, overlays []string) error {
	r, err := newRuleset(spec)
	if err != nil {
		return err
	}
	defer unix.Close(r.fd)
	writable := slices.Concat(devices, []string{"/dev/ptmx", "/dev/pts", "/dev/shm"})
	if spec.Namespaces {
		// The mounts hide and protect. This adds pipes and sockets, which a
		// read-only mount does not stop.
		writable = append(writable, "/tmp", "/dev/console", "/proc")
		writable = append(writable, overlays...)
		for _, b := range spec.Binds {
			if !b.ReadOnly {
				writable = append(writable, b.Path)
			}
		}
	} else {
		r.allowReadingAround("/", spec.Hidden)
		for _, path := range append(spec.Readable, spec.Temp) {
			r.allowReadingAround(path, spec.Hidden)
		}
		writable = append(writable, spec.Temp)
	}
	for _, path := range writable {
		r.allow(path, writeRights)
	}
	for _, path := range spec.Writable {
		r.allow(path, writeRights|connectRights)
	}
	for _, path := range spec.nameServices() {
		r.allow(path, connectRights)
	}
	// Output that was redirected to a file can be opened again as /dev/stdout.
	for _, path := range []string{"/proc/self/fd/1", "/proc/self/fd/2"} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			_ = r.add(path, writeRights) // a file that has no name takes no rule
		}
	}
	if r.err != nil {
		return r.err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r.fd), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func newRuleset(spec Spec) (*ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeRights | connectRights}
	if !spec.Namespaces {
		attr.Handled_access_fs |= readRights
	}
	for right, since := range map[uint64]int{
		unix.LANDLOCK_ACCESS_FS_REFER: 2, unix.LANDLOCK_ACCESS_FS_TRUNCATE: LandlockTruncate, connectRights: LandlockSockets,
	} {
		if spec.Landlock < since {
			attr.Handled_access_fs &^= right
		}
	}
	if spec.Landlock >= LandlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET,
		uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	return &ruleset{fd: int(fd), handled: attr.Handled_access_fs}, nil
}

// allowReadingAround allows all below path but what is hidden. Landlock can
// only allow, so that means each sibling of each hidden path's ancestors.
func (r *ruleset) allowReadingAround(path string, hidden []string) {
	hidden = slices.DeleteFunc(slices.Clone(hidden), func(h string) bool { return !paths.Holds(path, h) })
	switch {
	case len(hidden) == 0:
		r.allow(path, readRights)
	case !slices.Contains(hidden, path):
		entries, _ := os.ReadDir(path) // what cannot be listed stays unreadable
		for _, entry := range entries {
			// A link's target is allowed, or not, in its own place.
			if entry.Type()&os.ModeSymlink == 0 {
				r.allowReadingAround(filepath.Join(path, entry.Name()), hidden)
			}
		}
	}
}

func (r *ruleset) allow(path string, rights uint64) { r.err = errors.Join(r.err, r.add(path, rights)) }

func (r *ruleset) add(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // what cannot be reached needs no rule
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil // likewise, as with a dead network mount
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rights &= r.handled
	if rights == 0 {
		return nil
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return &os.PathError{Op: "allow", Path: path, Err: errno}
	}
	return nil
}
