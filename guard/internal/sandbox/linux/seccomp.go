//go:build linux

package linux

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// forbidInputInjection keeps a command from putting input into its terminal.
// The unconfined shell would run that input.
func forbidInputInjection() error {
	// The numbers of ioctl in the 32-bit and x32 interfaces, which a 64-bit program can call too.
	const ioctl32, ioctlX32 = 54, 0x40000000 | 514
	// Offsets in struct seccomp_data. The kernel looks only at the low half of the request.
	number, request := uint32(0), uint32(24)
	if binary.NativeEndian.Uint16([]byte{0, 1}) == 1 {
		request += 4
	}
	const (
		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		answer  = unix.BPF_RET | unix.BPF_K
	)
	filter := []unix.SockFilter{
		{Code: load, K: number},
		{Code: ifEqual, K: unix.SYS_IOCTL, Jt: 2},
		{Code: ifEqual, K: ioctl32, Jt: 1},
		{Code: ifEqual, K: ioctlX32, Jf: 3},
		{Code: load, K: request},
		{Code: ifEqual, K: unix.TIOCSTI, Jt: 2},
		{Code: ifEqual, K: unix.TIOCLINUX, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
