package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"
)

// A handler serves CONNECT, and judges and forwards each plain request.
type handler struct {
	*Server
	// direct checks the addresses that it dials. upstream dials only the next proxy.
	direct, upstream *http.Transport
	// http2 is for a tunnel that carries HTTP/2 without TLS, as gRPC may.
	http2 *http.Transport
}

func (s *Server) newHandler() *handler {
	transport := func(dial func(context.Context, target) (net.Conn, error)) *http.Transport {
		t := &http.Transport{
			DisableCompression: true, ReadBufferSize: readBuffer,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second, ExpectContinueTimeout: time.Second,
		}
		if dial != nil {
			t.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
				to, err := parseTarget(address, "")
				if err != nil {
					return nil, err
				}
				return dial(ctx, to)
			}
		}
		return t
	}
	h := &handler{s, transport(s.dialDirectly), transport(nil), transport(s.dial)}
	h.upstream.Proxy = s.Upstream
	h.http2.Protocols = new(http.Protocols)
	h.http2.Protocols.SetUnencryptedHTTP2(true)
	return h
}

// parseTarget reads HOST:PORT, or HOST alone if there is a default port.
func parseTarget(authority, defaultPort string) (target, error) {
	parts := url.URL{Host: authority}
	return newTarget(parts.Hostname(), cmp.Or(parts.Port(), defaultPort))
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	serve := h.forward
	if r.Method == http.MethodConnect {
		serve = h.connect
	}
	if err := serve(w, r); err != nil {
		fail(w, r, err)
	}
}

// A badRequest is an error of the client's.
type badRequest struct{ error }

func (h *handler) connect(w http.ResponseWriter, r *http.Request) error {
	to, err := parseTarget(r.URL.Host, "")
	if err != nil {
		return badRequest{err}
	}
	server, err := h.open(to)
	if err != nil {
		return err
	}
	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		server.Close()
		return badRequest{err}
	}
	c := conn.(*client)
	early, _ := buffer.Peek(buffer.Reader.Buffered())
	c.unread(early)
	_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n")
	h.tunnel(c, server, to)
	return nil
}

// forward passes on one request. Where that has a whole URL, package http has put the URL's host in place
// of the Host header. In a tunnel the header may name another site on the same server, so both are judged.
func (h *handler) forward(w http.ResponseWriter, r *http.Request) error {
	site, err := parseTarget(r.Host, "80")
	to, tunnel := site, r.Context().Value(clientKey{}).(*client).tunnel
	switch {
	case tunnel != nil && r.Host == "":
		site, to = *tunnel, *tunnel
	case err != nil:
		return badRequest{err}
	case tunnel != nil:
		to = *tunnel
	case r.URL.Scheme != "http" && r.URL.Scheme != "https":
		return badRequest{errors.New("this is a proxy: ask it for a whole http URL, or to CONNECT")}
	}
	scheme := "http"
	if tunnel == nil && r.URL.Scheme == "https" { // as axios and BusyBox ask
		scheme = "https"
		to, _ = parseTarget(r.Host, "443")
	}
	transport, err := h.route(r, scheme, site.host, to)
	if err != nil {
		return err
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is
	large := &download{client: w}
	forwarder := httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: silent(), ErrorHandler: fail, ModifyResponse: large.deliver,
		Rewrite: func(p *httputil.ProxyRequest) { rewrite(p, scheme, to, transport == h.upstream) },
	}
	w.Header()["Content-Type"] = nil // or one would be guessed
	ctx, release := outliveHalfClose(r)
	defer release()
	forwarder.ServeHTTP(w, r.WithContext(large.watch(ctx)))
	return nil
}

// outliveHalfClose returns the context for forwarding a request. Package http cancels an HTTP/1 request when the
// client stops sending, although that may still wait for the answer. Such a client gets a minute more.
func outliveHalfClose(r *http.Request) (ctx context.Context, release func()) {
	if r.ProtoMajor != 1 {
		return r.Context(), func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	stop := context.AfterFunc(r.Context(), func() { time.AfterFunc(time.Minute, cancel) })
	return ctx, func() { stop(); cancel() }
}

// route judges a request for a site at a target, and returns the transport that takes it there.
func (h *handler) route(r *http.Request, scheme, site string, to target) (*http.Transport, error) {
	sends := r.ContentLength != 0
	if err := h.admitTarget(to, sends); err != nil {
		return nil, err
	}
	if site != to.host {
		if err := h.admit(site, sends); err != nil {
			return nil, err
		}
	}
	if r.ProtoMajor == 2 {
		return h.http2, nil
	}
	if next, err := h.nextHop(scheme, to); next != nil || err != nil {
		return h.upstream, err
	}
	return h.direct, nil
}

// rewrite aims a request at its target, and restores what a reverse proxy would take out.
func rewrite(p *httputil.ProxyRequest, scheme string, to target, viaUpstream bool) {
	p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.Opaque, p.Out.URL.RawQuery = scheme, to.String(), "", p.In.URL.RawQuery
	if site, _ := parseTarget(p.In.Host, "80"); viaUpstream && site != to && scheme == "http" {
		p.Out.Host = to.String() // the next proxy would connect to whatever the header names
	}
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, has := p.In.Header[name]; has {
			p.Out.Header[name] = values
		}
	}
	// After any other upgrade, such as to HTTP/2, further requests would pass unseen.
	if !strings.EqualFold(p.Out.Header.Get("Upgrade"), "websocket") {
		p.Out.Header.Del("Upgrade")
		p.Out.Header.Del("Connection")
	}
}

// fail answers with an error. The text is also in the status line, which is all that many clients show.
func fail(w http.ResponseWriter, _ *http.Request, err error) {
	if errors.Is(err, errDelivered) {
		return
	}
	status := http.StatusBadGateway
	if refused, is := errors.AsType[refusal](err); is {
		status, err = http.StatusForbidden, refused
	} else if _, is := errors.AsType[badRequest](err); is {
		status = http.StatusBadRequest
	}
	text := "guard: " + strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, err.Error())
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, text, status)
		return
	}
	defer conn.Close()
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%[2]s\n",
		status, text, len(text)+1)
	// Closing with an upload unread would reset the connection, and the client could lose the answer.
	_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.Copy(io.Discard, conn)
}
