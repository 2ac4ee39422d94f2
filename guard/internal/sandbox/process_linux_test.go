package sandbox_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/progent-guard/guard/internal/need"
)

func TestStatusAndStreams(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		if out := b.expect(0, `echo in | guard --sandbox -c 'cat; echo three >&3; id -u' 3>three; cat three`); out != "in\n"+b.must("id -u")+"three\n" {
			t.Errorf("got %q", out)
		}
		if out := b.expect(7, "guard --sandbox -c 'exit 7' 2>&1 >/dev/null"); out != "" {
			t.Errorf("want no hint, got %q", out)
		}
		b.expect(127, "guard --sandbox -- no-such-program", "command not found")
		b.expect(0, "guard --sandbox -c 'echo out >/dev/stdout' >../other/log && cat ../other/log", "out")
		b.expect(0, `trap '' HUP; guard --sandbox -c 'trap -p HUP'`, "'' SIGHUP")
	})
}

func TestArgumentsAndEnvironmentArriveWhole(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		for _, command := range []string{
			`printf '[%s]' '' A . $'a\nb' $'\xff' ''`,
			`printf %s "$(seq 20000)"`,
			`bash -c 'echo "${GOMAXPROCS-unset} ${EMPTY-unset} $HOME"'`,
		} {
			for _, setting := range []string{"", "GOMAXPROCS=7 EMPTY= "} {
				if got, want := b.must(setting+"guard --sandbox -- "+command), b.must(setting+"guard -- "+command); got != want {
					t.Errorf("%s%s printed %.500q, and unconfined %.500q", setting, command, got, want)
				}
			}
		}
	})
}

func TestSignals(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		send := func(sig syscall.Signal, line string) syscall.WaitStatus {
			cmd := b.shell(`exec guard --sandbox -c "$1"`, line)
			out, ready, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer out.Close()
			cmd.Stdout = ready
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			ready.Close()
			if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Process.Signal(sig)
			_ = cmd.Wait()
			_ = out.SetReadDeadline(time.Now().Add(30 * time.Second))
			if _, err := io.ReadAll(out); err != nil {
				t.Errorf("after %v the command lives on: %v", sig, err)
			}
			return cmd.ProcessState.Sys().(syscall.WaitStatus)
		}
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGKILL} {
			if status := send(sig, "echo; exec sleep 100"); !status.Signaled() || status.Signal() != sig {
				t.Errorf("%v: ended with status %#x", sig, status)
			}
		}
		if status := send(syscall.SIGTERM, "trap 'exit 9' TERM; echo; while sleep 0.02; do :; done"); status.ExitStatus() != 9 {
			t.Errorf("a handled signal: ended with status %#x", status)
		}
	})
}

// A terminal runs a script on a pty of its own.
type terminal struct {
	tb     testing.TB
	cmd    *exec.Cmd
	pty    *os.File
	screen string
}

func (b *box) onTerminal(script string) *terminal {
	b.TB.Helper()
	cmd := b.shell(script)
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	file, err := pty.StartWithAttrs(cmd, nil, cmd.SysProcAttr)
	if err != nil {
		b.TB.Fatal(err)
	}
	stuck := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	b.TB.Cleanup(func() { stuck.Stop(); file.Close() })
	return &terminal{tb: b.TB, cmd: cmd, pty: file}
}

func (t *terminal) await(text string) {
	t.tb.Helper()
	for chunk := make([]byte, 4096); !strings.Contains(t.screen, text); {
		n, err := t.pty.Read(chunk)
		if t.screen += string(chunk[:n]); err != nil {
			t.tb.Fatalf("no %q on the terminal:\n%s", text, t.screen)
		}
	}
	_, t.screen, _ = strings.Cut(t.screen, text)
}

func (t *terminal) send(keys string) { _, _ = t.pty.WriteString(keys) }

func (t *terminal) wait(status int) {
	t.tb.Helper()
	rest, _ := io.ReadAll(t.pty)
	if _ = t.cmd.Wait(); t.cmd.ProcessState.ExitCode() != status {
		t.tb.Fatalf("%v, want %d:\n%s%s", t.cmd.ProcessState, status, t.screen, rest)
	}
}

func TestTerminal(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must(`echo '$| = 1; $SIG{INT} = sub { $n++; print "caught\n" }; print -t STDIN && -t STDOUT ? "on a terminal\n" : "no\n";
			select(undef, undef, undef, 0.01) until $n; chomp($line = <STDIN>); print "got $line after $n\n"; exit 4' >job.pl`)
		job := b.onTerminal(`set -m; guard --sandbox -- perl job.pl; echo "stopped $?"; fg; echo "ended $?"; echo type | ` + confined)
		job.await("on a terminal")
		job.send("\x03")
		job.await("caught")
		job.send("\x1a")
		job.await("stopped 148")
		job.send("word\n")
		job.await("got word after 1\r")
		job.await("ended 4")
		job.await("operation not permitted")
		job.wait(0)
	})
}

