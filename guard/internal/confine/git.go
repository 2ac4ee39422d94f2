package confine

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/sandbox/gitconfig"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse"
)

// What git's subcommands need from the sandbox.
const (
	// withoutHooks run none of the hooks that a project usually has.
	withoutHooks = "branch clean config fetch mv remote reset restore rm stash tag"
	// withoutSettings never change the repository's settings.
	withoutSettings = "add am apply cherry-pick clean clone commit merge rebase reset restore revert stash tag"
	// foreseeable are the checkouts that name their commits, and unforeseeable the others.
	foreseeable   = "checkout cherry-pick merge rebase reset revert stash switch"
	unforeseeable = "am bisect pull read-tree sparse-checkout submodule"
	// forgeClients run git themselves.
	forgeClients   = "gh glab"
	forgeCheckouts = "checkout co merge sync develop"
)

// A gitUse collects what the git commands of a line need.
type gitUse struct {
	line      *sandbox.Line
	runsHooks bool
	// movedRefs is set once the line may have changed what a name stands for, and stashed once it has made a stash.
	movedRefs, stashed bool
	// starts are the commits at which the line makes branches and tags.
	starts []string
}

// A gitCommand is one run of git.
type gitCommand struct {
	*shellparse.Command
	name     string
	operands []string
	unknown  bool
}

func (c gitCommand) has(flags string) bool { return hasFlag(c.Command, flags) }

func hasFlag(c *shellparse.Command, flags string) bool {
	return slices.ContainsFunc(c.Flags, func(f shellparse.Flag) bool { return wellknown.ListHasAny(flags, f.Names) })
}

func (c gitCommand) firstIs(words string) bool {
	return len(c.operands) > 0 && wellknown.ListHas(words, c.operands[0])
}

// add notes a command, and reports whether it is git, or a client of a forge, doing something that guard knows.
func (g *gitUse) add(e shellparse.Effect) bool {
	c := gitCommand{Command: e.Command}
	if c.Program != "git" && !wellknown.ListHas(forgeClients, c.Program) || len(c.Words) == 0 {
		return false
	}
	if c.ReadOnly {
		return true
	}
	c.name = c.Words[0].Text
	for _, word := range c.Words[1:] {
		c.operands, c.unknown = append(c.operands, word.Text), c.unknown || word.Unknown
	}
	if c.Program != "git" {
		g.runsHooks, g.movedRefs, g.settings().AnyAddress = true, true, true
		if c.firstIs(forgeCheckouts) {
			g.line.Checkouts = append(g.line.Checkouts, sandbox.Checkout{Name: c.Program + " " + c.name + " " + c.operands[0], Dir: e.Dir, Unforeseen: true})
		}
		return c.Described
	}
	g.runsHooks = g.runsHooks || !wellknown.ListHas(withoutHooks, c.name) && (c.name != "worktree" || c.firstIs("add"))
	if !wellknown.ListHas(withoutSettings, c.name) {
		g.addSettings(c)
	}
	g.line.RemovesWorkTree = g.line.RemovesWorkTree || c.name == "worktree" && c.firstIs("remove")
	g.addCheckout(c, e.Dir)
	return c.Described
}

func (g *gitUse) settings() *gitconfig.Admitted {
	if g.line.Settings == nil {
		g.line.Settings = &gitconfig.Admitted{}
	}
	return g.line.Settings
}

// addSettings admits the settings that the command spells out, since the verdict has covered them.
func (g *gitUse) addSettings(c gitCommand) {
	admitted, args := g.settings(), c.operands
	switch {
	case wellknown.ListHas("remote push pull fetch", c.name):
		admitted.AnyAddress = admitted.AnyAddress || c.name == "remote" && c.unknown
		for _, word := range args {
			admitted.Address(word)
		}
	case c.name != "config" || c.has("global system file blob get get-all get-regexp") || c.firstIs("get list"):
	case c.firstIs("unset remove-section") && len(args) > 1:
		admitted.Unset(args[1])
	case c.has("unset unset-all remove-section") && len(args) > 0:
		admitted.Unset(args[0])
	case c.firstIs("set") && len(args) > 2:
		admitted.Set(args[1], args[2])
	case len(args) > 1:
		admitted.Set(args[0], args[1])
	}
}

func (g *gitUse) addCheckout(c gitCommand, dir string) {
	checkout := sandbox.Checkout{Name: "git " + c.name, Dir: dir, Submodules: c.name == "submodule" || c.has("recurse-submodules")}
	switch {
	case wellknown.ListHas("fetch remote update-ref", c.name):
		g.movedRefs = true
		return
	case wellknown.ListHas("branch tag", c.name):
		g.starts, g.movedRefs = append(g.starts, c.operands...), g.movedRefs || c.unknown
		return
	case c.name == "reset" && !c.has("hard merge keep"), c.name == "stash" && c.firstIs("list show drop clear create store"),
		c.name == "submodule" && !c.firstIs("update deinit"), wellknown.ListHas("bisect sparse-checkout", c.name) && c.firstIs("list log"):
		return
	case wellknown.ListHas(unforeseeable, c.name):
		checkout.Unforeseen, g.movedRefs = true, true
	case wellknown.ListHas(foreseeable, c.name):
		checkout.Revisions = g.revisions(c)
		checkout.Reverts = wellknown.ListHas("reset rebase stash", c.name) || c.has("force discard-changes autostash")
		// After an earlier checkout, HEAD is no longer what git would answer now.
		fromHead := len(g.line.Checkouts) > 0 && slices.ContainsFunc(c.operands, func(word string) bool {
			return strings.HasPrefix(word, "HEAD") && word != "HEAD" || strings.HasPrefix(word, "@")
		})
		checkout.Unforeseen = c.unknown && c.name != "stash" || fromHead || c.has("continue abort skip root") ||
			g.movedRefs && len(checkout.Revisions) > 0 && c.name != "stash"
	default:
		return
	}
	g.line.Checkouts = append(g.line.Checkouts, checkout)
}

// revisions returns the words that may name the commits which a checkout moves to or replays.
func (g *gitUse) revisions(c gitCommand) (revisions []string) {
	operands := c.operands
	for _, flag := range c.Flags {
		if slices.Contains(flag.Names, "onto") {
			operands = append(operands, flag.Value)
		}
	}
	switch {
	case c.name == "stash" && !c.firstIs("pop apply branch"):
		g.stashed = true
		return nil
	case c.name == "stash":
		if len(operands) == 1 && g.stashed {
			return nil
		}
		last := operands[len(operands)-1]
		return []string{"stash", last, "stash@{" + last + "}"}
	case wellknown.ListHas("merge rebase", c.name) && len(c.operands) == 0:
		revisions = []string{"@{upstream}"}
		for _, earlier := range g.line.Checkouts {
			for _, branch := range earlier.Revisions {
				revisions = append(revisions, branch+"@{upstream}")
			}
		}
	}
	for _, word := range operands {
		if word == "-" {
			word = "@{-1}"
		}
		for end := range strings.SplitSeq(strings.ReplaceAll(word, "...", ".."), "..") {
			if revisions = append(revisions, end); wellknown.ListHas("cherry-pick revert", c.name) {
				revisions = append(revisions, end+"^")
			}
		}
	}
	return revisions
}

// finish allows for checkouts of the branches that the line makes.
func (g *gitUse) finish() {
	for i, checkout := range g.line.Checkouts {
		if len(checkout.Revisions) > 0 {
			g.line.Checkouts[i].Revisions = append(checkout.Revisions, g.starts...)
		}
	}
}
