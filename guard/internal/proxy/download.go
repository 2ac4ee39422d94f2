package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"time"
)

const (
	// largeBody is the size from which it pays to give up both connections for a copy in the kernel.
	largeBody = 4 << 20
	// readBuffer is the most that a transport has read ahead.
	readBuffer = 4 << 10
	// A download is passed on once a batch has come, or the delay is over.
	batch, batchDelay = 4 << 20, 20 * time.Millisecond
)

// errDelivered tells the reverse proxy that a response has been sent without it.
var errDelivered = errors.New("delivered")

// A download sends a large plain response from socket to socket, as a tunnel would.
type download struct {
	client http.ResponseWriter
	server net.Conn
}

// watch returns a request's context with a trace that finds its connection to the server.
func (d *download) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { d.server = got.Conn }})
}

// deliver returns errDelivered if it has taken the response over, and nil if it has left it untouched.
func (d *download) deliver(response *http.Response) error {
	server, isPlain := d.server.(*net.TCPConn)
	if request := response.Request; !isPlain || response.ProtoMajor != 1 || response.ContentLength < largeBody ||
		response.Body == http.NoBody || request.Method != http.MethodGet || request.ContentLength != 0 {
		return nil
	}
	conn, _, err := http.NewResponseController(d.client).Hijack()
	if err != nil {
		return nil //nolint:nilerr // the usual way still works
	}
	defer conn.Close()
	response.Header.Set("Connection", "close")
	fmt.Fprintf(conn, "HTTP/1.1 %s\r\n", response.Status)
	_ = response.Header.Write(conn)
	// One read empties the transport's buffer, so the rest of the body is in the socket.
	start := make([]byte, readBuffer)
	n, _ := response.Body.Read(start)
	if _, err := conn.Write(append([]byte("\r\n"), start[:n]...)); err == nil {
		copyInBatches(conn.(*client).Conn, server, response.ContentLength-int64(n))
	}
	return errDelivered
}

// copyInBatches wakes far less often than for each packet. After an error it stops, and the client notices a short body.
func copyInBatches(to net.Conn, from *net.TCPConn, size int64) {
	makeRoom(to, batch)
	for size > 0 {
		part, enough := size-batch, batch
		if part <= 0 {
			part, enough = size, 1 // the end must not wait
		}
		wakeAt(from, enough)
		_ = from.SetReadDeadline(time.Now().Add(batchDelay))
		n, err := io.CopyN(to, from, part)
		if size -= n; err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
	}
}
