package workspace

import (
	"crypto/sha1"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/need"
	"github.com/progent-guard/guard/shellparse"
)

// Each version of each file has a text of its own, so that its object's name tells whether it is still anywhere.
const gitBase = `
	put() { mkdir -p "$(dirname "$1")"; echo "$1 $2" >"$1"; }
	git init -q --template= -b main
	for file in a.txt b.txt src/c.txt 'sp ace/é.txt'; do put "$file" first; done
	echo '*.local' >.gitignore; git add -A; git commit -qm first
	put b.txt second; git commit -qam second
	git update-ref refs/remotes/origin/main HEAD; git branch merged HEAD~1
	git checkout -qb topic; put new.txt topic; put own.local topic; put a.txt topic; git add -f .; git commit -qm topic
	git checkout -q main
`

// A gitScene is a state of a repository, and what commands do to it. Those that are
// careful lose nothing, though guard cannot be sure of that beforehand.
type gitScene struct {
	name, setup           string
	loses, keeps, careful []string
}

var gitScenes = []gitScene{
	{
		name: "clean",
		loses: []string{
			"git branch -D topic", "git branch -f topic main", "git branch -M topic", "git branch -C merged topic", "git checkout -B topic",
			"git switch -C topic merged", "git update-ref -d refs/heads/topic", "git fetch -f . main:topic", "git switch topic && git reset --hard main",
			"git branch -m topic t && git branch -D t", "git checkout topic && git reset HEAD~1 && git checkout . && git clean -fdx",
			"git for-each-ref --format='%(refname:short)' refs/heads/t* | xargs git branch -D", "git rebase --onto main topic topic",
		},
		keeps: []string{
			"git reset --hard", "git reset --hard HEAD~1", "git checkout -f topic", "git clean -fdx", "git rm -rf .", "git branch -D merged",
			"git branch -d topic", "git branch -M renamed", "git restore -s merged .", "git stash clear", "git merge topic", "git merge --abort",
		},
		careful: []string{"git branch copy topic && git branch -D topic"},
	},
	{
		name:  "edited",
		setup: `put a.txt edit; put 'sp ace/é.txt' edit; put notes.txt new; put 'src/né w.txt' new; put src/keys.local ignored`,
		loses: []string{
			"git reset --hard", "git checkout .", "git checkout a.txt", "git checkout merged -- a.txt", "git restore '*.txt'", "git restore 'sp ace'",
			"git switch -f topic", "git checkout-index -af", "git read-tree -u --reset HEAD", "git rm -f a.txt", "git mv -f b.txt a.txt",
			"git clean -f", "cd src && git clean -f", "git clean -fX", "git diff | git apply -R", "git stash && git stash drop", "git stash -a && git stash clear",
			"git add -A && git reset --hard", "git add -f src && git reset --hard", "git rm --cached a.txt && git clean -f a.txt", "rm .gitignore && git clean -f src",
			"git mv a.txt z.txt && git reset --hard", "mv notes.txt b.txt && git checkout b.txt", "git commit -am x && git reset --hard HEAD~1",
			"echo a.txt | git restore --pathspec-from-file=-", "git --git-dir=.git --work-tree=. checkout -f", "git switch -d && git commit -am x && git switch main",
			"git checkout -b t && git add -A && git commit -m x && git checkout main && git branch -D t",
		},
		keeps: []string{
			"git reset", "git reset --soft HEAD~1", "git reset --keep HEAD~1", "git reset --merge", "git restore b.txt src", "git restore -S .", "git checkout merged",
			"git checkout -b t", "git clean -n", "git clean -d", "git clean -f -e '*.txt'", "git rm a.txt", "git rm --cached a.txt", "git mv a.txt z.txt",
			"git stash -u", "git checkout-index -a", "cd src && git checkout .",
		},
		careful: []string{"git add -A && git commit -m x && git reset --hard", "git stash && git reset --hard"},
	},
	{
		name:  "twin branches and an ignored file",
		setup: `git branch twin topic; put src/keys.local ignored`,
		loses: []string{"git branch -D topic twin", "git branch -D topic; git branch -D twin", "git sparse-checkout set --cone other"},
		keeps: []string{"git branch -D topic", "git add -A && git reset --hard", "git sparse-checkout list"},
	},
	{
		name:  "staged",
		setup: `put a.txt staged; put b.txt staged; put added.txt staged; git add .; put b.txt edit`,
		loses: []string{
			"git reset --hard", "git reset", "git restore -S b.txt", "git rm -f --cached b.txt", "git read-tree HEAD", "git checkout HEAD a.txt",
			"git restore -SW added.txt", "git reset -q a.txt && git checkout a.txt", "git reset -q added.txt && git clean -f",
		},
		keeps: []string{"git restore a.txt", "git restore -S a.txt", "git reset --soft HEAD~1", "git rm --cached b.txt", "git clean -fd", "git stash"},
	},
	{
		name:  "in the way",
		setup: `put new.txt mine; put own.local mine`,
		loses: []string{"git reset --hard topic", "git checkout -f topic", "git checkout topic -- new.txt", "git stash -u && git switch topic", "git stash -u && git merge topic",
			"git stash -u && git cherry-pick topic", "git stash -u && git rebase topic",
		},
		keeps: []string{"git reset --hard", "git checkout -f merged", "git switch --no-overwrite-ignore topic"},
	},
	{
		name:  "hidden edit",
		setup: `git update-index --assume-unchanged a.txt; git update-index --skip-worktree b.txt; put a.txt hidden-edit; put b.txt hidden-edit`,
		loses: []string{"git checkout a.txt"},
		keeps: []string{"git checkout src"},
	},
	{
		name:  "stashes and tags",
		setup: `put a.txt older; git stash -q; put b.txt newer; git stash -q; git tag light merged; git tag only topic; git branch -qD topic`,
		loses: []string{
			"git stash drop", "git stash drop 1", "git stash clear", "git stash pop && git stash drop", "git stash pop && git checkout .",
			"git update-ref -d refs/stash", "git tag -d only", "git tag -f only main", "git init -q --bare ../empty && git fetch --prune ../empty 'refs/tags/*:refs/tags/*'",
		},
		keeps: []string{"git stash pop", "git stash apply && git checkout .", "git stash drop 2", "git tag -d light", "git stash branch t"},
	},
	{
		name:  "detached",
		setup: `git checkout -q --detach; put a.txt detached; git commit -qam detached`,
		loses: []string{"git checkout main", "git switch -", "git rebase main topic", "git reset --hard HEAD~1"},
		keeps: []string{"git switch -c kept", "git reset --hard"},
	},
	{
		name:  "merging",
		setup: `put a.txt ours; git commit -qam ours; git merge topic || put a.txt resolved; git add a.txt`,
		loses: []string{"git merge --abort", "git reset --merge"},
		keeps: []string{"git merge --quit", "git commit --no-edit"},
	},
	{
		name:  "rebasing",
		setup: `put a.txt ours; git commit -qam ours; git rebase main topic || put a.txt resolved`,
		loses: []string{"git rebase --abort", "git rebase --skip", "git rm a.txt"},
		keeps: []string{"git rebase --quit"},
	},
	{
		name: "nested",
		setup: `git init -q --template= ../lib; (cd ../lib; put lib.txt first; git add .; git commit -qm lib)
			git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib; put lib/lib.txt edit`,
		loses: []string{"git submodule deinit -f lib", "git submodule update -f", "git submodule foreach git reset --hard", "git reset --hard --recurse-submodules", "git restore --recurse-submodules .", "git rm -f lib"},
		keeps: []string{"git reset --hard", "git submodule update", "git clean -ffdx"},
	},
	{
		name:  "linked",
		setup: `git worktree add -q trees/busy -b busy; git worktree add -q trees/idle -b idle; put trees/busy/keys.local ignored`,
		loses: []string{"git worktree remove busy"},
		keeps: []string{"git worktree remove --force trees/idle", "git worktree prune"},
	},
}

