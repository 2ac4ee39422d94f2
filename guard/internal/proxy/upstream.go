package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/progent-guard/guard/internal/wellknown"
)

// FromEnvironment is [http.ProxyFromEnvironment], which it makes fall back on all_proxy as curl does.
func FromEnvironment(request *http.Request) (*url.URL, error) {
	if all := cmp.Or(os.Getenv("all_proxy"), os.Getenv("ALL_PROXY")); all != "" {
		for _, name := range []string{"http_proxy", "https_proxy"} {
			if os.Getenv(name) == "" {
				_ = os.Setenv(name, all) // the names in upper case still come first
			}
		}
	}
	next, err := http.ProxyFromEnvironment(request)
	if err != nil {
		return nil, errors.New("the proxy in guard's environment cannot be used") // the error could hold its password
	}
	return next, nil
}

// dialThrough opens a tunnel through an HTTP or SOCKS5 proxy.
func dialThrough(ctx context.Context, proxy *url.URL, to target) (net.Conn, error) {
	dial, handshake, port := new(net.Dialer).DialContext, requestTunnel, "80"
	switch proxy.Scheme {
	case "http":
	case "https":
		dial, port = new(tls.Dialer).DialContext, "443"
	case "socks5", "socks5h":
		handshake, port = requestSOCKS, "1080"
	default:
		return nil, fmt.Errorf("cannot use an upstream proxy of the kind %q", proxy.Scheme)
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	if err := handshake(conn, proxy.User, to); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time{})
}

// requestTunnel sends CONNECT, and reads the answer but no byte of the tunnel.
func requestTunnel(conn net.Conn, user *url.Userinfo, to target) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	var head []byte
	for len(head) < maxLine && !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")) {
		next, err := readBytes(conn, 1)
		if err != nil {
			return fmt.Errorf("the proxy gave no answer: %w", err)
		}
		head = append(head, next...)
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(head)), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return errors.New("the proxy answered " + response.Status)
	}
	return nil
}

// Pipe connects a pair of streams to a host through the proxy at an address, as ssh wants of a ProxyCommand.
// It returns when the host has no more to say. Like other clients, it reaches its own loopback directly.
func Pipe(address, host, port string, in io.Reader, out io.Writer) error {
	to, err := newTarget(host, port)
	if err != nil {
		return err
	}
	var conn net.Conn
	if wellknown.IsLoopback(to.host) {
		conn, err = net.Dial("tcp", to.String())
	} else {
		conn, err = dialThrough(context.Background(), &url.URL{Scheme: "http", Host: address}, to)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, in)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(out, conn)
	return err
}
