package workspace

import (
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

func TestPlaces(t *testing.T) {
	box := scratch.New(t)
	box.Sh(`git worktree add -q ../linked feature; mkdir ../tmp .git/worktrees/forged
		echo "$HOME/Documents/.git" >.git/worktrees/forged/gitdir; ln -s project ../alias`)
	for _, start := range []string{box.Project + "/src", box.Home + "/linked", box.Home + "/alias"} {
		w := Open(start, append(box.Env(), "TMPDIR="+box.Home+"/tmp"))
		if w.Repo.CommonDir != box.Project+"/.git" {
			t.Errorf("from %s the common folder is %s", start, w.Repo.CommonDir)
		}
		for path, want := range map[string]rules.Place{
			box.Project: rules.Project, box.Project + "/new/file": rules.Project, box.Home + "/linked/x": rules.Project,
			box.Project + "2": rules.Outside, box.Home: rules.Outside, box.Home + "/Documents/x": rules.Outside, "/etc/hosts": rules.Outside,
			box.Home + "/tmp/x": rules.Temp, Resolve("/var/tmp/x"): rules.Temp, "/dev/shm/x": rules.Temp,
			box.Home + "/.cache/pip": rules.Cache, box.Home + "/.cargo/registry/x": rules.Cache, box.Home + "/.cargo/credentials": rules.Outside,
			"/dev/null": rules.Device, "/dev/fd/2": rules.Device, "/dev/sda1": rules.Disk, "/dev/mapper/root": rules.Disk,
		} {
			if got := w.Place(path); got != want {
				t.Errorf("from %s, %s is %s, want %s", start, path, got, want)
			}
		}
	}
}

func TestTempFoldersThemselvesAreNotScratch(t *testing.T) {
	box := scratch.Empty(t)
	w := Open(box.Project, append(box.Env(), "HOME=/nonexistent", "TMPDIR="+box.Dir))
	for _, test := range []struct {
		kind shellparse.Kind
		path string
		want rules.Place
	}{
		{shellparse.Delete, box.Dir + "/x", rules.Temp}, {shellparse.Delete, box.Home, rules.Outside},
		{shellparse.Delete, "/dev/shm", rules.Outside}, {shellparse.Create, "/dev/shm", rules.Temp},
	} {
		if got := w.PlaceOf(shellparse.Effect{Kind: test.kind, Resolved: test.path, Reach: shellparse.Tree}); got != test.want {
			t.Errorf("%s %s is in %s, want %s", test.kind, test.path, got, test.want)
		}
	}
}

func TestHomeAndRootAreNotProjects(t *testing.T) {
	box := scratch.Empty(t)
	box.Sh("git init -q ..; mkdir ../Documents")
	for _, test := range []struct {
		start, path string
		want        rules.Place
	}{
		{box.Project, box.Project + "/x", rules.Project}, {box.Project, box.Home + "/x", rules.Outside},
		{box.Home, box.Home + "/x.txt", rules.Project}, {box.Home, box.Home + "/.bashrc", rules.Outside},
		{box.Home, box.Home + "/Documents", rules.Outside}, {box.Home, box.Home + "/Documents/x", rules.Outside},
		{"/", "/etc/hosts", rules.Outside},
	} {
		if got := Open(test.start, box.Env()).Place(test.path); got != test.want {
			t.Errorf("from %s, %s is %s, want %s", test.start, test.path, got, test.want)
		}
	}
}
