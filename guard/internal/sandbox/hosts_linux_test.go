package sandbox_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/progent-guard/guard/guard/internal/approval"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/session"
)

const hostRules = `
[[network]]
id = "only-ours"
match = "*"
decision = "deny"
reason = "Stay on our servers."
[[network]]
match = ["allowed.test", "*.wild.test", "named.test"]
priority = 1
decision = "allow"
[[network]]
id = "ask-first"
match = "asked.test"
priority = 1
decision = "ask"
`

const byPolicy = "guard -- attempt"

// logged counts the proxy's entries in the audit log that hold a text.
func (n *internet) logged(text string) (count int) {
	for entry, err := range audit.In(n.State).Backward() {
		if err != nil {
			n.TB.Fatal(err)
		}
		if entry.Via == "proxy" && strings.Contains(fmt.Sprint(entry.Action, " ", entry.Outcome, " ", entry.Observed), text) {
			count++
		}
	}
	return count
}

// approve answers, as a person would, the code that some output names.
func (n *internet) approve(output, answer string) {
	n.TB.Helper()
	command := regexp.MustCompile(`guard approve \w+`).FindString(output)
	if command == "" {
		n.TB.Fatalf("no code in:\n%s", output)
	}
	n.atTerminal(command, answer)
}

// atTerminal runs a command on a terminal, and answers its question.
func (n *internet) atTerminal(command, answer string) {
	n.TB.Helper()
	cmd := n.shell(command)
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	terminal, err := pty.StartWithAttrs(cmd, nil, cmd.SysProcAttr)
	if err != nil {
		n.TB.Fatal(err)
	}
	defer terminal.Close()
	screen, _ := bufio.NewReader(terminal).ReadString('?')
	fmt.Fprintln(terminal, answer)
	if err := cmd.Wait(); err != nil {
		n.TB.Fatalf("%s: %v\n%s", command, err, screen)
	}
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		daemon := listen(t, "unix", "/run/nscd/socket")
		if err := os.Chmod(daemon, 0o777); err != nil {
			t.Fatal(err)
		}
		routes := []string{
			"get http://other.test", "get https://other.test", "get http://" + siteAddress, "lookup unproxied.test",
			"tcp " + listen(t, "tcp", siteAddress+":0"), "tcp " + listen(t, "tcp", "127.0.0.1:0"),
			"unix " + listen(t, "unix", "@"+n.Dir), "unix " + daemon,
		}
		inward := each("get", "http://loop.wild.test", "http://own.wild.test", "http://private.wild.test",
			"http://link.wild.test", "http://zero.wild.test", "http://mapped.wild.test")
		n.policy("sandbox = true")
		n.can(byPolicy, append(routes, inward...)...)
		n.unread(0, `echo "$GUARD_SANDBOX <$http_proxy>"`, "online <>")
		n.forget()

		n.policy("sandbox = true" + hostRules)
		n.can(byPolicy, "get http://allowed.test", "get https://allowed.test", "get http://ALLOWED.test.", "get https://a.wild.test",
			"get http://named.test", "serve 127.0.0.1:0", "get http://rebind.wild.test")
		n.cannot(byPolicy, append(routes, "udp "+resolverAddress+":53", "get http://secret.other.test", "get http://allowed.test other.test")...)
		n.cannot(byPolicy, append(inward, "get https://loop.wild.test", "get http://six.wild.test", "get http://rebind.wild.test")...)
		n.unread(0, `curl -s -H 'Host: other.test' http://allowed.test
			curl -s -p -H 'Host: other.test' http://allowed.test
			curl -s -x "socks5h://${http_proxy#*//}" -H 'Host: other.test' http://allowed.test
			curl -s --connect-to other.test:443:allowed.test:443 https://other.test || echo "no TLS"
			curl -s --noproxy '*' http://allowed.test || echo "no route"
			curl -s http://3405803786 http://0xcb.0.113.10; true`,
			"site allowed.test\nguard: other.test is refused by rule only-ours\nguard: other.test is refused", "no TLS", "no route")
		for _, name := range []string{"other.test", "unproxied.test", "a datagram", siteAddress, "loop.wild", "own.wild", "mapped.wild"} {
			if n.saw(name) {
				t.Errorf("a server has seen %s: %q", name, n.seen)
			}
		}
		n.mux.Handle("/away", http.RedirectHandler("http://other.test", http.StatusFound))
		n.unread(22, "curl -fsL https://allowed.test/away", "refused a connection to other.test")
		n.unread(6, "curl -sS --noproxy '*' http://unproxied.test", "only way out is the proxy")
		n.unread(7, "curl -sS http://localhost", "sandbox.connect_ports")
		n.unread(22, "curl -fs http://loop.wild.test", "rule guard.inward-address", "127.0.0.1 is not public")
		n.expect(0, "guard explain --sandbox", "only through guard's proxy", "only-ours", "/run/nscd/socket")

		// A repository cannot open the machine to a command that the user's own policy has put behind the proxy.
		n.must(`mkdir -p ~/.config/guard; echo 'network = [{ match = "other.test", decision = "deny" }]' >~/.config/guard/policy.toml`)
		n.cannot(byPolicy, "get http://named.test")
		n.can(byPolicy, "get http://allowed.test")
	})
}

