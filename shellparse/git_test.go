package shellparse

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
)

type worldWithoutGit struct {
	diskWorld
	t *testing.T
}

func (w worldWithoutGit) Git(_ string, args ...string) (string, error) {
	w.t.Errorf("asked git %q", args)
	return "", exec.ErrNotFound
}

func TestEverydayGitStartsNoProcess(t *testing.T) {
	for _, line := range []string{
		"git status --porcelain", "git -C src log --oneline -5 | head", "git diff --name-only | wc -l", "git diff HEAD~1 -- src",
		"git add -A && git add src/app.py", "git show HEAD:README.md", "git branch --show-current",
		"git branch -a", "git stash list", "git checkout -b topic", "git tag v1", "git config user.name A", "git ls-files", "git remote -v",
		`cd "$(git rev-parse --show-toplevel)" && git blame README.md`, "git grep -n TODO", "git worktree list",
	} {
		t.Run(line, func(t *testing.T) {
			if _, err := Line(worldWithoutGit{workspace(), t}, workspace().project(), line); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSaferForcePush(t *testing.T) {
	const lease = "--force-with-lease --force-if-includes"
	for line, want := range map[string]string{
		"git push -f origin feature":                         "git push " + lease + " origin feature",
		"git -C . push origin 'feature' --force -u":          "git -C . push " + lease + " origin 'feature' -u",
		"git push -ufv origin feature":                       "git push " + lease + " -uv origin feature",
		"git push -foskip-ff origin feature":                 "git push " + lease + " -oskip-ff origin feature",
		`b=feature; git push origin "+$b"`:                   "git push " + lease + ` origin "$b"`,
		"git push -f --force-with-lease origin feature":      "git push " + lease + " origin feature",
		"git push -f --no-force-if-includes origin feature":  "git push " + lease + " origin feature",
		"git push origin +feature main":                      "git push '--force-with-lease=feature' --force-if-includes origin feature main",
		"git -c alias.pf='push -f' pf origin feature":        "git -c alias.pf='push -f' push " + lease + " origin feature",
		"git push -f --tags":                                 "",
		"git push -f https://example.com/a.git feature":      "",
		"git -c remote.origin.push=+feature:feature push -v": "",
	} {
		effects, err := Line(workspace(), workspace().project(), line)
		at := slices.IndexFunc(effects, func(e Effect) bool { return slices.Contains(e.Does, ForcePush) })
		if err != nil || at < 0 {
			t.Errorf("%s is no force push: %v", line, err)
		} else if got, _ := effects[at].Command.Substitute("{safer}", 0); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", line, got, want)
		}
	}
}

func TestGitSettings(t *testing.T) {
	w := buildWorkspace(t.TempDir())
	w.home = overlay.New(w, fspath.POSIX).Resolve(w.home, true)
	setup := exec.Command("bash", "-ec", `
		git config alias.nuke '!git reset --hard && git clean -fd'
		git config --global alias.ci 'commit --no-verify'
		git config alias.status 'reset --hard'
		git push -q origin main:release && git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/release
		git config push.default upstream && git branch -q -u origin/release feature
		git remote add hub hub:a.git && git config url.https://example.com/.insteadOf hub:
		git remote add --mirror=push backup ../backup.git
		git tag v1`)
	setup.Dir, setup.Env = w.project(), w.Environ()
	if out, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for line, want := range map[string]string{
		"cd src && git nuke":              "write src/app.py; delete notes.txt",
		"git ci -m wip":                   "skip-hooks",
		"git status":                      "",
		"git push origin :release":        "rewrite-default-branch",
		"git push -f origin feature":      "rewrite-default-branch",
		"git push -f origin feature:next": "force-push",
		"git push hub main":               "send example.com",
		"git push backup":                 "rewrite-default-branch",
		"git push --delete origin v1":     "publish",
	} {
		w.expect(t, line, want, "git")
	}
	w.env = []string{"HUSKY=0"}
	w.expect(t, "git commit -m 'The user turned the hooks off'", "", "git")
}
