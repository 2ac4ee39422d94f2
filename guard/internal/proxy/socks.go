package proxy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
)

// The numbers of SOCKS5, from RFC 1928 and RFC 1929.
const (
	socksVersion, passwordVersion    = 5, 1
	noLogin, passwordLogin, noMethod = 0, 2, 0xff
	socksConnect                     = 1
	typeIPv4, typeName, typeIPv6     = 1, 3, 4

	succeeded, failed, notAllowed, unreachable, notSupported = 0, 1, 2, 4, 7
)

// serveSOCKS serves CONNECT. It refuses BIND and UDP.
func (s *Server) serveSOCKS(c *client) {
	server, to, status := s.openSOCKS(c)
	_, _ = c.Write([]byte{socksVersion, status, 0, typeIPv4, 0, 0, 0, 0, 0, 0})
	if status != succeeded {
		c.Close()
		return
	}
	s.tunnel(c, server, to)
}

func (s *Server) openSOCKS(c *client) (server net.Conn, to target, status byte) {
	_, _ = readBytes(c, 1) // the version, which has been seen
	if methods, err := readCounted(c); err != nil || !slices.Contains(methods, noLogin) {
		_, _ = c.Write([]byte{socksVersion, noMethod})
		return nil, to, failed
	}
	_, _ = c.Write([]byte{socksVersion, noLogin})
	command, host, port, err := readSOCKS(c)
	if err == nil && command != socksConnect {
		return nil, to, notSupported
	}
	if err == nil {
		to, err = newTarget(host, port)
	}
	if err != nil {
		return nil, to, failed
	}
	switch server, err = s.open(to); {
	case isRefusal(err):
		return nil, to, notAllowed
	case err != nil:
		return nil, to, unreachable
	}
	return server, to, succeeded
}

// readSOCKS reads a request or a reply, which differ only in what the code means.
func readSOCKS(from io.Reader) (code byte, host, port string, err error) {
	head, err := readBytes(from, 4)
	if err != nil {
		return 0, "", "", err
	}
	var raw []byte
	switch head[3] {
	case typeIPv4:
		raw, err = readBytes(from, 4)
	case typeIPv6:
		raw, err = readBytes(from, 16)
	case typeName:
		raw, err = readCounted(from)
	default:
		err = errors.New("not SOCKS5")
	}
	if err != nil {
		return 0, "", "", err
	}
	if host = string(raw); head[3] != typeName {
		address, _ := netip.AddrFromSlice(raw)
		host = address.String()
	}
	raw, err = readBytes(from, 2)
	return head[1], host, strconv.Itoa(int(binary.BigEndian.Uint16(raw))), err
}

// requestSOCKS asks an upstream proxy for a tunnel.
func requestSOCKS(conn net.Conn, user *url.Userinfo, to target) error {
	exchange := func(message ...byte) (byte, error) {
		if _, err := conn.Write(message); err != nil {
			return 0, err
		}
		answer, err := readBytes(conn, 2)
		return answer[1], err
	}
	methods := []byte{noLogin}
	if user != nil {
		methods = append(methods, passwordLogin)
	}
	answer, err := exchange(appendCounted([]byte{socksVersion}, string(methods))...)
	if err == nil && answer == passwordLogin {
		password, _ := user.Password()
		answer, err = exchange(appendCounted(appendCounted([]byte{passwordVersion}, user.Username()), password)...)
	}
	if err != nil {
		return err
	} else if answer != succeeded {
		return errors.New("the SOCKS proxy refused the login")
	}
	request := appendCounted([]byte{socksVersion, socksConnect, 0, typeName}, to.host)
	if _, err := conn.Write(binary.BigEndian.AppendUint16(request, to.port)); err != nil {
		return err
	}
	status, _, _, err := readSOCKS(conn)
	if err == nil && status != succeeded {
		err = fmt.Errorf("the SOCKS proxy answered with status %d", status)
	}
	return err
}

func readBytes(from io.Reader, n int) ([]byte, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(from, data)
	return data, err
}

// readCounted reads a byte, and then that many.
func readCounted(from io.Reader) ([]byte, error) {
	length, err := readBytes(from, 1)
	if err != nil {
		return nil, err
	}
	return readBytes(from, int(length[0]))
}

func appendCounted(message []byte, text string) []byte {
	text = text[:min(len(text), 255)]
	return append(append(message, byte(len(text))), text...)
}
