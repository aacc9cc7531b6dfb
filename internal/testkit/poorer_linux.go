package testkit

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Each of these makes the kernel look poorer to the calling goroutine, and to the
// processes that it starts, for as long as they live.

// WithholdLandlock answers as a kernel that was built without it.
func WithholdLandlock() error {
	return refuse(unix.ENOSYS, isCall(unix.SYS_LANDLOCK_CREATE_RULESET, 1))
}

// WithholdNamespaces refuses user namespaces, as a container does.
func WithholdNamespaces() error {
	const firstArgument = 16
	return refuse(unix.EPERM, isCall(unix.SYS_CLONE, 3),
		unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: firstArgument},
		unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.CLONE_NEWUSER, Jf: 1})
}

// WithholdListeners answers as if a seccomp listener had been taken already, as in WSL 2.
func WithholdListeners() error { return refuse(unix.EBUSY, isCall(unix.SYS_SECCOMP, 1)) }

func isCall(number uint32, otherwiseSkip uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: otherwiseSkip}
}

// refuse fails each call that runs through its tests without a jump.
func refuse(errno unix.Errno, tests ...unix.SockFilter) error {
	runtime.LockOSThread() // and never unlocked, so that the thread ends with the goroutine
	filter := append([]unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}, tests...)
	filter = append(filter,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, failure := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program)))
	if failure != 0 {
		return failure
	}
	return nil
}
