package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// testGate admits the loopback, on which all of these tests' servers are, and one more site there.
type testGate struct{}

func (testGate) Admit(host string, _ bool) error {
	if host != "127.0.0.1" && host != "good.test" {
		return errors.New(host + " is refused\r\nInjected: yes")
	}
	return nil
}

func (testGate) AdmitInward(string, string) error { return nil }

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func startProxy(t *testing.T) string {
	listener := listen(t)
	go (&Server{Gate: testGate{}, Upstream: func(*http.Request) (*url.URL, error) { return nil, nil }}).Serve(listener)
	return listener.Addr().String()
}

func startEcho(t *testing.T) string {
	listener := listen(t)
	go acceptAll(listener, func(conn net.Conn) { _, _ = io.Copy(conn, conn); conn.Close() })
	return listener.Addr().String()
}

// startSite serves the Host, the target and the upgrade that it was asked for.
func startSite(t *testing.T) string {
	listener := listen(t)
	server := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "websocket" {
			fmt.Fprintf(w, "<%s %s %s>", r.Host, r.RequestURI, r.Header.Get("Upgrade"))
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nframes")
	})}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String()
}

// throughEach runs a test with each kind of tunnel to a server.
func throughEach(t *testing.T, server string, test func(t *testing.T, open func() net.Conn)) {
	to, _ := parseTarget(server, "")
	for _, scheme := range []string{"http", "socks5"} {
		t.Run(scheme, func(t *testing.T) {
			proxy := &url.URL{Scheme: scheme, Host: startProxy(t)}
			test(t, func() net.Conn {
				conn, err := dialThrough(t.Context(), proxy, to)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { conn.Close() })
				_ = conn.SetDeadline(time.Now().Add(time.Minute))
				return conn
			})
		})
	}
}

func TestTunnelsCarryAnyProtocol(t *testing.T) {
	big := make([]byte, 1<<20)
	_, _ = rand.Read(big[1:])
	throughEach(t, startEcho(t), func(t *testing.T, open func() net.Conn) {
		// Each is answered although no line has ended, or none of HTTP.
		for _, first := range []string{"ping", "GET key", "\r\n", "*1\r\n", "SSH-2.0-x y\r\n", "0032git-upload-pack /a\x00", "\x16\x10"} {
			conn := open()
			fmt.Fprint(conn, first)
			if got, err := readBytes(conn, len(first)); string(got) != first {
				t.Errorf("sent %q, got %q: %v", first, got, err)
			}
			fmt.Fprint(conn, "\nrest")
			_ = conn.(*net.TCPConn).CloseWrite()
			if got, err := io.ReadAll(conn); string(got) != "\nrest" {
				t.Errorf("after %q, got %q: %v", first, got, err)
			}
		}
		conn := open()
		go func() { _, _ = conn.Write(big); _ = conn.(*net.TCPConn).CloseWrite() }()
		if got, err := io.ReadAll(conn); !bytes.Equal(got, big) {
			t.Errorf("got %d bytes: %v", len(got), err)
		}
	})
}

