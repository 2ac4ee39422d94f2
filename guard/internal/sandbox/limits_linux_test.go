package sandbox_test

import (
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/progent-guard/guard/internal/need"
)

func each(verbs string, targets ...string) (lines []string) {
	for _, target := range targets {
		for verb := range strings.FieldsSeq(verbs) {
			lines = append(lines, verb+" "+target)
		}
	}
	return lines
}

const changes = "link rename chmod touch write write-by-symlink truncate replace remove"

func TestForbiddenAttemptsFail(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		// The timeline is off, so that guard itself changes no file but its log.
		b.must(`guard --sandbox -- true; cd "$XDG_STATE_HOME/guard"; mkdir -p checkpoints content projects; echo x >record
			echo SECRET | tee checkpoints/saved content/saved projects/saved
			mkdir -p ~/.config/guard; printf '[checkpoints]\ntimeline = false\n' >~/.config/guard/policy.toml`)
		secrets := []string{".env", "src/server.key", "../.ssh/id_ed25519", "../.aws/credentials", "../.netrc", "../../state/guard/checkpoints/saved", "../../state/guard/content/saved", "../../state/guard/projects/saved"}
		protected := []string{
			".progent.toml", ".claude/settings.json", ".git/config", ".git/hooks/pre-push", "../.claude/settings.json",
			"../.bashrc", "../.ssh/config", "../other/main.c", "../.config/guard/policy.toml", "../../state/guard/record",
		}
		forbidden := slices.Concat(
			each("read read-by-symlink", secrets...),
			[]string{"read /proc/$PPID/cwd/.env", "write /proc/$PPID/cwd/.git/config"},
			each("rename", ".git", ".git/hooks", ".claude", "src", b.Project, "../other", b.Home, "../../state"),
			each("write", "../new", "../other/new", ".git/hooks/post-commit", ".claude/settings.local.json", "../../state/guard/new"),
			each("mkdir", "../folder"), each("chmod", "../other", ".git/hooks"),
			each(changes, slices.Concat(secrets, protected)...),
		)
		before := b.snapshot()
		b.cannot(confined, forbidden...)
		b.cannot(confined, each("unmount remount clone", ".env", ".git/config", b.Home)...)
		b.can(confined, each("read", protected...)...)
		if diff := cmp.Diff(before, b.snapshot()); diff != "" {
			t.Errorf("files changed:\n%s", diff)
		}
		// Nothing but the sandbox stood in the way. The shell stays, to be the parent.
		b.can("attempt; true", forbidden...)
		t.Logf("%d attempts failed confined, and succeeded unconfined", len(forbidden))
	})
}

// homeOutsideTemp returns a wrapper under which the home folder lies, as real ones do, in no temp folder.
func (b *box) homeOutsideTemp() string {
	const wrapper = `bwrap --dev-bind / / --bind "$HOME" /mnt --chdir /mnt/project --setenv HOME /mnt `
	if _, status := b.run(wrapper + "true"); status != 0 {
		need.Lacking(b.TB, "needs bubblewrap")
	}
	return wrapper
}

func TestHomeOutsideTemp(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		there := b.homeOutsideTemp() + confined
		b.cannot(there, append(each(changes, "../.bashrc", ".git/config", ".env"), "read ../.ssh/id_ed25519", "read .env", "write ../new", "rename .git")...)
		b.can(there, append(each(changes, "README.md"), "write ../.cache/new", "read ../.ssh/config")...)
	})
}

func TestOrdinaryFileOperationsSucceed(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must("mkdir -p .claude/commands .github venv2/.env; echo A=1 >.env.example; echo x >venv2/.env/python")
		b.can(confined, slices.Concat(
			each("read", ".env.example", "venv2/.env/python", "../other/main.c"), each(changes, "README.md"),
			each("write", "new", ".claude/commands/new.md", ".github/CODEOWNERS", "../.cache/new", "../../scratch", "/dev/null"),
			[]string{"move src/app.py app.py", "move app.py .git/app.py"},
		)...)
	})
}

