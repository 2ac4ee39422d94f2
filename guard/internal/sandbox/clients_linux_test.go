package sandbox_test

import (
	"archive/zip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/proxy"
	"github.com/progent-guard/guard/internal/need"
)

const makeRemote = `git clone -q --bare . ../remote.git; git -C ../remote.git config http.receivepack true`

func TestGitOverHTTPS(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		n.must(makeRemote)
		n.Sh(`printf '[safe]\ndirectory = *\n' >"$1/gitconfig"`, n.Dir)
		n.mux.Handle("/remote.git/", &cgi.Handler{
			Path: need.Program(t, "git"), Args: []string{"http-backend"},
			Env: []string{"GIT_PROJECT_ROOT=" + n.Home, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_GLOBAL=" + n.Dir + "/gitconfig"},
		})
		n.policy("sandbox = true" + hostRules)
		n.expect(0, `guard -c 'git clone -q https://allowed.test/remote.git copy && git push -q https://allowed.test/remote.git HEAD:topic' &&
			git -C copy ls-remote ../../remote.git`, "refs/heads/topic")
		n.unread(128, "git ls-remote https://other.test/remote.git", "403", "refused a connection to other.test")
	})
}

func TestGitOverSSH(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		sshd := need.Program(t, "/usr/sbin/sshd")
		// These files belong to root. As on Fedora, one is included from a section of another.
		n.Sh(`mkdir -p "$1/ssh/conf.d"; cd "$1/ssh"; echo 'Include /etc/ssh/conf.d/*.conf' >ssh_config
			printf 'Host *.test\n  Include=port\n' >conf.d/test.conf; echo 'Port 2222' >conf.d/port; ln -s conf.d/port port
			echo 'BatchMode yes' >mine`, n.Dir)
		if err := unix.Mount(n.Dir+"/ssh", "/etc/ssh", "", unix.MS_BIND, ""); err != nil {
			t.Fatal(err)
		}
		n.env = append(n.env, "SSH_AUTH_SOCK=/run/agent/socket")
		n.must(makeRemote + `; cd ~/.ssh; rm id_ed25519; for key in id_ed25519 host; do ssh-keygen -qN '' -t ed25519 -f $key; done
			cp id_ed25519.pub authorized_keys; echo "[*.test]:2222 $(cat host.pub)" >known_hosts
			printf 'Include /etc/ssh/mine\nControlMaster auto\nControlPath ~/.ssh/s\n' >config
			printf 'Host work\nHostName allowed.test\nPort 2222\nHost behind\nHostName allowed.test\nPort 2222\nProxyJump work\n' >>config`)
		n.background(`exec ` + sshd + ` -D -f /dev/null -h ~/.ssh/host -p 2222 -o StrictModes=no -o PidFile=none`)
		n.background(`exec ssh-agent -D -a $SSH_AUTH_SOCK`)
		n.eventually(`ssh-add -q ~/.ssh/id_ed25519 && ssh allowed.test true`)

		n.policy("sandbox = true")
		n.unread(0, "git ls-remote allowed.test:remote.git", "main")

		n.policy("sandbox = true" + hostRules)
		n.unread(0, `env -i SSH_AUTH_SOCK=$SSH_AUTH_SOCK "$(command -v ssh)" allowed.test echo bare`, "bare")
		n.expect(0, `guard -c 'git clone -q allowed.test:remote.git copy && git push -q allowed.test:remote.git HEAD:topic' &&
			git -C ../remote.git branch`, "topic")
		n.unread(128, "git ls-remote other.test:remote.git", "other.test is refused by rule only-ours", "refused a connection to other.test")
		n.unread(0, `git -c core.sshCommand='echo own command >&2; ssh' ls-remote behind:remote.git`, "own command", "topic")
		n.env = append(n.env, "GIT_SSH_COMMAND=ssh -F /dev/null -p 2222")
		n.unread(0, "git ls-remote allowed.test:remote.git", "topic")
		n.expect(125, "GUARD_SANDBOX=proxy guard proxy-connect 127.0.0.1:80 allowed.test 2222", "for guard's own use")
	})
}