// hook returns the decision of Claude Code's hook on a line, and the line to run in its place.
func (b *box) hook(line string) (decision, command string) {
	b.TB.Helper()
	quoted, _ := json.Marshal(line)
	out := b.must(`printf '{"hook_event_name":"PreToolUse","session_id":"s","cwd":"%s","tool_name":"Bash","tool_input":{"command":%s}}' "$PWD" "$1" | guard hook claude`, string(quoted))
	var answer struct {
		HookSpecificOutput struct {
			PermissionDecision string
			UpdatedInput       struct{ Command string }
		}
	}
	if err := json.Unmarshal([]byte(out), &answer); err != nil {
		b.TB.Fatalf("%v: %s", err, out)
	}
	return answer.HookSpecificOutput.PermissionDecision, answer.HookSpecificOutput.UpdatedInput.Command
}

func TestHooks(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		rewrite := func(line, wantDecision string, wantRewrite bool) string {
			t.Helper()
			decision, command := b.hook(line)
			if decision != wantDecision || (command != "") != wantRewrite {
				t.Fatalf("%s: got %q and %q", line, decision, command)
			}
			return command
		}
		rewrite("attempt", "", false)
		b.policy("sandbox = true")
		command := rewrite("attempt", "", true)
		b.expect(126, strings.Replace(command, "-c attempt", "-c id", 1), "not issued for this line")
		b.cannot(command, "read .env", "write ../new")
		b.expect(126, command, "spent")

		b.must(`mkdir "it's \$(here)"`)
		b.expect(0, rewrite(`cd it* && false # note`, "", true)+`; echo "$? $PWD"`, "1 "+b.Project+"/it's $(here)\n")
		b.expect(0, rewrite("cd src; cat <<'END'\n$text\nEND", "", true)+" && pwd", "$text\n"+b.Project+"/src\n")

		b.expect(0, rewrite("cat .env", "ask", true), "SECRET")
		rewrite("echo >.progent.toml", "deny", false)
		rewrite("guard undo", "", false)
		rewrite("guard undo; attempt", "", true)
		rewrite("LD_PRELOAD=./x.so guard undo", "", true)
		rewrite("env PATH=. guard undo", "", true)
		rewrite("export HOME=$PWD; guard undo", "", true)
		b.expect(0, rewrite("guard explain --sandbox | cat", "", true), "Commands run confined here.", "Unreadable")
	})
}

func TestALineIsConfinedInTheShellThatItWasJudgedFor(t *testing.T) {
	need.Program(t, "zsh")
	asEachUser(t, func(t *testing.T, b *box) {
		b.policy("sandbox = true")
		const hook = `printf '{"hook_event_name":"PreToolUse","cwd":"%s","tool_name":"%s","tool_input":{"command":"%s"}}' "$PWD" "$1" "$2" |
			SHELL=/bin/zsh guard hook claude`
		var answer struct {
			HookSpecificOutput struct{ UpdatedInput struct{ Command string } }
		}
		if err := json.Unmarshal([]byte(b.must(hook, "Bash", "a=(src docs); cd $a[1]")), &answer); err != nil {
			t.Fatal(err)
		}
		if out := b.must(`zsh -fc "$1; pwd"`, answer.HookSpecificOutput.UpdatedInput.Command); !strings.Contains(out, b.Project+"/src") {
			t.Errorf("zsh did not end up in src: %s", out)
		}
		if out := b.must(hook, "PowerShell", "git status"); !strings.Contains(out, "only for Bash and zsh") {
			t.Errorf("PowerShell was not refused: %s", out)
		}
	})
}

func TestRootCanRunAnotherUsersPrivateGuard(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	t.Parallel()
	b := newBox(t, nil)
	b.must(`cp "$1" ../../private; chown "$2:$2" ../../private; chmod 700 ../../private`, binDir+"/guard", fmt.Sprint(nobody))
	b.can("../../private --sandbox -- attempt", "write README.md")
	b.cannot("../../private --sandbox -- attempt", "read .env")
}

func TestCommandKeepsItsIdentityAndCPUs(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		const script = `id -u; id -g; touch made; stat -c '%u %g' made; rm made; grep Cpus_allowed: /proc/self/status`
		for _, prefix := range []string{"", `taskset -c "$(awk -F'[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" `} {
			if got, want := b.must(prefix+`guard --sandbox -c "$1"`, script), b.must(prefix+`bash -c "$1"`, script); got != want {
				t.Errorf("%sgot %q, want %q", prefix, got, want)
			}
		}
	})
}
