package sandbox_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/internal/need"
)

// builtVariable gives binDir to a test that runs again in namespaces of its own.
const builtVariable = "GUARD_TEST_BUILT"

// All of 203.0.113.0/24 is local in the test's namespace, and only ownAddress is an interface's.
const ownAddress, siteAddress, resolverAddress = "203.0.113.1", "203.0.113.10", "203.0.113.53"

const hostsFile = `127.0.0.1 localhost loop.wild.test named.test
203.0.113.10 allowed.test other.test asked.test a.wild.test upstream.test
203.0.113.1 own.wild.test
10.0.0.7 private.wild.test
169.254.7.7 link.wild.test
0.0.0.0 zero.wild.test
::ffff:127.0.0.1 mapped.wild.test
::1 six.wild.test
`

// An internet is a box on a machine of its own, where each name leads to the test's servers.
type internet struct {
	*box
	mux *http.ServeMux

	mutex sync.Mutex
	// seen has the Host of each request, and the name in each DNS query.
	seen []string
}

// onOwnInternet runs the test again for each user, in new network and mount namespaces.
func onOwnInternet(t *testing.T, test func(*testing.T, *internet)) {
	if testing.Short() {
		t.Skip("starts servers and clients")
	}
	need.Program(t, "ip")
	t.Parallel()
	for name, user := range users() {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(builtVariable) != "" {
				test(t, newInternet(t, user))
				return
			}
			t.Parallel()
			cmd := exec.Command("/proc/self/exe", "-test.v", "-test.timeout=5m", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
			cmd.Env = append(os.Environ(), builtVariable+"="+binDir)
			cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
			if attr := cmd.SysProcAttr; os.Geteuid() != 0 {
				attr.Cloneflags |= unix.CLONE_NEWUSER
				attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE}
				attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
				attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
			}
			switch out, err := cmd.CombinedOutput(); {
			case cmd.ProcessState == nil:
				need.Lacking(t, "needs namespaces: %v", err)
			case err != nil:
				t.Errorf("%v\n%s", err, out)
			case strings.Contains(string(out), "--- SKIP"):
				need.Lacking(t, "%s", out)
			}
		})
	}
}

func newInternet(t *testing.T, user *syscall.Credential) *internet {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	if addresses, _ := net.InterfaceAddrs(); len(addresses) > 0 {
		t.Fatal("this is not a new network namespace")
	}
	check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	n := &internet{box: newBox(t, user), mux: http.NewServeMux()}
	n.Sh(`ip link set lo up; for a; do ip address add $a dev lo; done`, ownAddress+"/24", "10.0.0.7/32", "169.254.7.7/32")
	uid := os.Geteuid()
	if user != nil {
		uid = int(user.Uid)
	}
	for name, text := range map[string]string{
		"hosts": hostsFile, "resolv.conf": "nameserver " + resolverAddress + "\n", "nsswitch.conf": "hosts: files dns\n",
		"passwd": fmt.Sprintf("me:*:%d:%[1]d::%s:/bin/sh\nsshd:*:999:999::/:/bin/false\n", uid, n.Home),
	} {
		check(os.WriteFile(n.Dir+"/"+name, []byte(text), 0o644))
		check(unix.Mount(n.Dir+"/"+name, "/etc/"+name, "", unix.MS_BIND, ""))
	}
	// This hides the machine's daemons. Where resolv.conf is a link into /run, it needs a new target.
	resolver, _ := exec.Command("readlink", "-f", "/etc/resolv.conf").Output()
	check(unix.Mount("run", "/run", "tmpfs", 0, "mode=0755"))
	n.Sh(`mkdir -m 755 /run/sshd; mkdir -m 777 /run/nscd /run/agent
		case $1 in /run/*) mkdir -p "${1%/*}"; cp "$2" "$1"; esac`, strings.TrimSpace(string(resolver)), n.Dir+"/resolv.conf")

	n.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "site", r.Host) })
	server := &http.Server{TLSConfig: n.certify(), ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.see(r.Host)
		n.mux.ServeHTTP(w, r)
	})
	plain, err := net.Listen("tcp", ":80")
	check(err)
	secure, err := tls.Listen("tcp", ":443", server.TLSConfig)
	check(err)
	dns, err := net.ListenPacket("udp", resolverAddress+":53")
	check(err)
	go func() { _ = server.Serve(plain) }()
	go func() { _ = server.Serve(secure) }()
	go n.resolve(dns)
	return n
}

// certify makes the sites' certificate, and has all clients trust it.
func (n *internet) certify() *tls.Config {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		DNSNames: []string{"allowed.test", "other.test", "asked.test", "a.wild.test"}, NotAfter: time.Now().Add(time.Hour),
		NotBefore: time.Now().Add(-time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err == nil {
		err = os.WriteFile(n.Dir+"/ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644)
	}
	if err != nil {
		n.TB.Fatal(err)
	}
	for name := range strings.FieldsSeq("SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO npm_config_cafile") {
		n.env = append(n.env, name+"="+n.Dir+"/ca.crt")
	}
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
}

// resolve is a DNS server. It gives the site's address the first time that a name is asked for, and then 127.0.0.1.
func (n *internet) resolve(conn net.PacketConn) {
	const headerSize, typeA = 12, 1
	for query := make([]byte, 1500); ; {
		size, from, err := conn.ReadFrom(query)
		if err != nil || size <= headerSize {
			n.see("a datagram")
			continue
		}
		name, end := "", headerSize
		for ; query[end] != 0; end += int(query[end]) + 1 {
			name += string(query[end+1:][:query[end]]) + "."
		}
		reply := append([]byte{query[0], query[1], 0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[headerSize:end+5]...)
		if address := siteAddress; query[end+2] == typeA {
			if n.saw(name) {
				address = "127.0.0.1"
			}
			n.see(name)
			reply[7] = 1
			reply = append(append(reply, 0xc0, headerSize, 0, typeA, 0, 1, 0, 0, 0, 0, 0, 4), net.ParseIP(address).To4()...)
		}
		_, _ = conn.WriteTo(reply, from)
	}
}

func (n *internet) see(name string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.seen = append(n.seen, name)
}

func (n *internet) forget() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.seen = nil
}

func (n *internet) saw(text string) bool {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return strings.Contains(strings.Join(n.seen, " "), text)
}

// background starts a script as the box's user, and ends it with the test.
func (n *internet) background(script string) {
	cmd := n.shell(script)
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		n.TB.Fatal(err)
	}
	n.TB.Cleanup(func() { _, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM), cmd.Wait() })
}

// eventually waits for a script to succeed.
func (n *internet) eventually(script string) {
	n.TB.Helper()
	n.must(`for try in {1..600}; do if bash -c "$1"; then exit; fi; sleep 0.05; done; exit 1`, script)
}

// unread runs a script in the sandbox, where guard cannot read it beforehand.
func (n *internet) unread(status int, script string, texts ...string) string {
	n.TB.Helper()
	n.env = append(n.env, "SCRIPT="+script)
	return n.expect(status, "guard -- attempt script", texts...)
}

// fetch gets a URL through the environment's proxy, with another Host header if one is given.
func fetch(url, host string) error {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %s", response.Status)
	}
	return nil
}
