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
// command's view, and returns the paths of the overlays that it could make. All
// that is to stay writable is cloned first; then everything is made read-only,
// and the clones go on top.
func buildMounts(s setup) (overlays []string, err error) {
	spec := s.Spec
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, noNamespaces("no mounts in a user namespace", err)
	}
	var all grafts
	if err := all.addWritable(spec, s.Console); err != nil {
		return nil, err
	}
	for _, o := range spec.Overlays {
		fd, err := makeOverlay(o)
		if err == nil {
			all = append(all, graft{o.Path, fd})
			overlays = append(overlays, o.Path)
		} else if !o.Optional {
			return nil, explainOverlay(o, err)
		}
	}
	return overlays, all.replaceSystem(spec, s.Sockets)
}

func (all *grafts) replaceSystem(spec Spec, sockets []string) error {
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnly); err != nil {
		return fmt.Errorf("making the system read-only, which needs Linux 5.12: %w", err)
	}
	for _, path := range spec.Readable {
		covered := slices.ContainsFunc(*all,
			func(g graft) bool { return g.path != "/tmp" && paths.Holds(g.path, path) })
		if paths.Holds("/tmp", path) && path != "/tmp" && !covered {
			_ = all.clone(path, path) // what does not exist need not be seen
		}
	}
	if err := cmp.Or(mountProc(), mountDev()); err != nil {
		return err
	}
	slices.SortStableFunc(*all, func(a, b graft) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, g := range *all {
		if err := g.attach(); err != nil {
			return fmt.Errorf("mounting %s: %w", g.path, err)
		}
	}
	if spec.NoNetwork {
		sockets = append(sockets, nameServices...) // with their folders, in which they may yet appear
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
	// That protects the nodes only: a device on a read-only mount takes writes.
	for _, device := range devices {
		_ = all.cloneReadOnly(device, device) // a system without one does without
	}
	if console != "" {
		err = errors.Join(err, all.cloneReadOnly(console, "/dev/console")) // gives the terminal a name in here
	}
	for _, path := range spec.Writable {
		err = errors.Join(err, all.clone(path, path))
	}
	for _, b := range spec.Binds {
		if b.ReadOnly {
			err = errors.Join(err, all.cloneReadOnly(b.Source, b.Path))
		} else {
			err = errors.Join(err, all.clone(b.Source, b.Path))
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

func (all *grafts) cloneReadOnly(source, path string) error {
	var one grafts
	if err := one.clone(source, path); err != nil {
		return err
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	if err := unix.MountSetattr(one[0].fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, readOnly); err != nil {
		return fmt.Errorf("protecting %s: %w", source, err)
	}
	*all = append(*all, one...)
	return nil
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
	if !spec.Namespaces || spec.BlocksSockets() {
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
			slices.ContainsFunc(slices.Concat(spec.Writable, spec.nameServices()), func(dir string) bool {
				return paths.Holds(dir, path)
			})
	})
}