func TestEachRequestInATunnelIsJudged(t *testing.T) {
	const good, bad = "GET /a?b;c HTTP/1.1\r\nHost: good.test\r\n\r\n", "GET / HTTP/1.1\r\nHost: bad.test\r\n\r\n"
	throughEach(t, startSite(t), func(t *testing.T, open func() net.Conn) {
		for request, want := range map[string]string{
			good + bad:                        "<good.test /a?b;c >HTTP/1.1 403 guard: bad.test is refused??Injected",
			"get" + bad[3:]:                   "403",
			"\r\n" + bad:                      "400",
			"GET\t/\tHTTP/1.1\nHost: bad\n\n": "400",
			"GET http://bad.test/ HTTP/1.1\r\nHost: good.test\r\n\r\n":                               "403",
			"GET / HTTP/1.1\r\nHost: good.test\r\nHost: bad.test\r\n\r\n":                            "400",
			"GET /" + strings.Repeat("a", 2*maxLine) + bad[5:]:                                       "403",
			"GET / HTTP/1.1\r\nHost: good.test\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n" + bad: "<good.test / >HTTP/1.1 403",
			"GET / HTTP/1.1\r\nHost: good.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n": "frames",
		} {
			conn := open()
			fmt.Fprint(conn, request[:2])
			fmt.Fprint(conn, request[2:])
			if got := readUntil(conn, want); !strings.Contains(got, want) || strings.Contains(got, "<bad") {
				t.Errorf("%.80q: got %q, want %q", request, got, want)
			}
		}

		transport := &http.Transport{Protocols: new(http.Protocols)}
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return open(), nil }
		transport.Protocols.SetUnencryptedHTTP2(true)
		for site, want := range map[string]int{"http://good.test": 200, "http://bad.test": 403} {
			response, err := (&http.Client{Transport: transport}).Get(site)
			if err != nil {
				t.Fatal(err)
			}
			if response.Body.Close(); response.StatusCode != want {
				t.Errorf("%s over HTTP/2: %s", site, response.Status)
			}
		}
	})
}

func TestHalfClosedClientsAreAnsweredAndNothingIsLeft(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		fmt.Fprint(w, "the answer")
	}))
	defer site.Close()
	proxy, address := startProxy(t), site.Listener.Addr().String()
	const rest = " HTTP/1.1\r\nHost: good.test\r\n\r\n"
	exchange := func(request, want string) {
		conn, err := net.Dial("tcp", proxy)
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, request)
		_ = conn.(*net.TCPConn).CloseWrite()
		if got, err := io.ReadAll(conn); !strings.Contains(string(got), want) {
			t.Errorf("%q: got %q, %v", request, got, err)
		}
	}
	exchange("", "")
	before := runtime.NumGoroutine()
	var clients sync.WaitGroup
	for range 20 {
		for request, want := range map[string]string{
			"GET " + site.URL + rest: "the answer", "CONNECT " + address + rest + "GET /" + rest: "the answer",
			"CONNECT " + address + rest: "200", "CONNECT " + address + rest + "\x16\x03\x01": "200",
			"CONNECT bad.test:80" + rest: "403", "\x05\x01": "",
		} {
			clients.Go(func() { exchange(request, want) })
		}
	}
	clients.Wait()
	for deadline := time.Now().Add(20 * time.Second); runtime.NumGoroutine() > before+5; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, up from %d", runtime.NumGoroutine(), before)
		}
	}
}

func TestPlainBodiesArriveWhole(t *testing.T) {
	content := make([]byte, largeBody+12345)
	_, _ = rand.Read(content)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		} else {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		}
	}))
	defer site.Close()
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: startProxy(t)})}}
	for _, c := range []struct {
		method, part string
		sent, want   []byte
	}{
		{"GET", "", nil, content}, {"HEAD", "", nil, nil}, {"GET", "bytes=7-", nil, content[7:]},
		{"GET", "bytes=0-9", nil, content[:10]}, {"POST", "", content, content},
	} {
		request, _ := http.NewRequest(c.method, site.URL, bytes.NewReader(c.sent))
		request.Header.Set("Range", c.part)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(response.Body); err != nil || !bytes.Equal(got, c.want) {
			t.Errorf("%s %s: got %d bytes: %v", c.method, c.part, len(got), err)
		}
		response.Body.Close()
	}
}

func TestALargeDownloadThatStallsIsNotHeldBack(t *testing.T) {
	const piece = 10_000
	received := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(2*largeBody))
		for range 3 {
			_, _ = w.Write(make([]byte, piece))
			_ = http.NewResponseController(w).Flush()
			<-received
		}
	}))
	defer site.Close()
	defer close(received)
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: startProxy(t)})}}
	response, err := client.Get(site.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	for range 3 {
		if _, err := io.ReadFull(response.Body, make([]byte, piece)); err != nil {
			t.Fatal(err)
		}
		received <- struct{}{}
	}
	if rest, err := io.ReadAll(response.Body); len(rest) > 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("after the server had given up: %d bytes, %v", len(rest), err)
	}
}

