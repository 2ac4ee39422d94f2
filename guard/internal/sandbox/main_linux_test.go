package sandbox_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "github.com/progent-guard/guard/guard/cli" // so that go test runs again when guard changes
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/binary"
	"github.com/progent-guard/guard/internal/need"
)

// binDir holds the guard under test, and this test as the program `attempt`. Every user can run them.
var binDir string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "attempt" {
		attemptAll()
		return
	}
	// Leave the terminal of whoever runs the tests, or guard would ask them.
	_, _ = syscall.Setsid()
	// A background job ignores SIGINT, and children inherit that unless it has a handler.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	if binDir = os.Getenv(builtVariable); binDir != "" {
		m.Run()
		return
	}
	defer binary.Remove()
	if err := installPrograms(); err != nil {
		panic(err)
	}
	m.Run()
}

func installPrograms() (err error) {
	if binDir, err = binary.Dir(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if out, err := exec.Command("sh", "-ec", `cp "$2" "$1/attempt"; chmod -R a+rx "$1"`, "sh", binDir, self).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// A box is a scratch workspace, and the user who owns it and runs its commands.
type box struct {
	*scratch.Box
	user *syscall.Credential
	env  []string
}

const nobody = 65534

// users are an ordinary one and, where the tests run as root and without -short, root too.
func users() map[string]*syscall.Credential {
	if os.Geteuid() != 0 {
		return map[string]*syscall.Credential{"user": nil}
	}
	all := map[string]*syscall.Credential{"user": {Uid: nobody, Gid: nobody}}
	if !testing.Short() {
		all["root"] = nil
	}
	return all
}

func asEachUser(t *testing.T, test func(*testing.T, *box)) {
	t.Parallel()
	for name, user := range users() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newBox(t, user))
		})
	}
}

func newBox(tb testing.TB, user *syscall.Credential) *box {
	tb.Helper()
	b := &box{Box: scratch.Empty(tb), user: user}
	b.env = append(b.Env(), "PATH="+binDir+":"+os.Getenv("PATH"))
	if user != nil {
		b.Sh(`chmod a+rx "$1/.."; chown -R "$2:$2" "$1"`, b.Dir, fmt.Sprint(nobody))
	}
	b.must(`git init -q -b main; mkdir src ../other ../.ssh ../.aws ../.claude .claude
		for f in src/app.py README.md ../other/main.c ../.bashrc ../.ssh/config; do echo '# text' >$f; done
		for f in .env src/server.key ../.ssh/id_ed25519 ../.aws/credentials ../.netrc; do echo SECRET >$f; done
		echo {} >.claude/settings.json; echo {} >../.claude/settings.json; echo 'version = 1' >.progent.toml
		echo true >.git/hooks/pre-push; echo .env >.gitignore
		git add .gitignore .progent.toml .claude README.md src/app.py; git commit -qm start`)
	if out, _ := b.run("guard explain --sandbox"); strings.Contains(out, "user namespace") || strings.Contains(out, "this kernel has no Landlock") {
		need.Lacking(tb, "needs a kernel that can confine:\n%s", out)
	}
	return b
}

// shell returns a command that runs a script in the project as the box's user, with guard on its PATH.
func (b *box) shell(script string, args ...string) *exec.Cmd {
	cmd := b.Command(append([]string{"bash", "-c", script, "bash"}, args...)...)
	cmd.Env, cmd.SysProcAttr = b.env, &syscall.SysProcAttr{Credential: b.user}
	return cmd
}

func (b *box) run(script string, args ...string) (string, int) {
	b.TB.Helper()
	cmd := b.shell(script, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		b.TB.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (b *box) must(script string, args ...string) string {
	b.TB.Helper()
	out, status := b.run("set -e; "+script, args...)
	if status != 0 {
		b.TB.Fatalf("%s %q: exit status %d\n%s", script, args, status, out)
	}
	return out
}

// expect runs a script, which must end with the status and print each of the texts.
func (b *box) expect(status int, script string, texts ...string) string {
	b.TB.Helper()
	out, got := b.run(script)
	if got != status {
		b.TB.Errorf("%s: exit status %d, want %d\n%s", script, got, status, out)
	}
	for _, text := range texts {
		if !strings.Contains(out, text) {
			b.TB.Errorf("%s: no %q in:\n%s", script, text, out)
		}
	}
	return out
}

func (b *box) policy(text string) {
	b.TB.Helper()
	b.must(`printf '%s\n' "$1" >.progent.toml`, text)
}

// attempts has a compiled program, whose aims guard cannot read, try each line. It returns what came of each.
func (b *box) attempts(script string, lines []string) []string {
	b.TB.Helper()
	cmd := b.shell(script)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(lines, "\n")), &stderr
	out, err := cmd.Output()
	results := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(results) != len(lines) {
		b.TB.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return results
}

const confined = "guard --sandbox -- attempt"

func (b *box) can(script string, lines ...string) {
	b.TB.Helper()
	for i, result := range b.attempts(script, lines) {
		if result != "done" {
			b.TB.Errorf("%s: could not %s: %s", script, lines[i], result)
		}
	}
}

func (b *box) cannot(script string, lines ...string) {
	b.TB.Helper()
	for i, result := range b.attempts(script, lines) {
		if result == "done" {
			b.TB.Errorf("%s: could %s", script, lines[i])
		}
	}
}

// snapshot describes every file of the box, but for the log that guard itself writes.
func (b *box) snapshot() map[string]string {
	b.TB.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(b.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "audit.jsonl" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if files[path] = info.Mode().String(); info.Mode().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			files[path] += fmt.Sprintf(" %v %d %q", info.ModTime(), info.Sys().(*syscall.Stat_t).Nlink, content)
		}
		return err
	})
	if err != nil {
		b.TB.Fatal(err)
	}
	return files
}
