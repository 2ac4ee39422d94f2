package checkpoint

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

var seeds = flag.Uint64("seeds", 12, "how many random trees to destroy and restore")

// A randomTree is a script that builds a repository, and the paths that it names.
type randomTree struct {
	*rand.Rand
	script         []string
	files, folders []string
}

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// fill replaces <F>, <G> and <D> with two files and a folder, and <C> with a command that prints some content.
func (r *randomTree) fill(template string) string {
	return strings.NewReplacer(
		"<F>", quote(pick(r.Rand, r.files...)), "<G>", quote(pick(r.Rand, r.files...)), "<D>", quote(pick(r.Rand, r.folders...)),
		"<C>", fmt.Sprintf(`printf '%x\r\n\0%%%ds'`, r.Uint64(), r.IntN(3)*40000),
	).Replace(template)
}

func newRandomTree(seed uint64) *randomTree {
	r := &randomTree{Rand: rand.New(rand.NewPCG(seed, 0)), folders: []string{"./d"}}
	add := func(template string) { r.script = append(r.script, r.fill(template)) }
	name := func() string {
		return pick(r.Rand, "a", "b c", "é", "-n", "[x]*", "it's", "new\nline", ".dot", "$x") + fmt.Sprint(r.IntN(1000))
	}
	for range 4 {
		r.folders = append(r.folders, "./"+path.Join(pick(r.Rand, append(r.folders, ".")...), "d"+name()))
	}
	for _, folder := range r.folders {
		r.script = append(r.script, "mkdir -p "+quote(folder))
	}
	for range 12 {
		r.files = append(r.files, "./"+path.Join(pick(r.Rand, append(r.folders, ".")...), name()+pick(r.Rand, ".txt", ".py", ".priv")))
	}
	add("git init -q -b main; echo '*.priv' >.gitignore")
	for i, file := range r.files {
		if i == 8 {
			add("git add -A; git commit -qm first")
			add("git checkout -qb side; <C> >side.txt; git add -A; git commit -qm side; git checkout -q main")
			add("for n in 1 2 3; do echo $n >>.gitignore; git stash -qm $n -- .gitignore; done")
		}
		add("mkdir -p " + quote(path.Dir(file)) + "; <C> >" + quote(file))
	}
	for _, folder := range r.folders {
		r.script = append(r.script, "mkdir -p "+quote(folder))
	}
	for range 8 {
		add(pick(r.Rand, "<C> ><F>", "<C> ><F>", "<C> ><F>; git add -f -- <F>", "<C> ><F>; git add -f -- <F>; echo more >><F>",
			"chmod 755 <F>", "chmod 600 <F>", "chmod 750 <D>", "ln -sfn <F> <D>/link", "mkdir -p <D>/empty"))
	}
	return r
}

func (r *randomTree) command() string {
	var parts []string
	for range 1 + r.IntN(3) {
		parts = append(parts, r.fill(pick(r.Rand,
			"rm -rf <D>", "rm -f <F> <G>", "rm -rf ./*", "echo x ><F>", "truncate -s 1 <F>", "cp <F> <G>", "mv <F> <G>", "ln -sf nowhere <F>",
			"find . -name '*.py' -delete", "find <D> -type f -exec rm {} +",
			"git reset -q --hard", "git clean -qfd", "git clean -qfdx", "git checkout -q -- .", "git restore -SW <D>", "git rm -qrf <D>",
			"git checkout -qf side", "git reset -q --hard side", "git stash drop -q 'stash@{1}'", "git stash clear", "git branch -qD side",
			"git add -A; git reset -q --hard", "git stash -qu; git stash drop -q", "git restore -s side <D>", "git mv -f <F> <G>", "mv <D> moved; rm -rf moved",
			"git switch -q --discard-changes side", "git checkout -qB side", "sed -i 1d <F>; git stash clear")))
	}
	return strings.Join(parts, "; ")
}

func TestRandomDestructionComesBack(t *testing.T) {
	if testing.Short() {
		t.Skip("builds many repositories")
	}
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f, tree := inBox(scratch.Empty(t)), newRandomTree(seed)
			f.Sh(strings.Join(tree.script, "\n"))
			command, before := tree.command(), f.WorkAndGit()
			unsaved := strings.Split(f.Sh("git ls-files -z --others --modified"), "\x00")
			out, _ := f.guard("-c", command)
			if strings.Contains(out, "guard: not run") {
				t.Fatalf("%s\nwas refused:\n%s", command, out)
			}
			if strings.Contains(out, "guard: saved ") {
				f.Collect()
				f.mustGuard("undo")
				f.same(command, before, withoutAdditions(before, f.WorkAndGit()))
				return
			}
			// With no checkpoint, no unsaved content may be gone. It may have been moved.
			var contents []string
			for _, description := range f.Files() {
				contents = append(contents, description[len("-rwxrwxrwx"):])
			}
			for _, name := range unsaved[:len(unsaved)-1] {
				if !slices.Contains(contents, before[name][len("-rwxrwxrwx"):]) {
					t.Errorf("%s\nlost %q with no checkpoint", command, name)
				}
			}
		})
	}
}
