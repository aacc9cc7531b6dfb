package island

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Under this name, the test binary furnishes its namespaces before it becomes the test.
const builderName = "island-builder"

func init() {
	if os.Args[0] != builderName {
		return
	}
	err := furnish()
	if err == nil {
		err = syscall.Exec(os.Args[1], os.Args[1:], append(os.Environ(), insideVariable+"=1"))
	}
	fmt.Fprintln(os.Stderr, err)
	syscall.Exit(1)
}

// Attributes start a process in new network and mount namespaces, with the rights to furnish them.
func Attributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		Pdeathsig:  unix.SIGKILL,
		Setsid:     true, // so that nothing prompts on the developer's terminal
	}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	return attr
}

// Again returns a command that runs this program once more, on a new island.
func Again(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_PROXY") // which cannot be reached from there
	})
	args = append([]string{builderName, self}, args...)
	return &exec.Cmd{Path: self, Args: args, Env: env, SysProcAttr: Attributes()}, err
}

func furnish() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := RaiseLoopback(Own); err != nil {
		return err
	}
	return errors.Join(
		unix.Mount("tmpfs", "/run", "tmpfs", 0, "mode=1777,size=64m"),
		cover("/etc/hosts", hosts),
		cover("/etc/resolv.conf", "nameserver "+NameServer+"\n"),
		os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
	)
}

// cover shows content at a file, or at a link itself.
func cover(file, content string) error {
	source := filepath.Join("/run", filepath.Base(file))
	if err := errors.Join(os.WriteFile(source, []byte(content), 0o644), os.Chmod(source, 0o644)); err != nil {
		return err
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, file, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// RaiseLoopback brings it up in a new namespace. With an address of class C, it takes all of that network too.
func RaiseLoopback(address string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, _ := unix.NewIfreq("lo") // the names are short enough
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil || address == "" {
		return err
	}
	request, _ = unix.NewIfreq("lo:1")
	if err := request.SetInet4Addr(netip.MustParseAddr(address).AsSlice()); err != nil {
		return err
	}
	return unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request)
}