func TestNpm(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		need.Program(t, "npm")
		n.must(`echo {} >package.json; cd ..; mkdir package; echo '{"name":"pad","version":"1.0.0"}' >package/package.json; tar czf pad.tgz package`)
		n.mux.Handle("/pad.tgz", http.FileServer(http.Dir(n.Home)))
		n.mux.HandleFunc("/pad", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"name":"pad","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":
				{"name":"pad","version":"1.0.0","dist":{"tarball":"https://allowed.test/pad.tgz"}}}}`)
		})
		n.policy("sandbox = true" + hostRules)
		n.env = append(n.env, "npm_config_registry=https://allowed.test", "npm_config_audit=false",
			"npm_config_fetch_retries=0", "npm_config_update_notifier=false")
		n.expect(0, "guard -- npm install pad && test -f node_modules/pad/package.json")
	})
}

func TestPip(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		pips, _ := filepath.Glob("/usr/share/python-wheels/pip-*.whl")
		if len(pips) == 0 {
			need.Lacking(t, "needs Debian's python3-venv")
		}
		const wheel = "pad-1.0-py3-none-any.whl"
		n.mux.HandleFunc("/simple/pad/", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<a href="/%s">pad</a>`, wheel)
		})
		n.mux.HandleFunc("/"+wheel, func(w http.ResponseWriter, _ *http.Request) {
			archive := zip.NewWriter(w)
			for name, text := range map[string]string{"METADATA": "Metadata-Version: 2.1\nName: pad\nVersion: 1.0\n", "WHEEL": "Wheel-Version: 1.0\n"} {
				file, _ := archive.Create("pad-1.0.dist-info/" + name)
				_, _ = io.WriteString(file, text)
			}
			archive.Close()
		})
		n.policy("sandbox = true" + hostRules)
		n.unread(0, "/usr/bin/python3 "+pips[0]+"/pip download --disable-pip-version-check --retries 0 -i https://allowed.test/simple pad",
			"Successfully downloaded pad")
	})
}

func TestGoModules(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		const module, goMod = "example.test/pad", "module example.test/pad\n"
		n.mux.HandleFunc("/"+module+"/@v/{file}", func(w http.ResponseWriter, r *http.Request) {
			switch r.PathValue("file") {
			case "v1.0.0.info":
				fmt.Fprint(w, `{"Version":"v1.0.0"}`)
			case "v1.0.0.mod":
				fmt.Fprint(w, goMod)
			default:
				archive := zip.NewWriter(w)
				file, _ := archive.Create(module + "@v1.0.0/go.mod")
				_, _ = io.WriteString(file, goMod)
				archive.Close()
			}
		})
		n.policy("sandbox = true" + hostRules)
		n.must("mkdir -p ~/.config/go/telemetry; echo off >~/.config/go/telemetry/mode")
		n.env = append(n.env, "GOSUMDB=off", "GOTOOLCHAIN=local", "GOFLAGS=-modcacherw")
		n.unread(1, "GOPROXY=https://other.test go mod download "+module+"@v1.0.0", "other.test is refused by rule only-ours")
		n.expect(0, "GOPROXY=https://allowed.test guard -- go mod download -json "+module+"@v1.0.0", `"Sum": "h1:`)
	})
}

// A watcher is the gate of an upstream proxy.
type watcher struct{ *internet }

func (w watcher) Admit(host string, _ bool) error { w.see("upstream:" + host); return nil }
func (watcher) AdmitInward(string, string) error  { return nil }

func TestUpstreamProxy(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		listener, err := net.Listen("tcp", "127.0.0.1:3128")
		if err != nil {
			t.Fatal(err)
		}
		go (&proxy.Server{Gate: watcher{n}, Upstream: func(*http.Request) (*url.URL, error) { return nil, nil }}).Serve(listener)
		n.policy("sandbox = true" + hostRules + "[[network]]\nmatch = '*.localhost'\npriority = 1\ndecision = 'allow'")
		n.env = append(n.env, "SCRIPT=curl -s --noproxy '' http://loop.localhost")
		n.expect(0, `ftp_proxy=http://me:word@127.0.0.1:3128 SCRIPT='! env | grep me:wor[d]' guard -- attempt script`)
		n.expect(0, "https_proxy=me:word@127.0.0.1:9 "+byPolicy+" <<<'get https://allowed.test'", "guard: upstream proxy 127.0.0.1:9: ")
		for _, setting := range []string{"http_proxy=http://$P HTTPS_PROXY=$P", "ALL_PROXY=socks5h://$P"} {
			guard := os.Expand(setting, func(string) string { return "me:word@127.0.0.1:3128" }) + " no_proxy=a.wild.test " + byPolicy
			for _, address := range []string{"http://allowed.test", "https://allowed.test"} {
				n.forget()
				if n.can(guard, "get "+address, "get https://a.wild.test"); !n.saw("upstream:allowed.test") || n.saw("upstream:a.wild") {
					t.Errorf("%s, %s: the servers saw %q", setting, address, n.seen)
				}
			}
			n.run(guard + " script")
			if n.cannot(guard, "get https://other.test", "get http://loop.wild.test", "get https://loop.wild.test"); n.saw("other") || n.saw("upstream:loop") || n.saw("loop.wild") {
				t.Errorf("%s: the servers saw %q", setting, n.seen)
			}
		}
	})
}