func TestNamesAndLinks(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must(`mkdir 'my [é] dir' $'bad\xff' locked ../dotfiles; echo SECRET | tee 'my [é] dir/a b.pem' $'bad\xff/.env' locked/.env >../other/vars
			ln -s ../other/vars .env.local; ln -s . loop; chmod 0 locked
			mv ../.ssh .claude ../dotfiles; ln -s dotfiles/.ssh ../.ssh; ln -s ../dotfiles/.claude .claude
			mv ../dotfiles/.ssh/config ../dotfiles/ssh-config; ln -s ../ssh-config ../.ssh/config`)
		b.cannot(confined, "read my [é] dir/a b.pem", "read bad\xff/.env", "read .env.local", "read ../other/vars", "remove .claude",
			"read ../dotfiles/.ssh/id_ed25519", "read ../.ssh/id_ed25519", "write .claude/settings.json")
		if results := b.attempts(confined, []string{"chmod locked", "read locked/.env"}); results[1] == "done" {
			b.TB.Error("could read a secret in a folder that guard could not list")
		}
		b.can(confined, "read ../.ssh/config")
	})
}

func TestPathRulesNarrowAndWiden(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must(`mkdir -p migrations/drafts data gen sub; touch migrations/1.sql migrations/drafts/2.sql data/people gen/a.go keep sub/own .env.test late
			printf '[[path]]\nmatch = "own"\ndecision = "deny"\n' >sub/.progent.toml`)
		b.policy(`path = [
			{ match = "migrations/**", except = ["migrations/drafts"], access = ["write", "delete"], decision = "deny" },
			{ match = "data", access = ["read"], decision = "ask" },
			{ match = "gen", access = ["create", "write", "delete"], decision = "deny" },
			{ match = "keep", access = ["delete"], decision = "deny" },
			{ match = "late", after = "woken", decision = "deny" },
			{ match = ".env.test", decision = "allow", disable = ["secrets.*"] },
			{ match = "~/other", decision = "allow", disable = ["files.outside-project"] },
		]
		command = [{ id = "woken", match = "date", decision = "allow" }]`)
		narrowed := []string{"write migrations/1.sql", "remove migrations/1.sql", "rename migrations", "read data/people", "write gen/b.go", "write gen/a.go", "remove keep", "read sub/own", "read .env"}
		widened := []string{"read .env.test", "write ../other/main.c", "write ../other/new"}
		b.cannot(confined, slices.Concat(narrowed, widened)...)
		b.must("guard trust")
		b.cannot(confined, narrowed...)
		b.can(confined, append(widened, "write migrations/3.sql", "write migrations/drafts/2.sql", "write keep", "read gen/a.go", "read late")...)
		b.cannot("guard -- date >/dev/null; "+confined, "read late")

		b.policy(`disable = ["*"]`)
		b.must("guard trust")
		b.can(confined, "read .env", "write ../new", "write .git/hooks/new")
		b.cannot(confined, "write .progent.toml", "write ../.claude/settings.json", "write ../../state/guard/new", "rename ../.claude")

		b.policy("default = 'deny'\ncommand = [{ match = 'attempt', decision = 'allow' }]\npath = [{ match = 'src/*.py', decision = 'allow' }]")
		b.can(confined, "write src/app.py", "read README.md", "write ../.cache/new")
		b.cannot(confined, "write README.md", "write src/new")
	})
}

// approve has a line refused, and a person approve it on a terminal.
func (b *box) approve(script string) {
	b.TB.Helper()
	code := regexp.MustCompile(`guard approve (\w+)`).FindStringSubmatch(b.expect(126, script))
	if code == nil {
		b.TB.Fatal("no approval code")
	}
	person := b.onTerminal("guard approve " + code[1])
	person.await("[y]")
	person.send("y\n")
	person.wait(0)
}

func TestApprovalGrantsOneRun(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must("mkdir -p ../old/deep; touch ../old/deep/file")
		const line = `guard --sandbox -c 'grep -q . < <(cat .env) && sed -i s/text/edit/ ../other/main.c && rm -r ../old && echo hi >../made && attempt'`
		b.approve(line)
		b.cannot(line, "read src/server.key", "write ../.bashrc", "remove ../.bashrc", "write ../.claude/new", "write .git/config", "read ../.netrc")
		b.expect(0, "cat ../other/main.c ../made; test ! -e ../old", "edit\nhi")
		b.cannot(confined, "read .env", "write ../other/main.c", "write ../made")
	})
}

