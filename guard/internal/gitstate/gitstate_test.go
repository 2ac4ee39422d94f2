package gitstate

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

func runner(box *scratch.Box) workspace.Runner {
	return workspace.Open(box.Project, box.Env()).GitIn(box.Project)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestIndexRoundTripNeedsNoFiles(t *testing.T) {
	t.Parallel()
	box := scratch.New(t)
	box.Sh(`git commit -qam ours; git checkout -q feature; echo theirs >src/app.py; git commit -qam theirs; git merge -q main || true
		mkdir new; touch new/{plain,program,'*'} $'\xff\tflags: 0\n'; chmod +x new/program; ln -s plain new/link
		git add -N new; git add ./*flags*; git update-index --assume-unchanged README.md; git update-index --skip-worktree Makefile
		rm -r ./*`)
	const describe = "git ls-files --stage -v; git diff --cached --name-status"
	want := box.Sh(describe)
	saved, err := ReadIndex(runner(box))
	must(t, err)
	if n := len(slices.DeleteFunc(slices.Clone(saved), func(e IndexEntry) bool { return !e.IntentToAdd })); n != 4 {
		t.Errorf("%d entries are intended to be added, want 4", n)
	}

	box.Sh("git read-tree --reset main")
	present, err := ReadIndex(runner(box))
	must(t, err)
	// From another folder, as for a work tree that is gone.
	elsewhere := workspace.Open(box.Home, box.Env()).GitIn(box.Home).WithEnv("GIT_DIR=" + box.Project + "/.git")
	must(t, SetIndex(elsewhere, present, saved))
	restored, err := ReadIndex(runner(box))
	must(t, err)
	if diff := cmp.Diff(saved, restored) + cmp.Diff(want, box.Sh(describe)); diff != "" {
		t.Error(diff)
	}
}

func TestSetRefChecksTheOldValue(t *testing.T) {
	t.Parallel()
	box := scratch.New(t)
	box.Sh("git remote set-head origin main")
	git := runner(box)
	refs, err := ListRefs(git)
	must(t, err)
	want := []state.Text{"refs/heads/feature", "refs/heads/main", "refs/remotes/origin/main", StashRef}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(refs))); diff != "" {
		t.Fatal(diff)
	}
	main, feature := refs["refs/heads/main"], refs["refs/heads/feature"]
	for _, wrong := range [][2]string{{main, ""}, {main, main}, {"", ""}, {"", main}} {
		if SetRef(git, "refs/heads/feature", wrong[0], wrong[1], "test") == nil {
			t.Fatalf("the branch went to %q, though it was not at %q", wrong[0], wrong[1])
		}
	}
	must(t, SetRef(git, "refs/heads/feature", "", feature, "test"))
	must(t, SetRef(git, "refs/heads/feature", "", "", "test"))
	must(t, SetRef(git, "refs/heads/new", feature, "", ""))
	must(t, SetHead(git, feature, "detach"))
	must(t, SetHead(git, "refs/heads/new", "attach"))
	if got := box.Sh("git branch; git reflog -2 --format=%gs"); got != "  main\n* new\nattach\ndetach\n" {
		t.Errorf("got %q", got)
	}
}

func TestSetStashes(t *testing.T) {
	t.Parallel()
	box := scratch.New(t)
	box.Sh(`for n in 1 2; do echo $n >README.md; git stash -qm "number $n"; done`)
	git := runner(box)
	all, err := ReadStashes(git)
	must(t, err)
	present := all
	for _, order := range [][]int{{0, 2}, {0, 1, 2}, {2, 1, 0}, {2, 0, 1}, {}, {1}, {1, 2, 0}} {
		var wanted []Stash
		for _, i := range order {
			wanted = append(wanted, all[i])
		}
		must(t, SetStashes(git, present, wanted))
		present, err = ReadStashes(git)
		must(t, err)
		if diff := cmp.Diff(wanted, present); diff != "" {
			t.Fatalf("order %v:\n%s", order, diff)
		}
	}
}
