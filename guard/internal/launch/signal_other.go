//go:build unix && !linux

package launch

import "syscall"

// Exit returns the command's exit status. Only on Linux can guard end by the command's signal.
func (s Status) Exit() int { return s.Code() }

// stopSelf stops guard until it is continued. SIGSTOP is the one stop signal that guard does not ignore.
func stopSelf(syscall.Signal) { _ = syscall.Kill(syscall.Getpid(), syscall.SIGSTOP) }
