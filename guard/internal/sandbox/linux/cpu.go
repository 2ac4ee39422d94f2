//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// keepApart keeps a process off the caller's CPU until release is called. On a virtual machine, the
// scheduler often leaves a new process beside its parent for milliseconds while another CPU is idle.
func keepApart(pid int) (release func()) {
	var cpu uint32
	var all unix.CPUSet
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0); errno != 0 ||
		unix.SchedGetaffinity(0, &all) != nil {
		return func() {}
	}
	others := all
	others.Clear(int(cpu))
	if unix.SchedSetaffinity(pid, &others) != nil { // as with a single CPU
		return func() {}
	}
	return func() {
		// The kernel remembers a mask, so one of today's CPUs would keep the command from those that a container gains.
		var widest unix.CPUSet
		widest.Fill()
		if unix.SchedSetaffinity(pid, &widest) != nil || unix.SchedGetaffinity(pid, &widest) != nil || widest != all {
			_ = unix.SchedSetaffinity(pid, &all) // this fails only if the process has ended
		}
	}
}