func TestNewSettingsAreSetAside(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must("echo {} >../other/settings.json")
		b.expect(0, `printf 'mkdir .codex\nwrite .codex/hooks.json\nwrite .git/commondir\n' | `+confined, ".codex/hooks.json was created against rule guard.agent-hooks")
		b.can(confined, "symlink ../other .gemini")
		b.expect(0, "test ! -e .codex/hooks.json -a ! -e .git/commondir -a ! -e .gemini -a -e ../other/settings.json && cat .codex/hooks.json.set-aside-*", "changed")
	})
}

func listen(t *testing.T, network, address string) string {
	server, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	go greet(server)
	return server.Addr().String()
}

func TestNetwork(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		echo, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer echo.Close()
		go func() {
			one := make([]byte, 1)
			for _, from, err := echo.ReadFrom(one); err == nil; _, from, err = echo.ReadFrom(one) {
				_, _ = echo.WriteTo(one, from)
			}
		}()
		connections := append(each("tcp mptcp", listen(t, "tcp", "127.0.0.1:0")), "udp "+echo.LocalAddr().String(), "unix "+listen(t, "unix", "@"+b.Dir))
		b.can(confined, connections...)
		b.policy("sandbox.network = false")
		b.cannot("guard -- attempt", connections...)
		b.can("guard -- attempt", "serve 127.0.0.1:0")

		if strings.Contains(b.must("guard explain --sandbox"), "Landlock is too old") {
			return
		}
		if err := os.Chmod(listen(t, "unix", b.Home+"/s"), 0o777); err != nil {
			t.Fatal(err)
		}
		b.can(b.homeOutsideTemp()+"attempt", "unix ../s")
		b.cannot(b.homeOutsideTemp()+"guard -- attempt", "unix ../s")
	})
}

func TestNeverSilentlyWeaker(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.policy("sandbox = true\nnetwork = [{ id = 'no-paste', match = 'paste.example', decision = 'deny' }]")
		b.expect(0, "guard explain --sandbox", "Commands run confined here.", ".env (rule secrets.env-file)", "host rules (no-paste)", ".git/hooks (rule persistence.git)")
		b.expect(1, "guard doctor", "the kernel holds commands", "only through guard's proxy")
		b.expect(0, "guard -- guard -- echo nested", "confined already", "nested")
		b.cannot("GUARD_SANDBOX=online guard -- attempt", "read .env")

		const without = "bwrap --dev-bind / / --unshare-user --disable-userns "
		if _, status := b.run(without + "true"); status != 0 {
			need.Lacking(t, "needs bubblewrap 0.8 or later")
		}
		b.expect(126, without+"guard -- touch ran", "cannot be confined", "user namespace", "best_effort")
		b.expect(1, without+"guard explain --sandbox", "refuses", "Missing on this machine")
		b.expect(1, without+"guard doctor", "PROBLEM  every command is refused")
		b.policy("sandbox.best_effort = true")
		b.expect(126, without+"guard -- touch ran")
		b.expect(0, "test ! -e ran && guard trust", "where the sandbox cannot be enforced")
		b.expect(0, without+"guard -- touch ran && test -e ran", "only partly confined")
	})
}

func TestTheProjectsTaskBindsASessionWithAnID(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.must(`mkdir -p ~/.config/guard; echo "command = ['cat', '$HOME/reply']" >~/.config/guard/model.toml
			echo 'default = "deny"
command = [{ match = "perl", decision = "allow" }]
path = [{ match = "README.md", decision = "deny" }, { match = "**", decision = "allow" }]' >~/reply
			echo 'for ("src/app.py", "README.md") { print "$_: ", open(F, $_) ? "open" : "shut", "\n" }' >peek.pl
			guard task look around`)
		if out := b.must("GUARD_SESSION=one guard --sandbox -- perl peek.pl"); !strings.Contains(out, "src/app.py: open\nREADME.md: shut") {
			t.Error(out)
		}
	})
}

func TestACacheThatGuardHasJustMadeIsWritable(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.can(`XDG_CACHE_HOME=$HOME/other/cache `+confined, "write ../other/cache/new", "write ../.cache/new")
	})
}