func TestRefusedHostsAreNamed(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		n.policy("sandbox = true" + hostRules)
		n.unread(0, "curl -s http://allowed.test/{1,2,3} https://allowed.test https://other.test/{1,2,3}; true",
			"guard: refused a connection to other.test (rule only-ours)\n  Stay on our servers.")
		if allowed, refused := n.logged("allowed.test admitted"), n.logged("other.test refused"); allowed != 1 || refused != 1 {
			t.Errorf("logged %d and %d times, want once each", allowed, refused)
		}

		const twice = "curl -fsS https://asked.test && curl -fsS -d data http://asked.test || exit 1"
		out := n.unread(1, twice, "refused a connection to asked.test (rule ask-first)")
		n.approve(out, "y")
		n.unread(0, twice, "site asked.test\nsite asked.test")
		n.unread(0, "curl -si http://asked.test", "403 guard: asked.test is refused by rule ask-first until the user runs: guard approve")
		// A yes to the line covers its connections.
		const line = "guard -- curl -fsS https://asked.test"
		n.approve(n.expect(126, line), "y")
		n.expect(0, line, "site asked.test")
		// The same holds under a hook, for a line that the agent's own prompt was asked about.
		var reply struct {
			HookSpecificOutput struct{ UpdatedInput struct{ Command string } }
		}
		call := `{"hook_event_name":"PreToolUse","session_id":"one","cwd":"` + n.Project + `","permission_mode":"default",
			"tool_name":"Bash","tool_input":{"command":"curl -fsS https://asked.test"}}`
		if err := json.Unmarshal([]byte(n.must(`guard hook claude <<<"$1"`, call)), &reply); err != nil {
			t.Fatal(err)
		}
		n.expect(0, reply.HookSpecificOutput.UpdatedInput.Command, "site asked.test")
		// An answer reaches a command that is still running.
		n.env = append(n.env, "SCRIPT=until curl -fs http://asked.test >got; do sleep 0.1; done")
		n.background("guard -- attempt script")
		n.eventually("test -e got")
		n.approve(n.unread(1, twice), "s")
		n.eventually("grep -q site got")

		n.policy("sandbox = true\nnetwork = [{ match = '*.many.test', decision = 'ask' }]")
		n.unread(0, "curl -s 'http://[1-230].many.test' >/dev/null", "refused more hosts")
		if waiting, _ := approval.In(n.State).Waiting(); len(waiting) > 11 || n.logged("many.test") != 200 {
			t.Errorf("%d codes and %d entries", len(waiting), n.logged("many.test"))
		}
		// No number of hosts keeps a rule from stopping the session.
		n.must(`mkdir -p ~/.config/guard; echo "network = [{ match = 'other.test', decision = 'terminate' }]" >~/.config/guard/policy.toml`)
		n.unread(22, "curl -s 'http://[1-201].many.test' http://other.test >/dev/null; curl -fs http://allowed.test")
	})
}

func TestConnectionsMeetTheSession(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		n.policy(`sandbox = true
			network = [{ id = "customers", match = "a.wild.test", decision = "allow" },
				{ match = "other.test", after = "customers", decision = "deny" },
				{ match = "asked.test", who = "person", decision = "deny" },
				{ id = "trial", match = "allowed.test", observe = true, decision = "deny" }]`)
		n.can(byPolicy, "get http://asked.test", "get http://allowed.test")
		if n.logged("deny trial") != 1 {
			t.Error("the observed rule is not in the log")
		}
		n.unread(22, "curl -fs http://other.test http://a.wild.test && curl -fs http://other.test", "site other.test\nsite a.wild.test")
		n.cannot(byPolicy, "get http://other.test")

		n.must(`echo "network = [{ match = 'asked.test', decision = 'terminate' }]" >../stop.toml`)
		n.cannot("GUARD_SESSION=stopped guard --policy ../stop.toml -- attempt", "get http://asked.test", "get http://allowed.test")

		n.must("mkdir sub; echo \"network = [{ match = 'asked.test', decision = 'deny' }]\" >sub/.progent.toml")
		n.cannot("guard -c 'cd sub && attempt'", "get http://asked.test")

		n.approve(n.expect(126, "guard -- cat .env"), "y")
		n.must("guard -- cat .env")
		n.unread(22, "curl -fs http://allowed.test && curl -fs -d data http://allowed.test", "site allowed.test", "network.send-after-secret")

		n.must(`echo "$1" >"$2"`, `default = "deny"
			command = [{ match = "attempt", decision = "allow" }]
			network = [{ match = "asked.test", decision = "allow" }]`, session.In(n.State).TaskPolicy(n.Project))
		n.can(byPolicy, "get http://asked.test")
		n.must("mkdir inner")
		n.env = append(n.env, "SCRIPT=git init -q; curl -fs http://allowed.test")
		n.expect(22, "cd inner; guard -- attempt script")
		n.cannot(byPolicy, "get http://allowed.test")
	})
}

