package githooks

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// newRepo returns a repository, and a program with an awkward name that stands in for guard.
// The program prints its arguments, and refuses where REFUSE is set.
func newRepo(t *testing.T) (*scratch.Box, string) {
	t.Helper()
	box := scratch.Empty(t)
	box.Sh("git init -q -b main")
	program := filepath.Join(box.Home, "it's $a | güard")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho \"guard $*\"\n[ -z \"$REFUSE\" ]\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return box, program
}

func must[T any](t *testing.T, do func(*workspace.Workspace) (T, error), box *scratch.Box) T {
	t.Helper()
	result, err := do(workspace.Open(box.Project, box.Env()))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func installing(program string) func(*workspace.Workspace) ([]Hook, error) {
	return func(ws *workspace.Workspace) ([]Hook, error) {
		hooks, _, err := Install(ws, program)
		return hooks, err
	}
}

// listing describes all the files that hooks can be, in the home folder.
func listing(box *scratch.Box) string {
	return box.Sh(`cd ~; find . -name objects -prune -o \( -path '*hook*' -o -path '*/pre-*' \) ! -name shared-hooks -print | sort | while read -r f; do
		ls -ld "$f" | cut -c1-10; echo "$f"; readlink "$f" || [ -d "$f" ] || cksum < "$f"; done`)
}

func TestExistingHooksAreKept(t *testing.T) {
	if testing.Short() {
		t.Skip("commits in many repositories")
	}
	const hook = ".git/hooks/pre-commit"
	for name, c := range map[string]struct{ setup, want string }{
		"none":              {`true`, ""},
		"shell":             {`printf '#!/bin/sh\necho "old ${0##*/}"; exit 0' > $1; chmod 750 $1`, "old pre-commit\n"},
		"strict bash":       {`printf '#!/usr/bin/env bash\nset -euo pipefail\n[[ a ]] && echo old\n' > $1; chmod +x $1`, "old\n"},
		"no interpreter":    {`echo 'echo old' > $1; chmod +x $1`, "old\n"},
		"only a first line": {`printf '#!/bin/sh' > $1; chmod +x $1`, ""},
		"empty":             {`: > $1; chmod +x $1`, ""},
		"other language":    {`printf '#!/usr/bin/env perl\nprint "old\\n";\n' > $1; chmod +x $1`, "old\n"},
		"binary":            {`cp /bin/echo $1`, "\n"},
		"switched off":      {`printf '#!/bin/sh\necho old\n' > $1`, ""},
		"dangling link":     {`ln -s gone $1`, ""},
		"link to a script":  {`printf '#!/bin/sh\necho old\n' > hook.sh; chmod +x hook.sh; ln -s ../../hook.sh $1`, "old\n"},
		"dispatcher":        {`printf '#!/bin/sh\ncat "$0.d"/*\n' > .git/hooks/all; chmod +x .git/hooks/all; ln -s all $1; mkdir $1.d; echo old > $1.d/a`, "old\n"},
		"shared hooksPath":  {`git config core.hooksPath '~/shared-hooks'`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box, program := newRepo(t)
			box.Sh(c.setup, hook)
			before := listing(box)

			must(t, installing("/an/earlier/guard"), box)
			must(t, installing(program), box)
			for _, h := range must(t, installing(program), box) {
				if h.Changed {
					t.Errorf("%s changed again", h.Name)
				}
			}
			for _, h := range must(t, Inspect, box) {
				if h.Program != program || h.Problem != "" {
					t.Errorf("Inspect: %+v", h)
				}
			}
			got := box.Sh("git commit -q --allow-empty -m one 2>&1; ! REFUSE=1 git commit -q --allow-empty -m two 2>&1")
			if call := "guard git-hook pre-commit\n"; got != call+c.want+call {
				t.Errorf("the commits printed %q", got)
			}

			must(t, Uninstall, box)
			if after := listing(box); after != before {
				t.Errorf("before:\n%s\nafter:\n%s", before, after)
			}
		})
	}
}

func TestAKeptHookCanRefuse(t *testing.T) {
	box, program := newRepo(t)
	box.Sh("ln -s /bin/false .git/hooks/pre-commit")
	must(t, installing(program), box)
	box.Sh("! git commit -q --allow-empty -m one")
}

func TestUninstallKeepsLaterEdits(t *testing.T) {
	box, program := newRepo(t)
	must(t, installing(program), box)
	box.Sh("echo 'echo mine' >> .git/hooks/pre-commit")
	must(t, Uninstall, box)
	if got := box.Sh("git commit -q --allow-empty -m one 2>&1"); got != "mine\n" {
		t.Errorf("the commit printed %q", got)
	}
}

func TestAHookAsideIsNeverOverwritten(t *testing.T) {
	box, program := newRepo(t)
	box.Sh("ln -s /bin/true .git/hooks/pre-commit")
	must(t, installing(program), box)
	box.Sh("ln -sf /bin/false .git/hooks/pre-commit")
	if _, err := installing(program)(workspace.Open(box.Project, box.Env())); err == nil || !strings.Contains(err.Error(), "earlier hook") {
		t.Errorf("got %v", err)
	}
	box.Sh("test $(readlink .git/hooks.before-guard/pre-commit) = /bin/true")
}

func TestHooksInTheWorkTreeNameNoPath(t *testing.T) {
	box, program := newRepo(t)
	box.Sh("git config core.hooksPath .githooks; mkdir sub")
	hooks, notes, err := Install(workspace.Open(filepath.Join(box.Project, "sub"), box.Env()), program)
	if err != nil || len(notes) != 1 || hooks[0].Program != "guard" || hooks[0].File != filepath.Join(box.Project, ".githooks", PreCommit) {
		t.Errorf("got %+v, %q, %v", hooks, notes, err)
	}
}

func TestInstallFromALinkedWorkTree(t *testing.T) {
	box, program := newRepo(t)
	box.Sh("git commit -q --allow-empty -m one; git worktree add -q ~/tree")
	if _, _, err := Install(workspace.Open(filepath.Join(box.Home, "tree"), box.Env()), program); err != nil {
		t.Fatal(err)
	}
	box.Sh("export REFUSE=1; ! git commit -q --allow-empty -m two && ! git -C ~/tree commit -q --allow-empty -m two")
}

func TestInspectFindsWhatStopsGuard(t *testing.T) {
	for damage, want := range map[string]string{
		"chmod -x .git/hooks/pre-commit":      "not executable",
		"rm ~/it*":                            "cannot be run",
		"git config core.hooksPath elsewhere": "does not call guard",
		"echo '# guard git-hook pre-commit' > .git/hooks/pre-commit": "does not call guard",
	} {
		box, program := newRepo(t)
		must(t, installing(program), box)
		box.Sh(damage)
		if got := must(t, Inspect, box)[0].Problem; !strings.Contains(got, want) {
			t.Errorf("after %s: %q", damage, got)
		}
	}
}

func TestNowhereToInstall(t *testing.T) {
	box := scratch.Empty(t)
	if _, _, err := Install(workspace.Open(box.Project, box.Env()), "guard"); !errors.Is(err, ErrNoRepository) {
		t.Errorf("without a repository: %v", err)
	}
	box.Sh("git init -q; git config core.hooksPath /dev/null")
	if _, _, err := Install(workspace.Open(box.Project, box.Env()), "guard"); err == nil || !strings.Contains(err.Error(), "core.hooksPath") {
		t.Errorf("with hooks off: %v", err)
	}
}
