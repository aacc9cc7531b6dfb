//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"drawbridge/internal/testkit"
)

// Under this name the test binary does, for scripts, what a shell cannot.
const probeName = "sandbox-probe"

func init() {
	if filepath.Base(os.Args[0]) != probeName {
		return
	}
	action := map[string]func(args []string) error{
		"run": runLacking, "connect": connectTo, "converse": converse, "type": typeInto,
		"detach": detach, "linger": linger, "echo": echoTo, "shielded": shielded, "rename": renameAt,
		"serve": serveText, "vsock": makeVsock,
	}[os.Args[1]]
	if err := action(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// What a site can lack.
const (
	noLandlock = "landlock"
	noClone    = "clone" // of a user namespace
	noListener = "listener"
	// These need [asOwnRoot].
	noNamespaces = "namespaces"
	noPlainTree  = "plain-tree" // the project's folder "mounted" is a mount
	noPlainHome  = "plain-home" // likewise in the home folder
	noFitDisk    = "fit-disk"   // the folder "ram" in the home folder is on ramfs
	noProfile    = "profile"    // AppArmor says that it restricts user namespaces
)

// runLacking becomes a command, on what then looks like a poorer system.
func runLacking(args []string) (err error) {
	for lack := range strings.SplitSeq(args[0], ",") {
		switch lack {
		case noLandlock:
			err = errors.Join(err, testkit.WithholdLandlock())
		case noClone:
			err = errors.Join(err, testkit.WithholdNamespaces())
		case noListener:
			err = errors.Join(err, testkit.WithholdListeners())
		case noPlainHome:
			err = errors.Join(err, inOwnNamespace(func() error { return unix.Mount("../mounted", "../mounted", "", unix.MS_BIND, "") }))
		case noFitDisk:
			err = errors.Join(err, inOwnNamespace(func() error { return unix.Mount("ramfs", "../ram", "ramfs", 0, "mode=700") }))
		case noProfile:
			err = errors.Join(err, inOwnNamespace(func() error {
				if err := unix.Mount("tmpfs", "/proc/sys/kernel", "tmpfs", 0, ""); err != nil {
					return err
				}
				return os.WriteFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", []byte("1\n"), 0o644)
			}), testkit.WithholdNamespaces())
		case noNamespaces:
			err = errors.Join(err, inOwnNamespace(func() error { return os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0) }))
		case noPlainTree:
			err = errors.Join(err, inOwnNamespace(func() error { return unix.Mount("mounted", "mounted", "", unix.MS_BIND, "") }))
		}
	}
	program, lookErr := exec.LookPath(args[1])
	if err := errors.Join(err, lookErr); err != nil {
		return err
	}
	return syscall.Exec(program, args[1:], os.Environ())
}

// inOwnNamespace keeps a mistake in a test from changing the machine.
func inOwnNamespace(change func() error) error {
	mapping, _ := os.ReadFile("/proc/self/uid_map")
	if fields := strings.Fields(string(mapping)); len(fields) != 3 || fields[2] != "1" {
		return errors.New("not in a user namespace of the test's own")
	}
	return change()
}

// renameAt renames from a descriptor of the working directory, with the flags of renameat2.
func renameAt(args []string) error {
	dir, err := unix.Open(".", unix.O_PATH, 0)
	flags, _ := strconv.Atoi(args[2])
	return errors.Join(err, os.Chdir("/"), unix.Renameat2(dir, args[0], dir, args[1], uint(flags)))
}

func connectTo(args []string) error {
	conn, err := net.Dial(args[0], args[1])
	if err != nil {
		return err
	}
	return conn.Close()
}

// serveText answers each request at an address with a text, until its input ends.
func serveText(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, args[1]) }))
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// makeVsock makes a socket, and connects it to nothing.
func makeVsock([]string) error {
	_, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0)
	return err
}

// converse connects to a socket of its own making.
func converse(args []string) error {
	listener, err := net.Listen("unix", args[0])
	if err != nil {
		return err
	}
	defer listener.Close()
	return connectTo([]string{"unix", args[0]})
}

// typeInto types a key into the test's terminal, given by name and device
// number, through whichever of the usual paths leads to it.
func typeInto(args []string) error {
	for _, path := range []string{"/dev/stdin", "/dev/tty", args[0]} {
		fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY, 0)
		if err != nil {
			continue
		}
		device, err := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
		if err == nil && strconv.Itoa(int(device)) == args[1] && unix.IoctlSetPointerInt(fd, unix.TIOCSTI, ' ') == nil {
			return nil
		}
	}
	return errors.New("no way to type into the terminal")
}

// detach leaves a child in a session of its own, connected to a [lifeline].
func detach(args []string) error {
	child := exec.Command(probeName, "echo", args[0])
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	connected, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	_, err = connected.Read(make([]byte, 1))
	return err
}

func linger(args []string) error {
	err := detach(args)
	if err == nil {
		time.Sleep(2 * patience)
	}
	return err
}

// shielded checks that each path is on a read-only mount. Trying to change one
// would, if it worked, change the machine.
func shielded(paths []string) error {
	for _, path := range paths {
		var mount unix.Statfs_t
		if err := unix.Statfs(path, &mount); err != nil || mount.Flags&unix.ST_RDONLY == 0 {
			return errors.Join(err, errors.New(path+" is on a writable mount"))
		}
	}
	return nil
}

func echoTo(args []string) error {
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		return err
	}
	fmt.Println()
	_, err = io.Copy(conn, conn)
	return err
}

// A lifeline tells whether a detached child lives, and ends it with the test.
type lifeline struct{ *net.TCPListener }

func newLifeline(t *testing.T) lifeline {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return lifeline{listener}
}

func (l lifeline) script(action string) string {
	return fmt.Sprint("exec ", probeName, " ", action, " ", l.Addr())
}

func (l lifeline) child(t *testing.T) net.Conn {
	t.Helper()
	testkit.Must(t, l.SetDeadline(time.Now().Add(patience)))
	conn, err := l.Accept()
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testkit.Must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func answers(child net.Conn) bool {
	_, _ = child.Write([]byte{0}) // the read tells
	_, err := child.Read(make([]byte, 1))
	return err == nil
}