func readUntil(from io.Reader, want string) (got string) {
	for reader := bufio.NewReader(from); !strings.Contains(got, want); {
		next, err := reader.ReadByte()
		if err != nil {
			break
		}
		got += string(rune(next))
	}
	return got
}

// oddVersion changes the version of a ClientHello's record, which servers are told to ignore.
type oddVersion struct{ net.Conn }

func (c oddVersion) Write(record []byte) (int, error) {
	if bytes.HasPrefix(record, []byte{0x16, 3, 1}) {
		record = append([]byte{0x16, 2}, record[2:]...)
	}
	return c.Conn.Write(record)
}

func TestServerNameIsJudged(t *testing.T) {
	site := httptest.NewUnstartedServer(http.NotFoundHandler())
	site.Config.ErrorLog = silent()
	site.StartTLS()
	defer site.Close()
	throughEach(t, site.Listener.Addr().String(), func(t *testing.T, open func() net.Conn) {
		for name, passes := range map[string]bool{"": true, "GOOD.test": true, "bad.test": false, "good.test/": false} {
			conn := tls.Client(open(), &tls.Config{ServerName: name, InsecureSkipVerify: true})
			if err := conn.Handshake(); (err == nil) != passes {
				t.Errorf("%q: %v", name, err)
			}
		}
		if tls.Client(oddVersion{open()}, &tls.Config{ServerName: "bad.test", InsecureSkipVerify: true}).Handshake() == nil {
			t.Error("a record with an odd version is not judged")
		}
	})
}

func TestBadRequestsGetAnAnswer(t *testing.T) {
	proxy, site := startProxy(t), startSite(t)
	const socks = "\x05\x01\x00\x05"
	for request, want := range map[string]string{
		"GET / HTTP/1.1\r\nHost: " + site + "\r\n\r\n":                                  "400 guard: this is a proxy",
		"GET ftp://" + site + "/ HTTP/1.1\r\nHost: a\r\n\r\n":                           "400 guard: this is a proxy",
		"CONNECT 127.0.0.1 HTTP/1.1\r\n\r\n":                                            "is not a port",
		"CONNECT 127.1:80 HTTP/1.1\r\n\r\n":                                             "usual form",
		"CONNECT " + site + " HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nHost: bad.test\r\n\r\n": "403",
		"\x05\x01\x02": "\x05ÿ",
		socks + "\x03\x00\x01\x00\x00\x00\x00\x00\x00": "\x05\x07",
		socks + "\x01\x00\x03\x03bad\x00\x50":          "\x05\x02",
		socks + "\x01\x00\x03\x00\x00\x50":             "\x05\x01",
		socks + "\x01\x00\x09":                         "\x05\x01",
	} {
		conn, err := net.Dial("tcp", proxy)
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		fmt.Fprint(conn, request)
		if got := readUntil(conn, want); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", request, got, want)
		}
		conn.Close()
	}
}

func TestHostsHaveOneSpelling(t *testing.T) {
	for host, want := range map[string]string{
		"Example.TEST.": "example.test", "_a.b-c": "_a.b-c", "::FFFF:10.0.0.1": "10.0.0.1", "0:0::1": "::1", "1.2.3.4.": "1.2.3.4", "0xg": "0xg",
		"": "", ".": "", "a..b": "", "a.b..": "", "2130706433": "", "0X7F.0x1": "", "010.0.0.1": "", "fe80::1%lo": "", "\u212a.test": "",
		"a b": "", "a\x00.test": "", "a@b": "", strings.Repeat("a", 254): "",
	} {
		if got, err := canonicalHost(host); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", host, got, err, want)
		}
	}
}

func TestInwardAddresses(t *testing.T) {
	for addresses, want := range map[string]bool{
		"127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1%lo " +
			"fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::": true,
		"203.0.113.9 172.32.0.1 2001:db8::1 ::ffff:203.0.113.9 64:ff9b::203.0.113.9": false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isInward(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
}
