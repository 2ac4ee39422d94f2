//go:build !linux

package proxy

import "net"

func wakeAt(*net.TCPConn, int) {}

func makeRoom(net.Conn, int) {}
