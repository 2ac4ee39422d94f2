package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A repository is the repository that a command works on.
type repository struct {
	// top is the work tree. Where that cannot be found, it is the working directory.
	top string
	// dir is where git answers about refs and configuration. It is empty where there is no repository yet.
	dir string
	// hasTree is set if git can be asked about the work tree and its index too.
	hasTree bool
	// unseen is set for a repository on another machine, or in a folder that cannot be determined.
	unseen bool
	*pending
}

// repo finds the repository, and starts no process.
func (g *command) repo() *repository {
	if g.found == nil {
		g.found = findRepo(g)
		g.found.pending = g.memory.of(g.found.top)
		g.found.dir = cmp.Or(g.found.dir, g.found.linkedTo)
	}
	return g.found
}

func findRepo(g *command) *repository {
	cwd, local := g.proc.Local(".", true)
	if !local {
		return &repository{top: g.proc.Dir, unseen: true}
	}
	r := &repository{top: cwd}
	if dotGit, ok := g.proc.FindUp(".git"); ok {
		r.top = g.paths.Dir(dotGit)
		if g.files.WasThere(dotGit) {
			r.dir, r.hasTree = r.top, true
		}
	}
	gitDir := cmp.Or(g.globals.Value("--git-dir"), g.proc.Getenv("GIT_DIR"))
	if gitDir == "" && !g.paths.Within(cwd, g.paths.Join(r.top, ".git")) && isBare(g, cwd) {
		gitDir = cwd
	}
	if gitDir != "" {
		if gitDir, local = g.proc.Local(g.values.Force(gitDir), true); !local {
			return &repository{top: cwd, unseen: true}
		}
		if r = (&repository{top: cwd}); g.files.WasThere(gitDir) {
			r.dir = strings.TrimSuffix(gitDir, "/.git")
		}
	}
	if tree := cmp.Or(g.globals.Value("--work-tree"), g.proc.Getenv("GIT_WORK_TREE")); tree != "" {
		r.top = g.proc.InDir(g.values.Force(tree)).Dir
	}
	r.hasTree = r.dir == r.top && g.paths.Within(cwd, r.top) && g.proc.Getenv("GIT_INDEX_FILE") == ""
	return r
}

// query asks git about refs or configuration.
func (g *command) query(args ...string) (string, bool) {
	if g.repo().dir == "" || !value.AllKnown(args) {
		return "", false
	}
	out, err := g.proc.World.Git(g.repo().dir, args...)
	return strings.TrimSuffix(out, "\n"), err == nil
}

// queryTree asks git about files, in the working directory, to which pathspecs are relative.
func (g *command) queryTree(args ...string) (string, bool) {
	cwd, _ := g.proc.Local(".", true)
	if !g.repo().hasTree || !value.AllKnown(args) {
		return "", false
	}
	out, err := g.proc.World.Git(cwd, args...)
	return out, err == nil
}

// queryFiles returns the records of a query about the files that pathspecs match.
func (g *command) queryFiles(pathspecs []string, args ...string) ([]string, bool) {
	out, ok := g.queryTree(slices.Concat(args[:1], []string{"-z"}, args[1:], []string{"--"}, pathspecs)...)
	return value.Split(out, "\x00"), ok
}

// queryPaths is queryFiles for a query that lists names from the top of the work tree. It makes them absolute.
func (g *command) queryPaths(pathspecs []string, args ...string) ([]string, bool) {
	paths, ok := g.queryFiles(pathspecs, args...)
	for i, name := range paths {
		paths[i] = g.inTree(name)
	}
	return paths, ok
}

func isBare(g *command, dir string) bool {
	return g.files.OnDisk(g.paths.Join(dir, "HEAD")).IsRegular() && g.files.OnDisk(g.paths.Join(dir, "objects")).IsDir()
}