func TestChangesReachARunningCommand(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		const rules = `sandbox = true
			network = [{ id = "customers", match = "a.wild.test", decision = "allow" }, { match = "other.test", after = "customers", decision = "deny" }]`
		n.policy(rules)
		n.must("mkfifo requests answers")
		n.background("GUARD_SESSION=one guard -- attempt <>requests 1<>answers")
		const running = "{ cat; echo; } >requests; head -1 answers"
		n.can(running, "get http://other.test")
		n.policy("broken = [")
		n.cannot(running, "get http://other.test")
		n.policy(rules)
		for range 2 {
			n.can(running, "get http://other.test")
			n.can(running, "get http://a.wild.test")
			n.cannot(running, "get http://other.test")
			n.atTerminal("guard session reset one", "y")
		}
	})
}

func TestUploadsInParallel(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		n.mux.HandleFunc("/count/", func(w http.ResponseWriter, r *http.Request) {
			size, _ := io.Copy(io.Discard, r.Body)
			fmt.Fprintln(w, size)
		})
		n.policy("sandbox = true" + hostRules)
		n.unread(0, `head -c 2000000 /dev/zero >big; for how in http:// https:// '-p http://'; do
			curl -sS -Z --parallel-immediate -T big ${how}allowed.test/count/[1-20] 2>errors; done | grep -cx 2000000`, "60")
	})
}

func TestPortsOfTheMachine(t *testing.T) {
	onOwnInternet(t, func(t *testing.T, n *internet) {
		database, closed := listen(t, "tcp", "127.0.0.1:5432"), listen(t, "tcp", "127.0.0.1:5433")
		n.policy("sandbox = { connect_ports = [80, 5432], listen_ports = [3000] }" + hostRules)
		n.cannot(byPolicy, "tcp "+database)
		n.atTerminal("guard trust", "y")
		n.can(byPolicy, "tcp "+database, "tcp localhost:5432", "tcp [::1]:5432", "serve 127.0.0.1:5433")
		n.cannot(byPolicy, "tcp "+closed, "tcp 127.0.0.1:3000")
		if count := n.logged("localhost:5432 admitted"); count != 1 {
			t.Errorf("logged %d times", count)
		}
		// Some clients ask the proxy even for localhost.
		n.unread(0, "curl -s --noproxy '' http://localhost http://localhost:5433 http://loop.wild.test; curl -sp --noproxy '' http://127.0.0.1",
			"site localhost\nguard: localhost is refused by rule only-ours\nguard: loop.wild.test is refused", "site 127.0.0.1")
		n.expect(0, "guard explain --sandbox", "port 5432", "port 3000")

		// A path rule opens a Unix socket.
		socket := listen(t, "unix", "/run/agent/database")
		n.Sh(`chmod 777 "$1"; echo "path = [{ match = '$1', decision = 'allow', disable = ['*'] }]" >../socket.toml`, socket)
		n.can("guard --policy ../socket.toml -- attempt", "unix "+socket)
		if !strings.Contains(n.must("guard explain --sandbox"), "Landlock is too old") {
			n.cannot(byPolicy, "unix "+socket)
		}

		// The server outlives its command. The machine and other commands reach it, and it keeps its proxy.
		n.unread(0, `{ echo 'serve 127.0.0.1:3000'; until [ -e stop ]; do sleep 0.05; done; echo get http://allowed.test; } 2>&- |
			attempt >result 2>&1 &`)
		t.Cleanup(func() { n.must("touch stop") })
		n.eventually("echo tcp 127.0.0.1:3000 | attempt | grep -q done")
		n.can(byPolicy, "tcp localhost:3000")
		if conn, err := net.Dial("tcp", ownAddress+":3000"); err == nil {
			conn.Close()
			t.Error("the port is open beyond the loopback")
		}
		n.must("touch stop")
		n.eventually(`[ "$(grep -c done result)" = 2 ] && echo serve 127.0.0.1:3000 | attempt | grep -q done`)
	})
}
