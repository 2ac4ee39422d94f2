package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runClone(g *command) {
	url := g.args.Operand(0)
	if url == "" {
		return
	}
	for _, assignment := range g.args.Values("--config") {
		g.settings = append(g.settings, parseSetting(assignment, "="))
	}
	runConfiguredPrograms(g)
	connectToEach(g, []string{url})
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(url, "/"), "/.git"), ".git")
	name = fileops.BaseName(g.proc, name[strings.LastIndexByte(name, ':')+1:])
	if g.args.Has("--bare", "--mirror") {
		name += ".git"
	}
	for _, top := range newRepository(g, cmp.Or(g.args.Operand(1), name)) {
		g.call.Filled(top)
		g.memory.of(top).clonedFrom = url
	}
}

func runInit(g *command) { newRepository(g, cmp.Or(g.args.Operand(0), ".")) }

// newRepository records a folder that becomes a repository, and returns it resolved.
func newRepository(g *command, name string) (tops []string) {
	g.proc.MakeDir(name)
	for _, name := range g.values.Each(name) {
		if top, local := g.proc.Local(name, true); local && !g.files.Exists(top+"/.git") {
			g.proc.MakeDir(g.paths.Join(top, ".git"))
			tops = append(tops, top)
		}
	}
	return tops
}

func runWorktreeAdd(g *command) {
	path, revision := g.args.Operand(0), g.args.Operand(1)
	if path == "" {
		return
	}
	if g.args.Has("-B") {
		dropRefs(g, branchPrefix, []string{g.args.Value("-B")}, cmp.Or(revision, "HEAD"))
	}
	branch := cmp.Or(g.args.Value("-b"), g.args.Value("-B"), revision, fileops.BaseName(g.proc, path))
	dir := g.repo().dir
	noteNewWorktree(g, path)
	for _, top := range newRepository(g, path) {
		added := g.memory.of(top)
		added.linkedTo, added.heads, added.headsAt, added.refsChanged = dir, []string{branch}, []int{0}, true
	}
}

// noteNewWorktree states the fact NewWorktree on the changes in a work tree of the project that is yet to be made,
// and on the making of the folders above it.
func noteNewWorktree(g *command, name string) {
	top, local := g.proc.Local(name, true)
	if !local || g.files.WasThere(top) || g.repo().top != g.proc.Project() || !isPlaceForWorktree(g, top) {
		return
	}
	g.proc.NewWorktrees = append(g.proc.NewWorktrees, top)
	for _, e := range g.proc.Log.All() {
		if e.Kind == effect.Create && e.Reach == "" && e.Remote == "" && g.paths.Within(top, e.Resolved) && g.files.Mode(e.Resolved).IsDir() {
			e.Facts.Add(effect.NewWorktree)
		}
	}
}

// isPlaceForWorktree accepts the surroundings of the project and the home folder, but no folder
// there from which programs load settings or code.
func isPlaceForWorktree(g *command, top string) bool {
	for _, base := range []string{g.paths.Dir(g.repo().top), g.files.Resolve(g.proc.Environ["HOME"], true)} {
		if rel, ok := g.paths.Rel(top, base); ok && !g.paths.IsRoot(base) {
			return strings.Contains(rel, "worktrees/") || !match.Any(".*|*/.*|bin|bin/*|Library/*", rel)
		}
	}
	return false
}

// runWorktreeRemove deletes ignored files even without --force.
func runWorktreeRemove(g *command) {
	listing, _ := g.query("worktree", "list", "--porcelain")
	var linked []string
	for _, line := range value.Split(listing, "\n") {
		if top, ok := strings.CutPrefix(line, "worktree "); ok {
			linked = append(linked, top)
		}
	}
	linked = linked[min(1, len(linked)):] // git never removes the main one
	for _, name := range g.values.Each(g.args.Operand(0)) {
		path, _ := g.proc.Local(name, true)
		tops := slices.DeleteFunc(slices.Clone(linked), func(top string) bool {
			return value.Known(name) && top != path && !strings.HasSuffix(top, "/"+strings.TrimRight(name, "/"))
		})
		if len(tops) == 0 && value.Known(name) && path != g.repo().top {
			g.call.Apply(programs.DeleteTree, name) // one that the line adds, or that cannot be seen from here
		}
		for _, top := range tops {
			g.call.Apply(programs.DeleteTree, top)
			leaveDetached(g.in(top), "")
		}
	}
}

// runWorktreePrune loses the commits that only the detached HEAD of a deleted work tree holds.
func runWorktreePrune(g *command) {
	listing, _ := g.query("worktree", "list", "--porcelain")
	for entry := range strings.SplitSeq(listing, "\n\n") {
		top, _, _ := strings.Cut(strings.TrimPrefix(entry, "worktree "), "\n")
		if strings.Contains(entry, "\ndetached") && g.files.WasThere(top) && g.files.MayBeGone(top) {
			leaveDetached(g.in(top), "")
		}
	}
}
