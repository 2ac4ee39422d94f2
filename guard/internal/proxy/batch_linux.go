package proxy

import (
	"net"

	"golang.org/x/sys/unix"
)

// wakeAt has a reader of the connection sleep until so many bytes have come. A failure costs only time.
func wakeAt(conn *net.TCPConn, bytes int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes) })
	}
}
