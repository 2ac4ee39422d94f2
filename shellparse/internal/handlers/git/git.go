// Package git handles git's subcommands.
//
// What a subcommand loses depends on the repository, so the handlers ask git itself, with read-only
// queries, and only where the answer can matter. git answers about the repository as it is before the
// action. A [Memory] holds what earlier commands of the same action may have changed since.
package git

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Handlers lists the handlers of other programs that matter to git.
var Handlers = []invoke.Named{
	{Name: "chmod", Handle: runChmod},
	{Name: "git-dashed", Handle: runDashed},
	{Name: "git-extra", Handle: runExtra},
	{Name: "git-subtree-push", Handle: runSubtreePush},
}

// Handler returns the handler that git.toml names, or nil.
func (m *Memory) Handler(name string) invoke.Handler {
	if name == "review-checkout" {
		return m.runReviewCheckout
	}
	for _, s := range subcommands {
		if s.name == name {
			return func(c *invoke.Call) { m.run(c, s.run) }
		}
	}
	return nil
}

var subcommands = []struct {
	name string
	run  func(*command)
}{
	{"git", func(*command) {}},
	{"git-abort", runAbort},
	{"git-add", runAdd},
	{"git-add-commits", addCommits},
	{"git-alias", runAlias},
	{"git-am", runAm},
	{"git-apply", runApply},
	{"git-branch", runBranch},
	{"git-checkout", runCheckout},
	{"git-checkout-index", runCheckoutIndex},
	{"git-cherry-pick", runCherryPick},
	{"git-clean", runClean},
	{"git-clone", runClone},
	{"git-commit", runCommit},
	{"git-config", runConfig},
	{"git-credential", runCredential},
	{"git-current-branch", runCurrentBranch},
	{"git-diff", runDiff},
	{"git-fetch", runFetch},
	{"git-gc", runGC},
	{"git-grep", runGrep},
	{"git-history-drop", runHistoryDrop},
	{"git-init", runInit},
	{"git-list", runList},
	{"git-ls-remote", runLsRemote},
	{"git-merge", runMerge},
	{"git-merge-abort", runMergeAbort},
	{"git-move-head", runMoveHead},
	{"git-mv", runMv},
	{"git-pull", runPull},
	{"git-push", runPush},
	{"git-read-tree", runReadTree},
	{"git-rebase", runRebase},
	{"git-rebase-abort", runRebaseAbort},
	{"git-refs-delete", runRefsDelete},
	{"git-remote-remove", runRemoteRemove},
	{"git-remote-set", runRemoteSet},
	{"git-remote-update", runRemoteUpdate},
	{"git-reset", runReset},
	{"git-restore", runRestore},
	{"git-rev-parse", runRevParse},
	{"git-rm", runRm},
	{"git-set-head", runSetHead},
	{"git-show", runShow},
	{"git-sparse", runSparseCheckout},
	{"git-stash", runStash},
	{"git-stash-apply", runStashApply},
	{"git-stash-branch", runStashBranch},
	{"git-stash-clear", runStashClear},
	{"git-stash-drop", runStashDrop},
	{"git-stash-pop", runStashPop},
	{"git-stash-push", runStashPush},
	{"git-stash-save", runStashSave},
	{"git-submodule-add", runSubmoduleAdd},
	{"git-submodule-deinit", runSubmoduleDeinit},
	{"git-submodule-foreach", runSubmoduleForeach},
	{"git-submodule-update", runSubmoduleUpdate},
	{"git-switch", runSwitch},
	{"git-tag", runTag},
	{"git-update-index", runUpdateIndex},
	{"git-update-ref", runUpdateRef},
	{"git-worktree-add", runWorktreeAdd},
	{"git-worktree-prune", runWorktreePrune},
	{"git-worktree-remove", runWorktreeRemove},
}

// run runs a subcommand in each folder that the call may be in.
func (m *Memory) run(c *invoke.Call, subcommand func(*command)) {
	if runEachSpelling(c) {
		return
	}
	c.Print(c.Values.Map(c.Values.Alternatives(c.Proc.Dir), func(dir string) string {
		g := m.newCommand(c, dir)
		if runConfiguredPrograms(g); !asksForUsage(g) {
			subcommand(g)
			showWithheld(g)
			noteChange(g)
		}
		noteBranches(g)
		if output, printed := g.call.Output(); printed {
			return output
		} else if g.args.Prints == programs.PrintsName {
			return g.proc.Unknown(value.Name) + "\n"
		}
		return secrets.Untainted(g.proc, g.proc.Stdin.Text)
	}))
}

// noteChange records, once, that the line changes the index, HEAD or the stashes of another checkout.
func noteChange(g *command) {
	if r := g.found; r != nil && !r.noted && (r.indexChanged || r.stashesChanged || len(r.heads) > 0) {
		if r.noted = true; g.proc.Remote != nil || !g.paths.Within(g.proc.Project(), r.top) {
			g.proc.ChangeCheckout(r.top)
		}
	}
}

// runEachSpelling runs the command again for each value of an operand that may be a flag.
// It reports whether there is such an operand.
func runEachSpelling(c *invoke.Call) bool {
	isFlag := func(text string) bool { return strings.HasPrefix(text, "-") }
	for i, operand := range c.Args.Operands {
		choices := c.Values.First(operand.Text).Choices
		if len(operand.Text) != len(value.Top) || c.Args.Dashes >= 0 && i >= c.Args.Dashes ||
			len(choices) > limit.States || !slices.ContainsFunc(choices, isFlag) {
			continue
		}
		before, after := withoutDirs(c.Words[:operand.Index], c.Args.Flags), c.Words[operand.Index+1:]
		c.Print(c.Values.Map(choices, func(choice string) string {
			return c.Proc.Exec(process.Detached(slices.Concat(before, process.Words(strings.Fields(choice)...), after)))
		}))
		return true
	}
	return false
}

// withoutDirs returns the first words of a command for running it again, after -C has been followed.
func withoutDirs(words []process.Word, flags []programs.Flag) []process.Word {
	words = slices.Clone(words)
	for _, flag := range flags {
		if flag.Role == programs.Dir && flag.Detached {
			words[flag.Index+1].Text = "."
		}
	}
	return words
}

func asksForUsage(g *command) bool {
	last := len(g.call.Words) - 1
	return g.call.Words[last].Text == "-h" &&
		slices.ContainsFunc(g.args.Flags, func(f programs.Flag) bool { return !f.Described && f.Index == last })
}
