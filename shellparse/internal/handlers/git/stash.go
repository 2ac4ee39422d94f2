package git

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runStash is `git stash` with no known subcommand.
func runStash(g *command) {
	if g.args.Dashes < 0 && !value.Known(g.args.Operand(0)) && len(g.args.Flags) == 0 {
		g.proc.UnknownCode("a subcommand that cannot be determined", g.args.Operand(0))
	}
	runStashPush(g)
}

func runStashPush(g *command) { stashFiles(g, g.pathspecs(g.args.Texts())) }

// runStashSave has a message for its operands.
func runStashSave(g *command) { stashFiles(g, nil) }

// stashFiles changes files, and loses nothing until the entry is dropped.
func stashFiles(g *command, pathspecs []string) {
	var flags []string
	if g.args.Has("--all") {
		flags = []string{"--untracked-files=normal", "--ignored"}
	} else if g.args.Has("--include-untracked") {
		flags = []string{"--untracked-files=normal"}
	}
	r := g.repo()
	changes, ok := g.changes(pathspecs, flags...)
	for _, change := range changes {
		if g.files.WasThere(change.path) {
			ac := process.Access{Kind: effect.Write, Keeps: true, NoFollow: true}
			if !change.staged() {
				ac.Reach = reachOf(g, change.path)
			}
			g.touch(ac, change.path)
		}
	}
	overwriteAssumed(g, pathspecs) // the stash does not take them
	inexact, all := !ok || r.indexChanged, g.args.Has("--all")
	r.stashed = append(r.stashed, func(later *command) {
		for _, change := range changes {
			overwrite(later, change.path)
		}
		unstage(later, nil)
		if losePendingWork(later); inexact {
			loseSomewhere(later, nil, all)
		}
	})
	r.stashesChanged = true
}

// anyStash is the number of an entry that cannot be determined.
const anyStash = -1

// stashNumber returns which entry a name is, or anyStash.
func stashNumber(g *command, name string) int {
	name = strings.TrimPrefix(cmp.Or(name, "0"), "refs/")
	n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "stash@{"), "}"))
	if err != nil || g.repo().stashesChanged || g.proc.InLoop {
		return anyStash
	}
	return n
}

func runStashDrop(g *command) { dropStashes(g, stashNumber(g, g.args.Operand(0))) }

func runStashClear(g *command) { dropStashes(g, anyStash) }

// dropStashes drops entry n.
func dropStashes(g *command, n int) {
	r := g.repo()
	discardStashes(g, n)
	for _, lose := range r.stashed {
		lose(g)
	}
	r.stashesChanged = true
}

func discardStashes(g *command, n int) {
	if g.repo().unseen {
		discardUnseen(g, stashRef)
		return
	}
	out, ok := g.query("stash", "list", "--format=%H")
	if !ok && g.repo().dir != "" {
		emitDiscard(g, stashRef, "")
	}
	for i, commit := range value.Split(out, "\n") {
		if n < 0 || n == i {
			emitDiscard(g, "stash@{"+strconv.Itoa(i)+"}", commit)
		}
	}
}

func runStashApply(g *command) { g.repo().indexChanged = true }

func runStashPop(g *command) { popStash(g, g.args.Operand(0)) }

func runStashBranch(g *command) {
	popStash(g, g.args.Operand(1))
	switchTo(g, g.args.Operand(0))
}

// popStash leaves an entry's content only in the work tree.
func popStash(g *command, name string) {
	r, n := g.repo(), stashNumber(g, name)
	r.inTreeOnly = append(r.inTreeOnly, func(later *command) { discardStashes(later, n) })
	r.stashesChanged, r.indexChanged = true, true
}
