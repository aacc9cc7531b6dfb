package vendorcli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/island"
)

// The names under which the test binary acts as PID 1 instead of testing.
const (
	initName  = "vendorcli-init"
	probeName = "vendorcli-probe"
)

const nobody = 65534

// Taking over here spares every test package a TestMain.
func init() {
	var status int
	var err error
	switch os.Args[0] {
	case probeName:
		err = furnishNamespaces()
	case initName:
		status, err = superviseTest()
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	syscall.Exit(status)
}

var probe = sync.OnceValues(func() ([]byte, error) { return runAsInit(probeName, nil) })

func requireNamespaces(t *testing.T) {
	t.Helper()
	if out, err := probe(); err != nil {
		testkit.Missing(t, fmt.Sprintf("this user cannot create namespaces: %v %s", err, out))
	}
}

func runInNamespaces(l launch) ([]byte, error) {
	input, err := json.Marshal(l)
	if err != nil {
		return nil, err
	}
	return runAsInit(initName, input)
}

func runAsInit(name string, input []byte) ([]byte, error) {
	attr := island.Attributes()
	attr.Cloneflags |= unix.CLONE_NEWPID
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{name}, Env: []string{},
		Stdin: bytes.NewReader(input), SysProcAttr: attr,
	}
	// Pdeathsig follows the thread that forked, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.CombinedOutput()
}

// superviseTest is PID 1. It finishes the world, starts the test without
// privileges, and reaps orphans until the test exits.
func superviseTest() (status int, err error) {
	var l launch
	if err := json.NewDecoder(os.Stdin).Decode(&l); err != nil {
		return 0, err
	}
	unix.Umask(0o022)
	if err := furnishNamespaces(); err != nil {
		return 0, err
	}
	for place, source := range l.Mounts {
		if err := bindReadOnly(source, filepath.Join(l.Root, place)); err != nil {
			return 0, fmt.Errorf("mount %s: %w", source, err)
		}
	}
	// Last, since some of those sources are in the real /tmp.
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
		return 0, fmt.Errorf("mount /tmp: %w", err)
	}
	attr, err := shedPrivileges(l.Root)
	if err != nil {
		return 0, fmt.Errorf("shed privileges: %w", err)
	}
	test, err := syscall.ForkExec(l.Args[0], l.Args,
		&syscall.ProcAttr{Env: l.Env, Files: []uintptr{0, 1, 2}, Sys: attr})
	if err != nil {
		return 0, fmt.Errorf("start the test: %w", err)
	}
	for {
		var ended unix.WaitStatus
		pid, err := unix.Wait4(-1, &ended, 0, nil)
		if pid == test {
			return ended.ExitStatus(), nil
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
	}
}

func furnishNamespaces() error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s runs only in new namespaces", os.Args[0])
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := island.RaiseLoopback(""); err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	return nil
}

func bindReadOnly(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(target, 0o755)
	} else {
		err = os.WriteFile(target, nil, 0o644)
	}
	if err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, target, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// shedPrivileges returns how to start a child that has none. Root really
// becomes another user, outside any user namespace, so the child meets the
// kernel as a developer's own process does.
func shedPrivileges(root string) (*syscall.SysProcAttr, error) {
	if os.Getuid() != 0 {
		// This holds for one thread, the one that package initialisation is locked to.
		return nil, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	}
	for _, dir := range []string{".", "bin", "home", "work"} {
		if err := os.Chown(filepath.Join(root, dir), nobody, nobody); err != nil {
			return nil, err
		}
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, nil
}
