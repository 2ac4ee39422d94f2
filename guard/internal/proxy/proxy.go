// Package proxy is the only way out of a confined command's network namespace.
//
// A [Server] speaks HTTP, CONNECT and SOCKS5 on one port. It puts each host to a [Gate] before it looks the
// name up, and checks each address as it dials it, so no answer of DNS can change in between. It decrypts
// nothing, but reads the start of a tunnel: a TLS server name must pass the gate too, and plain HTTP is
// served request by request. [Forward] and [Mirror] join single ports of two loopbacks.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// A Gate decides which hosts can be reached. Hosts are in lower case, without a port, brackets or a final dot.
// Its errors are shown to the client.
type Gate interface {
	// Admit returns an error if the host is refused. sends is set for a request that is seen to have a body.
	Admit(host string, sends bool) error
	// AdmitInward returns an error unless an admitted host may have this address, which is not a public one.
	AdmitInward(host, address string) error
}

// A refusal is an error of the gate, as opposed to one of the network.
type refusal struct{ error }

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// A Server is a proxy.
type Server struct {
	Gate Gate
	// Upstream returns the next proxy for a request, or nil for none.
	Upstream func(*http.Request) (*url.URL, error)
	// IsOpen, if set, reports whether a port of the loopback can be reached without asking the gate.
	// It serves clients that ignore no_proxy, such as pip.
	IsOpen func(port uint16) bool

	// requests takes the clients that speak HTTP.
	requests queue
	// lookedUp has the addresses of the hosts that are reached through an upstream proxy.
	lookedUp sync.Map
}

// Serve answers clients until the listener is closed.
func (s *Server) Serve(listener net.Listener) {
	s.requests = queue{listener.Addr(), make(chan net.Conn), make(chan struct{})}
	defer close(s.requests.closed)
	// Most commands never connect.
	startHTTP := sync.OnceFunc(func() { go s.serveHTTP() })
	acceptAll(listener, func(conn net.Conn) {
		startHTTP()
		c := &client{Conn: conn}
		switch first, err := c.peek(1); {
		case err != nil:
			c.Close()
		case first[0] == socksVersion:
			s.serveSOCKS(c)
		default:
			s.requests.add(c)
		}
	})
}

func (s *Server) serveHTTP() {
	server := &http.Server{
		Handler: s.newHandler(), ErrorLog: silent(), Protocols: new(http.Protocols), DisableGeneralOptionsHandler: true,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, clientKey{}, conn)
		},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	_ = server.Serve(s.requests) // it ends with the listener
}

// silent keeps package http from writing to the command's stderr.
func silent() *log.Logger { return log.New(io.Discard, "", 0) }

// acceptAll serves each connection on a goroutine, until the listener is closed.
func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		switch conn, err := listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // out of descriptors, until a connection ends
		default:
			go serve(conn)
		}
	}
}

// A queue is a listener for connections that have been accepted already.
type queue struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
}

func (q queue) add(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed:
		conn.Close()
	}
}

func (q queue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q queue) Addr() net.Addr { return q.address }
func (q queue) Close() error   { return nil }
