//go:build linux

package linux

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/proxy"
	"github.com/progent-guard/guard/guard/internal/sandbox"
)

// A socket belongs for life to the namespace in which it was made, and guard cannot enter the command's. So it asks
// the helper for sockets. Where it will need more later, the helper leaves a keeper behind.
// A request is one byte: an address family, or one of these.
const (
	askInUse = '?' // is any other process in the namespace?
	askDone  = '.' // the command may start

	keeperArgument = "keeper"
)

// answerRequests is the namespace's end of a [link]. It reports whether the command may start.
func answerRequests(channel *os.File) bool {
	request := make([]byte, 1)
	for {
		if _, err := channel.Read(request); err != nil || request[0] == askDone {
			return err == nil
		}
		var answer byte
		var rights []byte
		fd := -1
		if request[0] != askInUse {
			var err error
			if fd, err = newSocket(int(request[0])); err == nil {
				answer, rights = 1, unix.UnixRights(fd)
			}
		} else if hasCompany() {
			answer = 1
		}
		_ = unix.Sendmsg(int(channel.Fd()), []byte{answer}, rights, nil, unix.MSG_NOSIGNAL)
		unix.Close(fd)
	}
}

func newSocket(family int) (int, error) {
	return unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// startKeeper starts a confined process that answers requests until guard hangs up. It becomes guard's
// child and not the command's, which might wait for it.
func startKeeper(channel *os.File) error {
	_, err := syscall.ForkExec("/proc/self/exe", []string{sandbox.HelperName, keeperArgument}, &syscall.ProcAttr{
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

// A link implements [sandbox.Link].
type link struct {
	mutex   sync.Mutex
	channel *os.File
}

// Relink implements [sandbox.Backend].
func (Backend) Relink(file *os.File) sandbox.Link { return &link{channel: file} }

func (l *link) Loopbacks() (inside, outside proxy.Loopback) {
	return &loopback{l.socket}, &loopback{newSocket}
}

func (l *link) File() *os.File { return l.channel }

func (l *link) IsInUse() bool {
	yes, _, _ := l.ask(askInUse)
	return yes
}

func (l *link) socket(family int) (int, error) {
	_, rights, err := l.ask(byte(family))
	if err != nil {
		return 0, fmt.Errorf("cannot reach the command's network: %w", err)
	}
	if messages, _ := unix.ParseSocketControlMessage(rights); len(messages) == 1 {
		if fds, err := unix.ParseUnixRights(&messages[0]); err == nil && len(fds) > 0 {
			return fds[0], nil
		}
	}
	return 0, errors.New("cannot make a socket in the command's network")
}

func (l *link) ask(request byte) (yes bool, rights []byte, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	answer, rights := []byte{request}, make([]byte, unix.CmsgSpace(4))
	if _, err := l.channel.Write(answer); err != nil {
		return false, nil, err
	}
	for {
		switch n, size, _, _, err := unix.Recvmsg(int(l.channel.Fd()), answer, rights, unix.MSG_CMSG_CLOEXEC); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return false, nil, err
		case n == 0:
			return false, nil, io.EOF
		default:
			return answer[0] == 1, rights[:size], nil
		}
	}
}

// A loopback implements [proxy.Loopback] with the sockets of one namespace.
type loopback struct{ socket func(family int) (int, error) }

// open returns a new socket, to which it has applied bind or connect.
func (l *loopback) open(address netip.AddrPort, apply func(int, unix.Sockaddr) error) (*os.File, error) {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Port: int(address.Port()), Addr: address.Addr().As16()})
	if address.Addr().Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Port: int(address.Port()), Addr: address.Addr().As4()}
	}
	fd, err := l.socket(family)
	if err != nil {
		return nil, err
	}
	if err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err == nil {
		err = apply(fd, to)
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), address.String()), nil
}

func (l *loopback) Listen(address netip.AddrPort) (net.Listener, error) {
	socket, err := l.open(address, func(fd int, at unix.Sockaddr) error {
		if err := unix.Bind(fd, at); err != nil {
			return err
		}
		// BBR, where it is the default, would pace a loopback. Every kernel has Reno, and lets any user choose it.
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
		return unix.Listen(fd, unix.SOMAXCONN)
	})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileListener(socket)
}

func (l *loopback) Dial(address netip.AddrPort) (net.Conn, error) {
	socket, err := l.open(address, unix.Connect)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileConn(socket)
}

// IsTaken binds without listening, which does not keep a server with SO_REUSEADDR from the port.
func (l *loopback) IsTaken(address netip.AddrPort) bool {
	socket, err := l.open(address, unix.Bind)
	if err == nil {
		socket.Close()
	}
	return errors.Is(err, unix.EADDRINUSE)
}
