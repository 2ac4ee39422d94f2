package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// revisionAndPaths tells a leading revision from pathspecs, as reset and checkout do.
// A first word that cannot be determined may be either, and is returned as both.
func revisionAndPaths(g *command) (revision string, paths []string) {
	words := g.args.Texts()
	if len(words) == 0 || g.args.Dashes == 0 {
		return "", words
	}
	first := g.values.Force(words[0])
	if g.args.Dashes > 0 || first == "-" {
		return first, words[1:]
	}
	if _, isRevision := g.object(first, "tree"); isRevision {
		return first, words[1:]
	}
	path, local := g.proc.Local(first, false)
	switch {
	case !value.Known(first):
		return first, words
	case match.Any(".|./*|../*|*/|:*", first), strings.ContainsAny(first, "*?["),
		local && (g.files.Mode(path) != overlay.Missing || isTracked(g, first)):
		return "", words
	}
	return first, words[1:] // a branch that only a remote has, or that the line makes
}

func isTracked(g *command, pathspec string) bool {
	names, _ := g.queryFiles([]string{pathspec}, "ls-files")
	return len(names) > 0
}

func runReset(g *command) {
	revision, paths := revisionAndPaths(g)
	revision = cmp.Or(revision, "HEAD")
	r := g.repo()
	switch {
	case g.args.Has("--hard") || mayHaveUnknownFlag(g) && !g.args.Has("--soft", "--mixed"):
		resetFiles(g, revision)
		moveBranch(g, revision)
	case g.args.Has("--merge"):
		revert(g, nil, fileChange.staged)
		overwriteIgnored(g, revision)
		moveBranch(g, revision)
	case g.args.Has("--keep"):
		unstage(g, nil)
		overwriteIgnored(g, revision)
		moveBranch(g, revision)
	default:
		pathspecs := g.pathspecs(paths)
		if !g.args.Has("--soft") {
			unstage(g, pathspecs)
		}
		if r.indexChanged = true; revision != "HEAD" && (len(pathspecs) == 0 || !value.Known(revision)) {
			// The commits' content stays in the work tree.
			r.inTreeOnly = append(r.inTreeOnly, func(later *command) { dropHead(later, "") })
			r.refsChanged = true
		}
	}
}

// moveBranch points the current branch at a revision.
func moveBranch(g *command, revision string) {
	if revision != "HEAD" && revision != "@" {
		dropHead(g, revision)
		g.repo().moveHead()
	}
}

func dropHead(g *command, revision string) {
	branches := g.branches()
	if slices.Contains(branches, "") {
		leaveDetached(g, revision)
	}
	dropRefs(g, branchPrefix, nonEmpty(branches), revision)
}

// leaveDetached records the loss of the commits that only a detached HEAD holds.
func leaveDetached(g *command, revision string) {
	r := g.repo()
	if r.committed && r.hasTree && slices.Contains(g.branches(), "") {
		loseSomewhere(g, nil, false)
	}
	if r.dir == "" || r.linkedTo != "" || branchNow(g) != "" {
		return
	}
	if commit, ok := g.object("HEAD", "commit"); ok {
		discardUnreachable(g, []refEntry{{name: "HEAD", object: commit}}, revision)
	}
}

func runCheckout(g *command) {
	if name := cmp.Or(g.args.Value("-b"), g.args.Value("-B"), g.args.Value("--orphan")); name != "" {
		changeBranch(g, name, g.args.Operand(0), g.args.Has("-B"))
		return
	}
	revision, paths := revisionAndPaths(g)
	if pathspecs := g.pathspecs(paths); len(pathspecs) > 0 || g.args.Has("--patch") {
		source := revision
		if len(paths) == len(g.args.Operands) && len(paths) == 1 {
			source = ""
		}
		restoreFiles(g, source, pathspecs)
		if source != "" {
			unstage(g, pathspecs)
			g.repo().indexChanged = true
		}
		if source == revision {
			return
		}
	}
	changeBranch(g, "", revision, false)
}

func runSwitch(g *command) {
	created := cmp.Or(g.args.Value("--create"), g.args.Value("--force-create"), g.args.Value("--orphan"))
	changeBranch(g, created, g.args.Operand(0), g.args.Has("--force-create"))
}

// changeBranch switches to a revision, or to a branch that it creates there.
func changeBranch(g *command, created, revision string, replaces bool) {
	r, revision := g.repo(), expandDash(cmp.Or(g.values.Force(revision), "HEAD"))
	if g.args.Has("--force", "--discard-changes") {
		resetFiles(g, revision)
	} else if revision != "HEAD" {
		overwriteIgnored(g, revision)
	}
	if replaces {
		dropRefs(g, branchPrefix, []string{created}, revision)
	}
	if revision != "HEAD" {
		leaveDetached(g, revision)
	}
	switch {
	case created != "":
		switchTo(g, created)
	case g.args.Has("--detach"):
		switchTo(g, "")
	case g.args.Has("--track"):
		_, name, _ := strings.Cut(strings.TrimPrefix(revision, "refs/remotes/"), "/")
		switchTo(g, name)
	case revision != "HEAD":
		switchTo(g, branchNamed(g, revision))
	}
	if revision != "HEAD" {
		r.moveHead()
	}
}

