package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
)

// maxLine limits how much is read in search of the end of a line or a header.
const maxLine = 64 << 10

// tunnel joins a client to the server of an admitted target. One server can host many sites, so what the
// client says first must not name one that is refused. The server may speak before that, as in SSH.
func (s *Server) tunnel(c *client, server net.Conn, to target) {
	detach, answered := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(answered)
		_, err := io.Copy(c.Conn, server)
		select {
		case <-detach:
		default:
			finish(c.Conn, err)
		}
	}()
	isTLS := startsTLS(c)
	if !isTLS && startsHTTP(c, server) {
		close(detach)
		server.Close()
		<-answered
		s.requests.add(&client{Conn: c.Conn, pending: c.pending, tunnel: &to})
		return
	}
	defer c.Close()
	defer server.Close()
	if isTLS && s.admitServerName(c, to) != nil {
		const fatalAccessDenied = "\x15\x03\x03\x00\x02\x02\x31"
		_, _ = io.WriteString(c, fatalAccessDenied)
		return
	}
	if _, err := server.Write(c.pending); err == nil {
		pass(server, c.Conn)
	}
	<-answered
}

// startsHTTP reports whether the first line is one that a lenient server could take for a request. If so, all
// that the client has sent stays unread. An unfinished line is passed on meanwhile, so that no protocol is held up.
func startsHTTP(c *client, server io.Writer) bool {
	isToken := func(r rune) bool { return isAlphanumeric(r) || strings.ContainsRune("!#$%&'*+-.^_`|~", r) }
	const blanks = " \t\v\f"
	passed := 0
	for data, err := c.peek(1); err == nil; data, err = c.peek(passed + 1) {
		rest := bytes.TrimLeftFunc(bytes.TrimLeft(data, blanks+"\r\n"), isToken)
		if len(rest) > 0 && strings.IndexByte(blanks, rest[0]) < 0 {
			break
		}
		line, _, ended := bytes.Cut(rest, []byte("\n"))
		if ended && bytes.Contains(bytes.ToUpper(line), []byte("HTTP/")) || !ended && len(data) >= maxLine {
			return true
		} else if ended || bytes.Contains(line, []byte{0}) {
			break
		}
		_, _ = server.Write(data[passed:]) // a failure shows at the next write
		passed = len(data)
	}
	c.pending = c.pending[passed:]
	return false
}

// startsTLS reports whether the first bytes are those of a TLS record, of any type. Its version should start
// with 3, but some servers take any below 16.
func startsTLS(c *client) bool {
	if data, err := c.peek(1); err != nil || data[0] < 0x14 || data[0] > 0x17 {
		return false
	}
	data, err := c.peek(2)
	return err == nil && data[1] < 16
}

// admitServerName judges the name in a ClientHello, if it has one. The client's bytes stay unread.
func (s *Server) admitServerName(c *client, to target) error {
	var hello *tls.ClientHelloInfo
	tap := &tap{Conn: c}
	err := tls.Server(tap, &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		hello = info
		return nil, errors.ErrUnsupported // ends the handshake
	}}).Handshake()
	if c.unread(tap.seen); hello == nil {
		return err
	}
	if hello.ServerName == "" {
		return nil
	}
	name, err := canonicalHost(hello.ServerName)
	if err != nil || name == to.host {
		return err
	}
	return s.admit(name, false)
}

// A tap keeps what is read from a connection, and drops what is written.
type tap struct {
	net.Conn
	seen []byte
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	t.seen = append(t.seen, p[:n]...)
	return n, err
}

func (t *tap) Write(p []byte) (int, error) { return len(p), nil }
