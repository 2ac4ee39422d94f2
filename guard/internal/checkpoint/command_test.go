package checkpoint

import (
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

func (f fixture) expect(status int, wants []string, args ...string) string {
	f.TB.Helper()
	out, got := f.guard(args...)
	for _, want := range wants {
		if got != status || !strings.Contains(out, want) {
			f.TB.Fatalf("guard %q exited %d, want %d and %q:\n%s", args, got, status, want, out)
		}
	}
	return out
}

func TestUndoCommand(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.expect(125, []string{"has no checkpoint"}, "undo")
	f.expect(0, []string{"guard: saved notes.txt, .env and src/app.py before `rm -r notes.txt .env src`; to restore: guard undo"}, "-c", "rm -r notes.txt .env src")
	id := f.ids()[0]
	f.expect(0, []string{id, "rm -r notes.txt .env src"}, "undo", "--list")
	if out := f.expect(0, []string{"+untracked work", ".env: missing"}, "undo", id, "--diff"); strings.Contains(out, "API_TOKEN") {
		t.Errorf("the diff shows a secret:\n%s", out)
	}
	f.expect(125, []string{`no checkpoint has the id "nope"`}, "undo", "nope")
	f.expect(125, []string{"unexpected flag"}, "undo", id, "--dif")
	f.expect(0, []string{"restored notes.txt from"}, "undo", id, "notes.txt")
	f.expect(0, []string{"restored .env, src/app.py and src/util.py from"}, "undo", id)
	f.expect(0, []string{"nothing to restore"}, "undo", id)
	if got := len(f.ids()); got != 3 {
		t.Errorf("one command and two undos left %d checkpoints", got)
	}
	f.expect(0, []string{"guard: removed .env, src/app.py and src/util.py, which"}, "undo")
}

func TestUndoPrintsNoToken(t *testing.T) {
	t.Parallel()
	const token = "ghp_abcdefghijklmnopqrstuvwxyz0123456789"
	f := inBox(scratch.New(t))
	f.Sh(`echo "clone with $1" >>notes.txt`, token)
	f.mustGuard("-c", "echo "+token+"x >notes.txt")
	if out := f.expect(0, []string{"+clone with "}, "undo", "--diff") + f.mustGuard("undo", "--list"); strings.Contains(out, token) {
		t.Errorf("a token shows:\n%s", out)
	}
}

func TestAgentsWriteComesBack(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	before := f.WorkAndGit()
	out, _ := f.Confined(nil, `printf "$1" "$PWD" | guard hook claude && echo replaced >notes.txt`,
		`{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "%s", "tool_name": "Write", "tool_input": {"file_path": "notes.txt", "content": "replaced"}}`)
	if !strings.Contains(out, "saved notes.txt") || f.Sh("cat notes.txt") != "replaced\n" {
		t.Fatalf("the hook answered:\n%s", out)
	}
	f.mustGuard("undo")
	f.same("after undo", before, f.WorkAndGit())
}

func TestUndoMeetsThePolicy(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.Sh("echo 'version = 1' >.progent.toml")
	policy := f.save("write .progent.toml, delete notes.txt").ID
	f.Sh("echo '# stricter' >>.progent.toml; rm notes.txt")
	f.expect(126, []string{"guard: not run", ".progent.toml"}, "undo")
	f.Sh("grep -q stricter .progent.toml; test ! -e notes.txt")
	f.expect(0, []string{"restored notes.txt"}, "undo", policy, "notes.txt")

	approve := func(refusal string) {
		_, code, _ := strings.Cut(refusal, "guard approve ")
		if out, status := f.Confined(nil, `echo y | script -qec "guard approve $1" /dev/null`, strings.Fields(code)[0]); status != 0 {
			t.Fatalf("approving exited %d:\n%s", status, out)
		}
	}
	approve(f.expect(126, []string{"guard approve"}, "-c", "rm -r ~/Documents"))
	f.expect(0, []string{"guard: saved "}, "-c", "rm -r ~/Documents")
	approve(f.expect(126, []string{"guard approve"}, "undo"))
	f.Sh("test ! -e ../Documents")
	f.expect(0, []string{"restored "}, "undo")
	f.Sh("test -s ../Documents/thesis.txt")
}

func TestPolicySetsLimitsAndAsksForCheckpoints(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.Sh(`mkdir -p ../.config/guard; head -c 5000 /dev/zero >big; echo "$1" >../.config/guard/policy.toml`, `
		version = 1
		[checkpoints]
		max_size = "4KiB"
		[[path]]
		match = "~/project/dist"
		access = ["delete"]
		decision = "checkpoint"
		[[command]]
		match = "sleep"
		decision = "checkpoint"`)
	f.expect(1, []string{"max_size is 4 KiB"}, "check", "-c", "rm big")
	f.expect(126, []string{"max_size is 4 KiB", "guard approve"}, "-c", "rm big")
	f.expect(0, []string{"saved dist/app.js"}, "-c", "rm -r dist")
	f.Sh("rm big")
	f.expect(0, []string{"saved .env, notes.txt and src/app.py"}, "-c", "sleep 0")
}
