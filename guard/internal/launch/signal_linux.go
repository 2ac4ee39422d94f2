package launch

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Exit returns the command's exit status, or ends guard by the signal that ended the command.
func (s Status) Exit() int {
	if s.Signaled() {
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // a core dump of guard would be of no use
		raise(s.Signal())
	}
	return s.Code()
}

// stopSelf stops guard, with the signal that stopped the child, until it is continued.
func stopSelf(sig syscall.Signal) { raise(sig) }

// raise sends guard a signal with its default action in force. Package os/signal cannot restore that action.
func raise(sig syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var byDefault, before [4]uint64
	sigaction(sig, &byDefault, &before)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig)
	sigaction(sig, &before, nil)
}

func sigaction(sig syscall.Signal, next, previous *[4]uint64) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(previous)), maskSize, 0, 0)
}
