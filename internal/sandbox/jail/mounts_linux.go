package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/sys/paths"

	"golang.org/x/sys/unix"
)

// A graft is a mount that is made, and not yet attached.
type graft struct {
	path string
	fd   int
}

type grafts []graft

// buildMounts turns this process's private copy of the mount table into the
// command's view. All that is to stay writable is cloned first; then everything
// is made read-only, and the clones go on top.
func buildMounts(spec Spec, console string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return NoNamespaces.Because("this system allows no mounts in a user namespace (%v)", err)
	}
	var all grafts
	if err := all.addWritable(spec, console); err != nil {
		return err
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnly); err != nil {
		return fmt.Errorf("making the system read-only, which needs Linux 5.12: %w", err)
	}
	for _, path := range spec.Readable {
		covered := slices.ContainsFunc(all, func(g graft) bool { return g.path != "/tmp" && paths.Holds(g.path, path) })
		if paths.Holds("/tmp", path) && path != "/tmp" && !covered {
			_ = all.clone(path, path) // what does not exist need not be seen
		}
	}
	sockets := hostSockets(spec)
	if err := cmp.Or(mountProc(), mountDev()); err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b graft) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, g := range all {
		if err := g.attach(); err != nil {
			return fmt.Errorf("mounting %s: %w", g.path, err)
		}
	}
	for _, path := range slices.Concat(spec.Hidden, sockets) {
		if err := hide(path); err != nil {
			return fmt.Errorf("hiding %s: %w", path, err)
		}
	}
	return reopenNull()
}

func (all *grafts) addWritable(spec Spec, console string) error {
	err := all.clone(spec.Temp, "/tmp")
	for _, device := range devices {
		_ = all.cloneDevice(device, device) // a system without one does without
	}
	if console != "" {
		err = errors.Join(err, all.cloneDevice(console, "/dev/console")) // gives the terminal a name in here
	}
	for _, path := range spec.Writable {
		err = errors.Join(err, all.clone(path, path))
	}
	for _, b := range spec.Binds {
		err = errors.Join(err, all.clone(b.Source, b.Path))
	}
	for _, o := range spec.Overlays {
		fd, overlayErr := makeOverlay(o)
		if overlayErr == nil {
			*all = append(*all, graft{o.Path, fd})
		} else if !o.Optional {
			return explainOverlay(o, overlayErr)
		}
	}
	return err
}

func (all *grafts) clone(source, path string) error {
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return fmt.Errorf("sharing %s: %w", source, err)
	}
	*all = append(*all, graft{path, fd})
	return nil
}

func makeOverlay(o Overlay) (int, error) {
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

func explainOverlay(o Overlay, err error) error {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			if point := unescape.Replace(fields[4]); point != o.Path && paths.Holds(o.Path, point) {
				return MountInside.Because("%s is a mount inside the project", point)
			}
		}
	}
	var fs unix.Statfs_t
	switch {
	case paths.Holds(o.Path, o.Upper):
		return UnfitUpper.Because("the Drawbridge folder is inside the project")
	case unix.Statfs(o.Upper, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC:
		return UnfitUpper.Because("the Drawbridge folder is itself on an overlay, as in a container without a volume for it")
	}
	return fmt.Errorf("the kernel refused an overlay on %s (%w)", o.Path, err)
}

func (g graft) attach() error {
	defer unix.Close(g.fd)
	// In the private /tmp and /dev, the place to mount on has to be made.
	if _, err := os.Lstat(g.path); err != nil {
		var source unix.Stat_t
		if err := errors.Join(unix.Fstat(g.fd, &source), os.MkdirAll(filepath.Dir(g.path), 0o755)); err != nil {
			return err
		}
		if source.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = os.Mkdir(g.path, 0o755)
		} else {
			err = os.WriteFile(g.path, nil, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return unix.MoveMount(g.fd, "", unix.AT_FDCWD, g.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// hide covers path with something empty. Tools take that better than a refusal.
func hide(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil //nolint:nilerr // what we cannot reach, the command cannot either
	case info.IsDir():
		return unix.Mount("tmpfs", path, "tmpfs", unix.MS_RDONLY, "mode=555")
	}
	return bindReadOnly(blank, path)
}

func bindReadOnly(source, path string) error {
	if err := unix.Mount(source, path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// hostSockets lists the sockets to cover where Landlock cannot refuse them:
// those that listen now, and Docker's, which may be lent from another namespace.
func hostSockets(spec Spec) []string {
	if spec.BlocksSockets() {
		return nil
	}
	sockets := []string{"/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock"}
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			sockets = append(sockets, "/"+path)
		}
	}
	slices.Sort(sockets)
	return slices.DeleteFunc(slices.Compact(sockets), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Mode()&os.ModeSocket == 0 ||
			slices.ContainsFunc(slices.Concat(spec.Writable, nameServices), func(dir string) bool {
				return paths.Holds(dir, path)
			})
	})
}
