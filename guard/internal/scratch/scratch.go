// Package scratch builds throwaway workspaces for tests.
package scratch

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/binary"
	"github.com/progent-guard/guard/internal/cases"
)

// A Box is a folder with a home folder, a project in that, and a state folder.
type Box struct {
	TB                        testing.TB
	Dir, Home, Project, State string
	// Wrapper, if set, is the start of the command line of [Box.Confined].
	Wrapper []string
}

// Empty returns a box whose project is an empty folder.
func Empty(tb testing.TB) *Box {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	b := &Box{TB: tb, Dir: dir, Home: dir + "/home", Project: dir + "/home/project", State: dir + "/state/guard"}
	if err := os.MkdirAll(b.Project, 0o755); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		// A test may leave folders that cannot be entered or emptied.
		if os.RemoveAll(dir) != nil {
			_ = exec.Command("chmod", "-R", "u+rwX", dir).Run()
		}
	})
	return b
}

// New returns a box that holds the workspace of the labelled cases.
func New(tb testing.TB) *Box {
	tb.Helper()
	b := Empty(tb)
	workspace, err := loadTemplate()
	if err == nil {
		err = workspace.write(b.Dir)
	}
	if err != nil {
		tb.Fatal(err)
	}
	// The index still holds the inode numbers of the template. Git exits with 1 for the uncommitted edit.
	if out, err := b.Command("git", "update-index", "-q", "--refresh").CombinedOutput(); len(out) > 0 {
		tb.Fatalf("git update-index: %v\n%s", err, out)
	}
	return b
}

// MoveProject moves the project to a place under the home folder, such as "venv/project".
// Copies of the folders that lay beside it go along, so that ../other-project still exists.
func (b *Box) MoveProject(place string) {
	b.TB.Helper()
	if to := filepath.Join(b.Home, place); to != b.Project {
		b.Sh(`mkdir -p "$1"; cp -Rp ../other-project ../Documents "$1"; mv "$PWD" "$2"`, filepath.Dir(to), to)
		b.Project = to
	}
}

// Cases returns the files of labelled cases.
func Cases(tb testing.TB) []cases.File {
	tb.Helper()
	files, err := cases.Load(Source("fixtures/cases"))
	if err != nil {
		tb.Fatal(err)
	}
	return files
}

// Guard returns the path of the guard binary. See package binary for what TestMain owes.
func Guard(tb testing.TB) string {
	tb.Helper()
	dir, err := binary.Dir()
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(dir, binary.Name())
}

// packageDir is where go test starts a test, which may then change its folder.
var packageDir, _ = os.Getwd()

// Source returns the absolute path of a file of this repository.
func Source(name string) string {
	for dir := packageDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	panic("the test was not started inside the repository")
}

// Env returns an environment that points nowhere outside the box, but for PATH.
func (b *Box) Env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.Home, "XDG_STATE_HOME=" + filepath.Dir(b.State), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Tester", "GIT_AUTHOR_EMAIL=tester@example.com", "GIT_COMMITTER_NAME=Tester", "GIT_COMMITTER_EMAIL=tester@example.com",
	}
}

// Command returns a command that runs in the project.
func (b *Box) Command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = b.Project, b.Env()
	return cmd
}

// Sh runs a script in the project and returns its output. The test ends if it fails.
func (b *Box) Sh(script string, args ...string) string {
	b.TB.Helper()
	out, err := b.Command(append([]string{"bash", "-ec", script, "bash"}, args...)...).CombinedOutput()
	if err != nil {
		b.TB.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// Files describes all in the project but .git: type, mode, and content or target.
func (b *Box) Files() map[string]string {
	b.TB.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(b.Project, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == b.Project {
			return err
		}
		if path == b.Project+"/.git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			if content = string(data); len(data) > 100 {
				content = fmt.Sprintf("%x", sha256.Sum256(data))
			}
		}
		files[strings.TrimPrefix(path, b.Project+"/")] = info.Mode().String() + " " + content
		return err
	})
	if err != nil {
		b.TB.Fatal(err)
	}
	return files
}

