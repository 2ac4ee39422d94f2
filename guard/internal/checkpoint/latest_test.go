package checkpoint

import (
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

// script runs lines that must all succeed.
func (f fixture) script(lines string, args ...string) string {
	f.TB.Helper()
	out, status := f.Confined(nil, "set -ex\n"+lines, args...)
	if status != 0 {
		f.TB.Fatalf("exited %d:\n%s", status, out)
	}
	return out
}

func TestEachSessionUndoesItsOwn(t *testing.T) {
	t.Parallel()
	inBox(scratch.New(t)).script(`touch a b c
		GUARD_SESSION=C guard -- rm a
		GUARD_SESSION=D guard -- rm b
		notice=$(GUARD_SESSION=D guard -- rm c 2>&1)
		(cd docs; GUARD_SESSION=C guard undo); test -e a -a ! -e b -a ! -e c
		GUARD_SESSION=C ${notice##*to restore: }; test ! -e b -a -e c
		# Another session has restored D's latest, so repeating that goes no further back.
		GUARD_SESSION=D guard undo 2>&1 | grep 'nothing to restore'; test ! -e b
		# A session without checkpoints gets the project's latest, here that of the undo.
		GUARD_SESSION=E guard undo; test -e a -a ! -e c
		# One that has left its project still finds its own.
		git init -q in; cd in; GUARD_SESSION=E guard undo; test -e ../c`)
}

func TestLineThatNeverRanHidesNothing(t *testing.T) {
	t.Parallel()
	inBox(scratch.New(t)).script(`guard -- rm notes.txt
		for line in 'rm -r src ~/Documents' 'git reset --hard; git branch -D feature; rm -r ~/Documents'; do
			printf "$1" "$PWD" "$line" | guard hook claude | grep '"ask".*guard: saved'
		done
		guard undo --diff | grep '^+untracked work'
		guard undo; test -s notes.txt`,
		`{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "%s", "tool_name": "Bash", "tool_input": {"command": "%s"}}`)
}

func TestLaterStagingStays(t *testing.T) {
	t.Parallel()
	inBox(scratch.New(t)).script(severalStaged + `
		guard -- git reset -q; echo later | tee new >src/app.py; git add new; git prune
		guard undo 2>&1 | grep 'no longer has what was staged of src/app.py'
		test "$(git show :new :README.md | xargs)" = 'later staged'; git diff --cached --quiet src`)
}

func TestRemovedWorktreeIsTheProjectOnlyWhileVacant(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.script(`git worktree add -q ../wt feature; echo work >../wt/new; guard -- git worktree remove --force ../wt
		mkdir ../wt; echo other >../wt/README.md`)
	f.expect(126, []string{"outside this project"}, "undo")
	f.script(`rm -r ../wt; guard undo; test -s ../wt/new; guard undo; test ! -e ../wt; guard undo; git -C ../wt status`)
}

func TestReadOnlyStateFolder(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.script(`touch 'my notes'; guard -- rm notes.txt 'my notes'`)
	id, before := f.ids()[0], f.WorkAndGit()
	readOnly := []string{"--ro-bind", f.State, f.State}
	for line, want := range map[string]string{
		"guard undo":                       "guard undo " + id,
		"guard undo " + id + " 'my notes'": "guard undo " + id + " 'my notes'",
	} {
		out, status := f.Confined(readOnly, line)
		if status != 125 || !strings.HasSuffix(out, "Ask the user to run, in "+f.Project+": "+want+"\n") {
			t.Errorf("%s exited %d:\n%s", line, status, out)
		}
	}
	if out, status := f.Confined(readOnly, "guard undo --list && guard undo --diff"); status != 0 || !strings.Contains(out, "+untracked work") {
		t.Errorf("looking exited %d:\n%s", status, out)
	}
	f.same("after asking", before, f.WorkAndGit())
}
