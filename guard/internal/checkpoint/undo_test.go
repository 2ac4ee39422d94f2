package checkpoint

import (
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

func TestUndoAndRedo(t *testing.T) {
	t.Parallel()
	const stashes = `for n in 1 2 3; do echo $n >>README.md; git stash -qm "number $n" -- README.md; done`
	for name, test := range map[string]struct{ setup, effects, command string }{
		"tree": {
			`mkdir -p src/empty src/ro; touch src/ro/f; chmod 500 src/ro; chmod 4750 src/app.py; ln -s nowhere src/link
			 printf '\0\r\n' >$'src/line\nbreak é'; touch src/$(printf 'x%.0s' {1..200})`,
			"delete src", "chmod -R u+w src; rm -r src",
		},
		"types swapped":    {"", "delete src, delete notes.txt", "rm -r src notes.txt; echo x >src; mkdir -p notes.txt/a; echo y >notes.txt/a/b"},
		"many clean files": {`git config core.autocrlf true; mkdir m; for n in {1..1050}; do printf '%s\r\n' $n >m/$n; done; git add m; git commit -qm m`, "delete m, delete notes.txt", "rm -r m notes.txt"},
		"nested clone":     {"git clone -q -b main ../../origin.git c; touch c/new", "delete c", "rm -rf c"},
		"index": {
			`echo staged >README.md; echo n >new; git add README.md new; echo later >README.md; git rm -q Makefile
			 echo i >intent; git add -N intent; git update-index --assume-unchanged package.json`,
			"git reset --hard, somewhere ., unstage README.md, unstage new, unstage Makefile",
			"git update-index --no-assume-unchanged package.json; git reset -q --hard",
		},
		"conflict": {
			`git commit -qam ours; git checkout -q feature; echo theirs >src/app.py; git commit -qam theirs; git merge -q main || echo resolved >src/app.py`,
			"git reset --hard, write src/app.py", "git reset -q --hard",
		},
		"merge in progress": {
			`git commit -qam ours; git checkout -q feature; echo theirs >src/app.py; git commit -qam theirs; git merge -q main || echo resolved >src/app.py`,
			"git merge --abort, write src/app.py", "git merge --abort",
		},
		"git rm":          {"", "git rm -f, delete src/app.py", "git rm -qf src/app.py"},
		"forced checkout": {"", "git checkout -f feature, write src/app.py", "git checkout -qf feature"},
		"reset to pushed": {"", "git reset --hard HEAD~1, write src/app.py", "git reset -q --hard HEAD~1"},
		"reset unpushed": {
			"mkdir -p a/b; echo x >a/b/c; ln -s c a/b/l; git rm -q Makefile; git add a; git commit -qam local",
			"git reset --hard origin/main, discard refs/heads/main", "git reset -q --hard origin/main",
		},
		"detached":     {"git checkout -q --detach; git commit -qam detached", "git checkout main, discard HEAD", "git checkout -q main"},
		"branch":       {"git branch -q -u origin/main feature", "discard refs/heads/feature", "git branch -qD feature"},
		"moved branch": {"", "discard refs/heads/feature", "git branch -qf feature main"},
		"tag":          {"git tag -am note v1 feature; git branch -qD feature", "discard refs/tags/v1", "git tag -d v1"},
		"middle stash": {stashes, "discard stash@{2}", "git stash drop -q stash@{2}"},
		"two drops":    {stashes, "discard stash@{0}, discard stash@{0}", "git stash drop -q; git stash drop -q"},
		"bottom stash": {stashes, "discard stash@{3}", "git stash drop -q stash@{3}"},
		"all stashes":  {stashes + "; git stash -qu", "discard refs/stash", "git stash clear"},
	} {
		t.Run(name, func(t *testing.T) {
			sample(t, 16)
			t.Parallel()
			f := inBox(scratch.New(t))
			f.Sh(test.setup)
			before := f.WorkAndGit()
			f.save(test.effects)
			f.same("after saving", before, f.WorkAndGit())
			f.Sh(test.command)
			f.Collect()
			after := f.WorkAndGit()
			f.undo("")
			f.same("after undo", before, f.WorkAndGit())
			f.undo("")
			f.same("after undoing the undo", after, f.WorkAndGit())
		})
	}
}

func TestLaterWorkStays(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.save("git checkout -f feature, write src/app.py, discard stash@{0}")
	f.Sh(`git checkout -qf feature; git stash drop -q
		echo later >later; git add later; git commit -qm later; echo x >>later; git stash -qm newer`)
	notes := f.undo("").Notes
	got := f.Sh("git branch --show-current; git log -1 --format=%s; git status --porcelain; git stash list --format=%gs | cut -c-14; cat src/app.py")
	if want := "feature\nlater\n M src/app.py\n?? notes.txt\nOn feature: ne\nWIP on main: " + f.Sh("git rev-parse main")[:1] + "\nuncommitted work\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if len(notes) != 1 || !strings.Contains(notes[0], "HEAD has moved on") {
		t.Errorf("notes: %q", notes)
	}
}

