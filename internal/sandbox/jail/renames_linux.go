package jail

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An overlay in a user namespace refuses to rename a folder of its lower layer. So
// the kernel tells the supervisor of each rename, and waits while such a folder is
// lifted into the upper layer. The rename itself stays the command's own call, with
// the command's rights, and a lift changes nothing that the command can see. That is
// why it does no harm if a command changes the arguments after they were read.

// The calls that are older than renameat2, which newer architectures do without.
var (
	renameCall   = map[string]int32{"amd64": 82}[runtime.GOARCH]
	renameatCall = map[string]int32{"amd64": 264, "arm64": 38}[runtime.GOARCH]
)

// A notice and a response are the structures of seccomp_unotify(2).
type (
	notice struct {
		id         uint64
		thread     uint32
		_          uint32
		call       int32
		_          uint32
		_          uint64
		parameters [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		_     int32
		flags uint32
	}
)

// lifting is held while a folder is in two places.
var lifting sync.Mutex

// finishRenames waits for a lift, and lets no other begin.
func finishRenames() { lifting.Lock() }

// assistRenames serves the renames in these overlays, for whatever the calling thread
// starts. It reports whether it can: a tree of processes has room for only one listener.
func assistRenames(overlays []string) bool {
	if kernelSetting("kernel/yama/ptrace_scope") == "3" {
		return false // no process may read another's memory
	}
	listener, ok := listenForRenames()
	if !ok {
		return false
	}
	var devices []uint64
	for _, dir := range overlays {
		var stat unix.Stat_t
		if unix.Stat(dir, &stat) == nil && isOverlay(dir) {
			devices = append(devices, stat.Dev)
		}
	}
	go serveRenames(listener, devices)
	return true
}

// isOverlay is false for one that has been hidden.
func isOverlay(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC
}

func listenForRenames() (listener uintptr, ok bool) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the number of the call
	for _, call := range []int32{renameCall, renameatCall, unix.SYS_RENAMEAT2} {
		if call != 0 {
			filter = append(filter,
				unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(call), Jf: 1},
				unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
		}
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	// Without SPEC_ALLOW, older kernels slow down every process that has a filter.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	// Since Linux 5.19, a signal need not interrupt a rename that waits.
	for _, flags := range []uintptr{flags | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags} {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(program))
		if errno == 0 {
			return fd, true
		}
	}
	return 0, false
}

func serveRenames(listener uintptr, devices []uint64) {
	for {
		var n notice
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener,
			unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n)))
		if errno != 0 {
			continue // a signal, to us or to the caller
		}
		n.prepare(devices)
		r := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
	}
}

// prepare lifts what the call is about to move. If that fails, the call fails as it would have.
func (n *notice) prepare(devices []uint64) {
	p := n.parameters
	if n.call == renameCall {
		cwd := int64(unix.AT_FDCWD)
		p = [6]uint64{uint64(cwd), p[0], uint64(cwd), p[1]}
	}
	exchange := n.call == unix.SYS_RENAMEAT2 && p[4]&unix.RENAME_EXCHANGE != 0
	from := n.path(p[0], p[1])
	if !isFolder(from) && !exchange {
		return
	}
	to := n.path(p[2], p[3])
	var fromDir, toDir unix.Stat_t
	err := errors.Join(unix.Stat(parentOfPath(from), &fromDir), unix.Stat(parentOfPath(to), &toDir))
	if err != nil || fromDir.Dev != toDir.Dev {
		return
	}
	liftWithin(devices, from)
	if exchange {
		liftWithin(devices, to)
	}
}

// path reads a name from the caller's memory, and returns it as we can reach it.
func (n *notice) path(dir, address uint64) string {
	// A read stops at the first part that is not mapped, so the parts end with a page.
	text := make([]byte, unix.PathMax)
	page := uint64(os.Getpagesize())
	head := min(page-address%page, unix.PathMax)
	local := unix.Iovec{Base: &text[0]}
	local.SetLen(len(text))
	size, _ := unix.ProcessVMReadv(int(n.thread), []unix.Iovec{local}, []unix.RemoteIovec{
		{Base: uintptr(address), Len: int(head)}, {Base: uintptr(address + head), Len: int(unix.PathMax - head)},
	}, 0)
	name, _, _ := bytes.Cut(text[:max(size, 0)], []byte{0})
	start := fmt.Sprint("fd/", int32(dir))
	switch {
	case len(name) == 0:
		return ""
	case name[0] == '/':
		start = "root"
	case int32(dir) == unix.AT_FDCWD:
		start = "cwd"
	}
	return fmt.Sprintf("/proc/%d/%s/%s", n.thread, start, strings.TrimRight(string(name), "/"))
}

// parentOfPath does not clean the path, since .. after a link is the kernel's to resolve.
func parentOfPath(name string) string {
	dir, _ := path.Split(name)
	return dir
}

func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

// liftWithin lifts a folder if it is in one of the view's overlays, and needs it.
func liftWithin(devices []uint64, folder string) {
	dir, name := path.Split(folder)
	parent, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(parent)
	var stat unix.Stat_t
	if unix.Fstat(parent, &stat) != nil || !slices.Contains(devices, stat.Dev) {
		return
	}
	lifting.Lock()
	defer lifting.Unlock()
	if isStuck(parent, name) {
		_ = lift(parent, name)
	}
}