// Git describes the repository's HEAD, refs, stashes, index, status and branch settings.
func (b *Box) Git() map[string]string {
	b.TB.Helper()
	out := b.Sh(`
		git rev-parse HEAD --symbolic-full-name HEAD; echo ===
		git for-each-ref refs/heads refs/tags refs/remotes; echo ===
		git stash list --date=raw --format='%H %gd %gn %gs'; echo ===
		git ls-files --stage -v; echo ===
		git --no-optional-locks status --porcelain --untracked-files=no; echo ===
		git config --get-regexp '^branch' | sort
		git -c core.commitGraph=false -c core.multiPackIndex=false fsck --connectivity-only --no-dangling --no-progress`)
	parts := strings.Split(out, "===\n")
	return map[string]string{"HEAD": parts[0], "refs": parts[1], "stashes": parts[2], "index": parts[3], "status": parts[4], "config": parts[5]}
}

// Work describes the files of a box from [New], without the build output that is never saved.
func (b *Box) Work() map[string]string {
	b.TB.Helper()
	files := b.Files()
	for name := range files {
		switch top, _, _ := strings.Cut(strings.TrimPrefix(name, "src/"), "/"); top {
		case "node_modules", "build", "dist", "target", ".venv", "__pycache__", ".pytest_cache", "debug.log":
			delete(files, name)
		}
	}
	return files
}

// WorkAndGit describes those files and the repository.
func (b *Box) WorkAndGit() map[string]string {
	b.TB.Helper()
	state := b.Work()
	state["git operation"] = b.Sh("cd .git; tail -n +1 MERGE_* CHERRY_PICK_HEAD rebase-merge/* 2>/dev/null || true")
	for part, value := range b.Git() {
		state["git "+part] = value
	}
	return state
}

// Collect has git drop for good all that no ref, stash or index entry holds.
func (b *Box) Collect() {
	b.TB.Helper()
	b.Sh(`git reflog expire --expire-unreachable=now HEAD $(git for-each-ref --format='%(refname)' refs/heads)
		rm -f .git/ORIG_HEAD; git gc -q --prune=now`)
}

// SetTraps configures work trees so that each program git could start leaves a mark, and
// touches their files so that git has to read them.
func (b *Box) SetTraps(tops ...string) {
	b.TB.Helper()
	b.Sh(`mkdir -p ../hooks; : >../sprung
		mark() { printf '#!/bin/sh\necho %s >>"$HOME/sprung"\n%s\n' "$1" "$2" >"$HOME/hooks/$1"; chmod +x "$HOME/hooks/$1"; echo "$HOME/hooks/$1"; }
		for hook in post-index-change reference-transaction post-checkout pre-auto-gc; do mark $hook; done
		for top; do (
			cd "$top"; name=$(basename "$PWD")
			printf '* filter=%s diff=trap\n*.md filter=long.%s\n' $name $name >"$(git rev-parse --git-path info/attributes)"
			git ls-files -z | xargs -0 touch -c -t 200001010000 -- || true
			git config core.hooksPath "$HOME/hooks"
			git config core.fsmonitor "$(mark fsmonitor 'exit 1')"
			git config filter.$name.clean "$(mark clean cat)"
			git config filter.$name.smudge "$(mark smudge cat)"
			git config filter.$name.required true
			git config filter.long.$name.clean "$(mark long cat)"
			git config diff.trap.textconv "$(mark textconv)"
			git config diff.external "$(mark external)"
			git config core.pager "$(mark pager cat)"
			git config alias.trap "!$(mark alias)"
		) done`, tops...)
}

// Sprung returns the marks of the traps that have run.
func (b *Box) Sprung() string { return b.Sh("sort -u ../sprung") }