// expandDash returns the revision that "-" stands for.
func expandDash(revision string) string {
	if revision == "-" {
		return "@{-1}"
	}
	return revision
}

// branchNamed returns the branch that a switch to a revision ends on; "" is a detached HEAD.
func branchNamed(g *command, revision string) string {
	if strings.HasPrefix(revision, "@{") && len(g.repo().heads) > 0 {
		return g.proc.Unknown(value.Subpath)
	}
	ref, exists := g.query("rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", revision)
	if name, isBranch := strings.CutPrefix(ref, branchPrefix); isBranch {
		return name
	} else if exists && (ref != "" || len(g.refs(branchPrefix+revision)) == 0) {
		return ""
	}
	return revision
}

// addCommits is any subcommand that adds commits to the current branch.
func addCommits(g *command) {
	checkHookBypass(g)
	g.repo().moveHead()
}

func runCommit(g *command) {
	shareCommitted(g)
	g.repo().committed = true
	addCommits(g)
}

func runMerge(g *command) {
	noteMerge(g, g.args.Texts())
	for _, revision := range g.args.Texts() {
		overwriteIgnored(g, revision)
	}
	addCommits(g)
}

func runCherryPick(g *command) {
	for _, commits := range g.args.Texts() {
		if _, last, isRange := strings.Cut(commits, ".."); isRange {
			commits = last
		}
		overwriteIgnored(g, commits)
	}
	addCommits(g)
}

// runHistoryDrop is `git history drop`, which leaves a commit out of the branch.
func runHistoryDrop(g *command) {
	dropHead(g, "")
	g.repo().moveHead()
}

func runRebase(g *command) {
	branch := g.args.Operand(1)
	if g.args.Has("--root") {
		branch = g.args.Operand(0)
	}
	// With --onto, the commits up to the upstream are left behind.
	switch cuts := g.args.Has("--onto") && !g.args.Has("--root"); {
	case g.args.Has("--continue"):
		returnFromRebase(g)
	case cuts && branch != "":
		dropRefs(g, branchPrefix, []string{branch}, g.args.Value("--onto"))
	case cuts:
		dropHead(g, g.args.Value("--onto"))
	}
	if base := cmp.Or(g.args.Value("--onto"), g.args.Operand(0)); base != "" {
		overwriteIgnored(g, base)
	}
	if branch != "" && branch != "HEAD" {
		leaveDetached(g, branch)
		switchTo(g, branch)
		g.onto = []string{strings.TrimPrefix(branch, branchPrefix)}
	}
	addCommits(g)
}

// returnFromRebase records that HEAD may be back on the branch that is being rebased.
func returnFromRebase(g *command) {
	dir, ok := g.query("rev-parse", "--absolute-git-dir")
	for _, kind := range []string{"rebase-merge", "rebase-apply"} {
		if name, err := g.proc.World.ReadFile(dir+"/"+kind+"/head-name", limit.ScriptBytes); ok && err == nil {
			mayBeOn(g, strings.TrimPrefix(strings.TrimSpace(string(name)), branchPrefix))
		}
	}
}

// runMoveHead is any other subcommand after which HEAD may be on any branch.
func runMoveHead(g *command) {
	mayBeOn(g, g.proc.Unknown(value.Subpath))
	g.repo().moveHead()
}

// runSetHead is `git symbolic-ref HEAD REF`.
func runSetHead(g *command) {
	mayBeOn(g, strings.TrimPrefix(g.args.Operand(1), branchPrefix))
	g.repo().moveHead()
}

// abort gives up an operation, or one step of it, and with that what was resolved by hand.
// One that the line itself starts holds no such work.
func abort(g *command, lose func()) {
	if g.repo().unseen || isMidOperation(g) {
		lose()
		g.repo().moveHead()
	}
}

func isMidOperation(g *command) bool {
	return inGitDir(g, "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "rebase-merge", "rebase-apply")
}

func runMergeAbort(g *command) { abort(g, func() { revert(g, nil, fileChange.staged) }) }

// runAbort is for cherry-pick, revert and am.
func runAbort(g *command) {
	abort(g, func() {
		revert(g, nil, fileChange.staged)
		if g.args.Has("--abort") && inGitDir(g, "sequencer", "rebase-apply") {
			dropHead(g, "") // the commits of the steps so far
		}
	})
}

func runRebaseAbort(g *command) {
	abort(g, func() {
		resetFiles(g, "HEAD")
		if g.args.Has("--abort") {
			leaveDetached(g, "")
		}
		returnFromRebase(g)
	})
}

func inGitDir(g *command, names ...string) bool {
	dir, ok := g.query("rev-parse", "--absolute-git-dir")
	return ok && slices.ContainsFunc(names, func(name string) bool { return g.files.WasThere(dir + "/" + name) })
}
