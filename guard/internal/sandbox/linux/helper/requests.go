//go:build linux

package helper

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A socket belongs for life to the namespace in which it was made, and guard cannot enter the command's. So it asks
// the helper for sockets. Where it will need more later, the helper leaves a keeper behind.
// A request is one byte: an address family, or one of these. Its answer is 1 or 0, and may carry a socket.
const (
	AskInUse = '?' // is any other process in the namespace?
	AskDone  = '.' // the command may start; this has no answer
)

const keeperArgument = "keeper"

// answerRequests reports whether the command may start.
func answerRequests(channel *os.File) bool {
	request := make([]byte, 1)
	for {
		if _, err := channel.Read(request); err != nil || request[0] == AskDone {
			return err == nil
		}
		answer(channel, request[0])
	}
}

func answer(channel *os.File, request byte) {
	var yes byte
	var rights []byte
	if request != AskInUse {
		if fd, err := NewSocket(int(request)); err == nil {
			defer unix.Close(fd)
			yes, rights = 1, unix.UnixRights(fd)
		}
	} else if hasCompany() {
		yes = 1
	}
	reply(channel, yes, rights)
}

func reply(channel *os.File, yes byte, rights []byte) {
	_ = unix.Sendmsg(int(channel.Fd()), []byte{yes}, rights, nil, unix.MSG_NOSIGNAL)
}

// NewSocket returns a TCP socket in the caller's network namespace.
func NewSocket(family int) (int, error) {
	return unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// startKeeper starts a confined process that answers requests until guard hangs up. It becomes guard's
// child and not the command's, which might wait for it.
func startKeeper(channel *os.File) error {
	_, err := syscall.ForkExec("/proc/self/exe", []string{Name, keeperArgument}, &syscall.ProcAttr{
		Dir: "/", Env: []string{"GOMAXPROCS=1"}, Files: []uintptr{channel.Fd(), ^uintptr(0), ^uintptr(0)},
		Sys: &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_PARENT},
	})
	return err
}

// hasCompany reports whether another process is in this one's network namespace.
func hasCompany() bool {
	own, _ := os.Readlink("/proc/self/ns/net")
	entries, _ := os.ReadDir("/proc")
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		pid, _ := strconv.Atoi(entry.Name())
		namespace, err := os.Readlink("/proc/" + entry.Name() + "/ns/net")
		return err == nil && namespace == own && pid > 0 && pid != os.Getpid()
	})
}
