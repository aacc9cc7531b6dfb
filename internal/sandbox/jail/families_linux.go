package jail

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refuseOtherSockets closes what a network namespace leaves open. In a virtual machine, as
// under WSL 2, a vsock leads to the host. io_uring could make one without a call that a filter
// sees, and a 32-bit program has other numbers for its calls, so it gets no socket at all.
func refuseOtherSockets() error {
	native, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return unix.ENOTSUP
	}
	const (
		call, architecture, firstArgument   = 0, 4, 16 // in struct seccomp_data
		x32Bit                              = 0x40000000
		socketcall386, socket386, socketArm = 102, 359, 281

		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		answer  = unix.BPF_RET | unix.BPF_K
	)
	allow := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}
	refuse := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	refuseAny := func(values ...uint32) (steps []unix.SockFilter) {
		for _, value := range values {
			steps = append(steps, unix.SockFilter{Code: ifEqual, K: value, Jf: 1}, refuse)
		}
		return steps
	}
	foreign := []unix.SockFilter{{Code: load, K: call}}
	foreign = append(foreign, refuseAny(socketcall386, socket386, socketArm, unix.SYS_IO_URING_SETUP)...)
	foreign = append(foreign, allow)

	filter := []unix.SockFilter{{Code: load, K: architecture}, {Code: ifEqual, K: native, Jt: uint8(len(foreign))}}
	filter = append(filter, foreign...)
	filter = append(filter, unix.SockFilter{Code: load, K: call})
	filter = append(filter,
		refuseAny(unix.SYS_IO_URING_SETUP, x32Bit|unix.SYS_IO_URING_SETUP, x32Bit|unix.SYS_SOCKET)...)
	filter = append(filter, unix.SockFilter{Code: ifEqual, K: unix.SYS_SOCKET, Jt: 1}, allow)
	filter = append(filter, unix.SockFilter{Code: load, K: firstArgument})
	filter = append(filter, refuseAny(unix.AF_VSOCK)...)
	filter = append(filter, allow)

	program := unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(program))
	if errno != 0 {
		return errno
	}
	return nil
}
