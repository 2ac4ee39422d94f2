//go:build unix

package system

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// IsRunning reports whether the user has a process with this id.
func IsRunning(pid int) bool { return syscall.Kill(pid, 0) == nil }

// Inheritable returns a descriptor of a file that commands inherit, with at least the given number.
func Inheritable(file *os.File, lowest int) (fd int, err error) {
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD, lowest)
}

// Unescaped marks the last argument of a command as one that Windows must put in quotes, and otherwise leave as it is.
// cmd.exe reads its line so.
func Unescaped(argument string) string { return argument }

// StartDetached starts a command that has no terminal, and outlives guard.
func StartDetached(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

// StartGroup starts a command that has no terminal. The end of its context kills it with all that it has started.
func StartGroup(cmd *exec.Cmd) error {
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return StartDetached(cmd)
}

// StartServer starts a command that is asked to stop when its context ends.
func StartServer(cmd *exec.Cmd) error {
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd.Start()
}
