package git

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Memory is what earlier git commands of the line may have changed. Its zero value is ready to use.
// A checkpoint saves the repository as it is before the line, so the question is always which of
// the work that exists now may be gone at the end.
type Memory struct {
	repos map[string]*pending // by work tree
	// settings were written to some configuration file.
	settings []setting
}

// A pending is what the line may have done to one repository.
type pending struct {
	top string
	// linkedTo is the repository of a work tree that the line adds.
	linkedTo string
	// clonedFrom is the URL of a repository that the line clones.
	clonedFrom string

	indexChanged, refsChanged, stashesChanged bool
	// noted reports that those changes have an effect in the log.
	noted bool
	// committed reports that unsaved work may have gone into a commit, and is lost with that.
	committed bool
	// tracksIgnored reports that ignored files may have been added.
	tracksIgnored bool
	// stagings are the commands that have added files since the last commit.
	stagings []staging
	// storedHeads caches [storedHead] by folder.
	storedHeads map[string]string
	// heads are the branches that the line switches to, in order; "" is a detached HEAD.
	heads []string
	// headsAt has the length of the log at each of those switches.
	headsAt []int
	// dropped are the refs that no longer hold their commits.
	dropped []string
	// renamed maps a ref's new name to the one that it has now.
	renamed map[string]string
	// stashed records the loss of the changes that the line has put in a stash.
	stashed []func(*command)
	// inTreeOnly drops the refs and stashes whose content the line has left in the work tree alone.
	inTreeOnly []func(*command)
}

func (m *Memory) of(top string) *pending {
	if m.repos == nil {
		m.repos = map[string]*pending{}
	}
	if m.repos[top] == nil {
		m.repos[top] = &pending{top: top, renamed: map[string]string{}, storedHeads: map[string]string{}}
	}
	return m.repos[top]
}

// moveHead records that HEAD may name another commit, and the index follow it.
func (r *pending) moveHead() { r.indexChanged, r.refsChanged = true, true }

// switchVariable names the variable that counts the heads up to the last switch that surely succeeded.
// No shell can spell its name.
func (r *pending) switchVariable() string { return "git switch " + r.top }

// switchTo records that HEAD goes to a branch if the command succeeds.
func switchTo(g *command, branch string) {
	r := g.repo()
	mayBeOn(g, branch)
	if !g.proc.InLoop { // or the loop would reach no fixed point
		g.call.OnSuccess(r.switchVariable(), strconv.Itoa(len(r.heads)))
	}
}

// mayBeOn records that HEAD may go to a branch.
func mayBeOn(g *command, branch string) {
	r := g.repo()
	r.heads, r.headsAt = append(r.heads, branch), append(r.headsAt, len(g.proc.Origins))
}

// nonEmpty removes the empty strings from a list, such as a detached HEAD from branches.
func nonEmpty(list []string) []string {
	return slices.DeleteFunc(list, func(text string) bool { return text == "" })
}

// branches returns each branch that HEAD may be on at this point; "" is a detached HEAD.
func (g *command) branches() []string {
	r := g.repo()
	switches, _ := g.proc.Env.Lookup(r.switchVariable())
	if n, err := strconv.Atoi(switches.Value); err == nil {
		return g.values.Each(r.heads[n-1:]...)
	}
	if r.linkedTo != "" {
		return g.values.Each(r.heads...)
	}
	return append(g.values.Each(r.heads...), branchNow(g))
}

func branchNow(g *command) string {
	if ref, ok := g.query("symbolic-ref", "--quiet", "HEAD"); ok {
		return strings.TrimPrefix(ref, branchPrefix)
	}
	if _, detached := g.query("rev-parse", "--quiet", "--verify", "HEAD"); detached {
		return ""
	}
	return g.proc.Unknown(value.Subpath)
}

// printLazily prints a value that is computed only if it is needed, from what the line has done up to here.
func printLazily(g *command, compute func(then *command) string) {
	then := new(*g)
	then.found = new(*g.repo())
	then.found.pending = new(*g.repo().pending)
	g.call.Print(g.proc.Lazy("", func() string { return compute(then) }))
}
