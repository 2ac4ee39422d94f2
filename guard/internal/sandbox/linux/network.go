//go:build linux

package linux

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/proxy"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/sandbox/linux/helper"
)

// A link implements [sandbox.Link].
type link struct {
	mutex   sync.Mutex
	channel *os.File
	// spare is an IPv4 socket that came unasked, until it is used.
	spare atomic.Pointer[int]
}

// Relink implements [sandbox.Backend].
func (Backend) Relink(file *os.File) sandbox.Link { return &link{channel: file} }

func (l *link) Loopbacks() (inside, outside proxy.Loopback) {
	return &loopback{l.socket}, &loopback{helper.NewSocket}
}

func (l *link) File() *os.File { return l.channel }

func (l *link) IsInUse() bool {
	yes, _, _ := l.ask(helper.AskInUse)
	return yes
}

func (l *link) socket(family int) (int, error) {
	if family == unix.AF_INET {
		if spare := l.spare.Swap(nil); spare != nil {
			return *spare, nil
		}
	}
	_, fd, err := l.ask(byte(family))
	if err != nil {
		return 0, fmt.Errorf("cannot reach the command's network: %w", err)
	} else if fd < 0 {
		return 0, errors.New("cannot make a socket in the command's network")
	}
	return fd, nil
}

func (l *link) dropSpare() {
	if spare := l.spare.Swap(nil); spare != nil {
		unix.Close(*spare)
	}
}

func (l *link) ask(request byte) (yes bool, fd int, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, err := l.channel.Write([]byte{request}); err != nil {
		return false, -1, err
	}
	return l.receive()
}

// receive reads an answer. fd is -1 unless that carries a socket.
func (l *link) receive() (yes bool, fd int, err error) {
	answer, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	for {
		n, size, _, _, err := unix.Recvmsg(int(l.channel.Fd()), answer, rights, unix.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil || n == 0:
			return false, -1, cmp.Or(err, io.EOF)
		}
		if messages, _ := unix.ParseSocketControlMessage(rights[:size]); len(messages) == 1 {
			if fds, err := unix.ParseUnixRights(&messages[0]); err == nil && len(fds) > 0 {
				return true, fds[0], nil
			}
		}
		return answer[0] == 1, -1, nil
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
