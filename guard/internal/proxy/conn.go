package proxy

import (
	"io"
	"net"
	"slices"
)

// A client is a connection whose first bytes can be looked at, and put back.
type client struct {
	net.Conn
	pending []byte
	// tunnel is where the client has asked to be connected, if it has.
	tunnel *target
}

type clientKey struct{}

func (c *client) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

// peek returns all that has arrived, which is at least n bytes unless there is an error.
func (c *client) peek(n int) ([]byte, error) {
	for len(c.pending) < n {
		c.pending = slices.Grow(c.pending, 2048)
		read, err := c.Conn.Read(c.pending[len(c.pending):cap(c.pending)])
		if c.pending = c.pending[:len(c.pending)+read]; err != nil {
			return c.pending, err
		}
	}
	return c.pending, nil
}

func (c *client) unread(data []byte) { c.pending = slices.Concat(data, c.pending) }

// CloseWrite lets package http pass on the end of one direction.
func (c *client) CloseWrite() error {
	finish(c.Conn, nil)
	return nil
}

// pass copies until the source ends, and passes the end on. Between two TCP sockets, the kernel does the copying.
func pass(to, from net.Conn) {
	_, err := io.Copy(to, from)
	finish(to, err)
}

// finish tells the other end that no more will come. After an error, it closes both directions.
func finish(to net.Conn, err error) {
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite()
	} else {
		to.Close()
	}
}

// join copies in both directions until both have ended, and closes the connections.
func join(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	done := make(chan struct{})
	go func() { pass(a, b); close(done) }()
	pass(b, a)
	<-done
}