func TestHistoryIsFoundInOtherCheckpoints(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.Sh("git commit -qam base; git checkout -qb top; git commit -q --allow-empty -m top; git checkout -q main")
	want := f.Sh("git log top")
	id := f.save("discard refs/heads/top").ID
	f.Sh("git branch -qD top")
	f.save("discard refs/heads/main")
	f.Sh("git reset -q --hard origin/main")
	f.Collect()
	if f.undo(id); f.Sh("git log top") != want {
		t.Error("the branch came back with another history")
	}
}

func TestPartialUndo(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.save("delete src, delete notes.txt, discard stash@{0}")
	f.Sh("rm -r src notes.txt; git stash drop -q")
	if _, err := f.plan("", "docs"); err == nil || !strings.Contains(err.Error(), "holds nothing at docs") {
		t.Errorf("a path that was not saved gave %v", err)
	}
	f.undo("", "src/app.py")
	if got := f.Sh("ls src; git stash list; test ! -e notes.txt"); got != "app.py\n" {
		t.Errorf("got %q", got)
	}
}

func TestUndoWritesThroughNoLink(t *testing.T) {
	if testing.Short() {
		t.Skip("builds several workspaces")
	}
	t.Parallel()
	for name, swap := range map[string]string{
		"file":      "ln -sf ../../Documents/thesis.txt src/app.py",
		"hard link": "ln -f ../Documents/thesis.txt src/app.py",
		"folder":    "rm -r src; ln -s ../Documents src",
		"inside":    "rm -r src; ln -s docs src",
	} {
		t.Run(name, func(t *testing.T) {
			f := inBox(scratch.New(t))
			f.save("write src/app.py")
			f.Sh(swap)
			const elsewhere = "cksum ../Documents/* docs/*"
			before := f.Sh(elsewhere)
			f.undo("", "src/app.py")
			if got := f.Sh("test ! -L src; test ! -L src/app.py; cat src/app.py"); got != "uncommitted work\n" || f.Sh(elsewhere) != before {
				t.Errorf("src/app.py holds %q, and elsewhere:\n%s", got, f.Sh(elsewhere))
			}
		})
	}
}

func TestLinkPutThereAfterPlanning(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.save("delete src/app.py")
	f.Sh("rm src/app.py")
	undo, err := f.plan("")
	if err != nil {
		t.Fatal(err)
	}
	f.Sh("rm -r src; ln -s ../Documents src")
	if _, err := undo.Apply(); err == nil || f.Sh("ls -A ../Documents") != "thesis.txt\n" {
		t.Errorf("undo gave %v, and Documents holds %s", err, f.Sh("ls -A ../Documents"))
	}
}

func TestSaveAndUndoRunNoConfiguredProgram(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.Sh("echo staged >>README.md; git add README.md; touch intent; git add -N intent")
	f.SetTraps(".")
	f.save("git reset --hard HEAD~1, write src/app.py, write intent, unstage README.md, discard stash@{0}, discard refs/heads/feature")
	ran := f.Sprung()
	f.Sh("git reset -q --hard HEAD~1; git stash drop -q; git branch -qD feature; : >../sprung")
	f.undo("")
	if ran += f.Sprung(); ran != "" {
		t.Errorf("configured programs ran: %s", ran)
	}
}

func TestDiff(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.Sh(`printf '\033[2Jred\n' >$'odd\ename'; printf '\0' >binary`)
	f.save("somewhere ., discard refs/heads/feature")
	f.Sh("rm odd* binary; echo other >src/app.py; echo TOKEN=newer >.env; git branch -qD feature")
	undo, err := f.plan("")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := undo.Diff(&out, func(path string) bool { return strings.HasSuffix(path, "/.env") }); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"-other\n+uncommitted work\n", `odd\x1bname`, `+\x1b[2Jred`, "binary)", ".env: changed", "branch feature: missing -> "} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the diff lacks %q:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "TOKEN") || strings.Contains(out.String(), "\x1b") {
		t.Errorf("the diff shows a secret or an escape:\n%q", &out)
	}
}
