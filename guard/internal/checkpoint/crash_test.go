package checkpoint

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

const (
	killRounds = 12
	someWork   = `mkdir work; for d in {1..10}; do mkdir work/$d; for f in {1..30}; do printf '%9000s' $d.$f >work/$d/$f; done; done`
)

// runFor runs guard and sends it SIGKILL after a while. It returns how long guard lived.
// The commands given here name only paths in the box.
func (f fixture) runFor(limit time.Duration, args ...string) time.Duration {
	f.TB.Helper()
	cmd := f.Command(append([]string{scratch.Guard(f.TB)}, args...)...)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		f.TB.Fatal(err)
	}
	defer time.AfterFunc(limit, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		f.TB.Fatalf("guard %q: %v", args, err)
	}
	return time.Since(start)
}

// moment spreads the rounds over a run, each at a random point of its share.
func moment(r *rand.Rand, round int, whole time.Duration) time.Duration {
	return time.Duration((float64(round) + r.Float64()) / killRounds * float64(whole))
}

func (f fixture) allAreWhole() {
	f.TB.Helper()
	all, err := f.store.all()
	for _, c := range all {
		a, err := c.open()
		if err != nil {
			f.TB.Fatal(err)
		}
		a.close()
	}
	if err != nil {
		f.TB.Fatal(err)
	}
}

func TestKillDuringCheckpoint(t *testing.T) {
	if testing.Short() {
		t.Skip("repeats a large checkpoint")
	}
	t.Parallel()
	f, r := inBox(scratch.New(t)), rand.New(rand.NewPCG(1, 0))
	f.Sh(someWork)
	before := f.Files()
	whole := f.runFor(time.Minute, "--", "rm", "-r", "work")
	f.undo("")
	for round := range killRounds {
		if err := os.RemoveAll(f.State); err != nil {
			t.Fatal(err)
		}
		f.runFor(moment(r, round, whole), "--", "rm", "-r", "work")
		if f.allAreWhole(); len(f.ids()) > 0 {
			f.runFor(time.Minute, "undo")
		}
		f.same("after a kill", before, f.Files())
	}
}

func TestKillDuringUndo(t *testing.T) {
	if testing.Short() {
		t.Skip("repeats a large undo")
	}
	t.Parallel()
	f, r := inBox(scratch.New(t)), rand.New(rand.NewPCG(2, 0))
	f.Sh(someWork)
	before := f.WorkAndGit()
	whole := time.Minute
	for round := -1; round < killRounds; round++ {
		if err := os.RemoveAll(f.State); err != nil {
			t.Fatal(err)
		}
		id := f.save("delete work, discard stash@{0}, discard refs/heads/feature").ID
		f.Sh("rm -r work/[2-9]; git stash drop -q; git branch -qD feature; echo newer >work/1/1")
		if round < 0 {
			whole = f.runFor(whole, "undo")
			continue
		}
		f.runFor(moment(r, round, whole), "undo")
		f.Sh(`for n in {1..100}; do [ -z "$(find .git -name '*.lock')" ] && break; sleep 0.05; done`) // its last git may still be running
		f.allAreWhole()
		f.runFor(time.Minute, "undo", id)
		f.same("after a kill and a second undo", before, f.WorkAndGit())

		ids := f.ids()
		f.undo(ids[len(ids)-2], "work/1/1")
		if got := f.Sh("cat work/1/1"); got != "newer\n" {
			t.Fatalf("what the killed undo overwrote came back as %.20q", got)
		}
		f.undo(id)
	}
}

func TestBareUndoFinishesAnInterruptedOne(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	before := f.WorkAndGit()
	f.save("delete notes.txt, discard refs/heads/feature")
	f.Sh("rm notes.txt; git branch -qD feature; touch .git/refs/heads/feature.lock")
	undo, err := f.plan("")
	if err == nil {
		_, err = undo.Apply()
	}
	if err == nil || !strings.Contains(err.Error(), "only part is restored") {
		t.Fatalf("undo with a locked ref gave %v", err)
	}
	f.Sh("rm .git/refs/heads/feature.lock")
	f.undo("")
	f.same("after the second undo", before, f.WorkAndGit())
}

func TestFullDisk(t *testing.T) {
	if testing.Short() {
		t.Skip("writes large files")
	}
	t.Parallel()
	for name, test := range map[string]struct{ mount, script, want string }{
		"no room for the checkpoint": {"state", `
			head -c 2000000 /dev/urandom >big
			guard -- rm big; echo status $?; test -s big && echo kept
			find "$XDG_STATE_HOME" -size +100k | grep . || echo tidy
			guard -- rm notes.txt && guard undo && cat notes.txt`,
			"no space left on device|status 126|kept|tidy|untracked work"},
		"no room for the pack": {"state", `
			git checkout -q feature; head -c 2000000 /dev/urandom >big; git add big; git commit -qm big; git checkout -q main
			guard -- git branch -D feature; echo status $?; git branch`,
			"no space left on device|status 126|  feature"},
		"no room for what undo overwrites": {"state", `
			guard -- rm notes.txt; head -c 2000000 /dev/urandom >notes.txt
			guard undo; echo status $?; wc -c notes.txt`,
			"nothing was restored|status 125|2000000 notes.txt"},
		"no room to restore": {"home/project/small", `
			head -c 700000 /dev/urandom >../original; cp ../original small/work
			guard -c 'echo newer >small/work'; head -c 700000 /dev/zero >small/filler
			guard undo; echo status $?; cat small/work; ls -A small | xargs echo holds
			rm small/filler; guard undo && cmp small/work ../original && echo identical`,
			"no space left on device|status 125|newer\nholds filler work\n|identical"},
	} {
		t.Run(name, func(t *testing.T) {
			f := inBox(scratch.New(t))
			out, _ := f.Confined([]string{"--size", "1048576", "--tmpfs", f.Dir + "/" + test.mount}, test.script)
			for want := range strings.SplitSeq(test.want, "|") {
				if !strings.Contains(out, want) {
					t.Errorf("the output lacks %q:\n%s", want, out)
				}
			}
		})
	}
}
