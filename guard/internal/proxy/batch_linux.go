package proxy

import (
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// wakeAt has a reader of the connection sleep until so many bytes have come. A failure costs only time.
func wakeAt(conn *net.TCPConn, bytes int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes) })
	}
}

// makeRoom lets a connection take so many bytes in one write, if the system allows that. A request for more than
// it allows would shrink the buffer instead, since the kernel stops tuning it.
func makeRoom(conn net.Conn, bytes int) {
	text, _ := os.ReadFile("/proc/sys/net/core/wmem_max")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if tcp, ok := conn.(*net.TCPConn); ok && limit >= bytes {
		_ = tcp.SetWriteBuffer(bytes)
	}
}