// TestGitLosses lets git confirm each claim: all that a command loses is among what would be saved,
// and where it loses nothing, nothing would be. With GUARD_TEST_ALL, each command also meets each other scene.
func TestGitLosses(t *testing.T) {
	if testing.Short() {
		t.Skip("runs git thousands of times")
	}
	for _, scene := range gitScenes {
		t.Run(scene.name, func(t *testing.T) {
			t.Parallel()
			b := scratch.Empty(t)
			b.Sh(gitBase + scene.setup + "\ncp -a \"$HOME\" \"$HOME.start\"")
			start := inventory(b)
			for _, line := range scene.lines() {
				claimed, lost := tryGit(t, b, start, line)
				loses, careful := slices.Contains(scene.loses, line), slices.Contains(scene.careful, line)
				if lost != loses || claimed != (loses || careful) {
					t.Errorf("%s: git lost work: %t; guard would save some: %t", line, lost, claimed)
				}
			}
			for _, other := range gitScenes {
				if other.name != scene.name && need.All() {
					for _, line := range other.lines() {
						tryGit(t, b, start, line)
					}
				}
			}
		})
	}
}

func (s gitScene) lines() []string { return slices.Concat(s.loses, s.keeps, s.careful) }

// tryGit runs a line in the scene as it was at the start, and fails for a loss that would not be saved.
func tryGit(t *testing.T, b *scratch.Box, start map[string]string, line string) (claimed, lost bool) {
	b.Sh(`cd /; rm -rf "$HOME"; cp -a "$HOME.start" "$HOME"; git -C "$HOME/project" update-index -q --refresh >/dev/null || true`)
	w := Open(b.Project, b.Env())
	effects, err := shellparse.Line(openWorld{w}, b.Project, line)
	if err != nil {
		t.Fatal(err)
	}
	w.Expect(effects)
	var saved strings.Builder
	var paths, commits []string
	for _, e := range effects {
		claimed = claimed || w.Loses(e)
		for item := range w.Unsaved(e) {
			saved.WriteString(blobName(item.Path))
			paths = append(paths, item.Path)
		}
		if e.Ref == "index" {
			paths = append(paths, e.Path)
		} else if e.Kind == shellparse.Discard {
			commits = append(commits, e.Commit)
		}
	}
	if len(paths) > 0 {
		saved.WriteString(b.Sh(`git --literal-pathspecs ls-files --stage -- "$@"`, paths...))
	}
	if len(commits) > 0 {
		saved.WriteString(b.Sh(`git rev-list --objects "$@"`, commits...))
	}
	_ = b.Command("bash", "-c", line).Run() // git may refuse, which loses nothing
	left := inventory(b)
	for _, blob := range slices.Sorted(maps.Keys(start)) {
		if left[blob] == "" {
			if lost = true; !strings.Contains(saved.String(), blob) {
				t.Errorf("%s: loses a version of %s that would not be saved", line, start[blob])
			}
		}
	}
	return claimed, lost
}

// inventory names each version of the scene's files that a ref, a stash, the index or the work tree has.
func inventory(b *scratch.Box) map[string]string {
	versions := map[string]string{}
	for line := range strings.Lines(b.Sh(`list() { git rev-list --objects --all --indexed-objects $(git stash list --format=%H); }
		list; if [ -d .git/modules/lib ]; then GIT_DIR=.git/modules/lib GIT_WORK_TREE=. list; fi`)) {
		if blob, name, _ := strings.Cut(strings.TrimSpace(line), " "); isSceneFile(name) {
			versions[blob] = name
		}
	}
	_ = filepath.WalkDir(b.Project, func(path string, _ fs.DirEntry, _ error) error {
		if isSceneFile(path) {
			versions[blobName(path)] = path
		}
		return nil
	})
	return versions
}

func isSceneFile(name string) bool {
	return strings.HasSuffix(name, ".txt") || strings.HasSuffix(name, ".local")
}

func blobName(path string) string {
	content, _ := os.ReadFile(path) // what is no file has no content to lose
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

// An openWorld is a workspace in which no file is confidential.
type openWorld struct{ *Workspace }

func (openWorld) Confidential(string) bool { return false }
