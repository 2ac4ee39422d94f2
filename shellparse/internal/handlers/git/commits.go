package git

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// addCommits is any subcommand that adds commits to the current branch.
func addCommits(g *command) {
	checkHookBypass(g)
	g.repo().moveHead()
}

func runCommit(g *command) {
	g.repo().committed = true
	addCommits(g)
}

func runMerge(g *command) {
	if len(g.args.Operands) == 1 {
		overwriteIgnored(g, g.operand(0))
	}
	addCommits(g)
}

func runRebase(g *command) {
	branch := g.operand(1)
	if g.args.Has("--root") {
		branch = g.operand(0)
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
	if branch != "" && branch != "HEAD" {
		leaveDetached(g, branch)
		switchTo(g, branch)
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
	mayBeOn(g, strings.TrimPrefix(g.operand(1), branchPrefix))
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

func isMidOperation(g *command) bool {
	return inGitDir(g, "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "rebase-merge", "rebase-apply")
}

func inGitDir(g *command, names ...string) bool {
	dir, ok := g.query("rev-parse", "--absolute-git-dir")
	return ok && slices.ContainsFunc(names, func(name string) bool { return g.files.OnDisk(dir+"/"+name) != overlay.Missing })
}
