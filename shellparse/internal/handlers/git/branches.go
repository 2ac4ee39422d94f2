package git

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// maxPointerBytes bounds git's one-line files, such as HEAD.
const maxPointerBytes = 8 << 10

// CheckedOut returns each branch that may be checked out when an effect takes place: in the repository that holds
// the path, or else the working directory, or else the project. "" is a detached HEAD, or no repository.
func (m *Memory) CheckedOut(o process.Origin, path string) []string {
	places := []string{path}
	if o.Remote == nil {
		for _, dir := range o.Values.Alternatives(o.Dir) {
			if !value.Known(dir) && path == "" {
				return []string{value.Top}
			}
			places = append(places, o.Files.Resolve(dir, true))
		}
	}
	var branches []string
	for i, place := range append(places, o.Project()) {
		// Each folder that the command may be in counts, but the project only if no other has a repository.
		if i == len(places) && branches != nil {
			break
		}
		if r := m.holding(o.Process, place); r != nil {
			if branches = append(branches, r.branchesAt(o)...); i == 0 {
				break
			}
		}
	}
	return value.OrElse(branches, "")
}

// holding returns the innermost repository that holds a resolved path, or nil.
func (m *Memory) holding(p process.Process, path string) *repository {
	if !p.Paths.IsAbs(path) || !value.Known(path) {
		return nil
	}
	for dir := range p.Paths.Upward(path) {
		switch dotGit := p.Paths.Join(dir, ".git"); {
		case p.Files.WasThere(dotGit):
			return &repository{top: dir, dir: dir, pending: m.of(dir)}
		case p.Files.Made(dotGit) != nil:
			return &repository{top: dir, pending: m.of(dir)}
		}
	}
	return nil
}

// branchesAt is [command.branches] for an earlier point of the line.
func (r *repository) branchesAt(o process.Origin) []string {
	heads := r.heads
	if !o.InLoop { // in a loop, a later switch comes before the next round
		before, _ := slices.BinarySearch(r.headsAt, o.At+1)
		heads = heads[:before]
	}
	switches, _ := o.Env.Lookup(r.switchVariable())
	if n, err := strconv.Atoi(switches.Value); err == nil && n <= len(heads) {
		return o.Values.Each(heads[n-1:]...)
	}
	if r.linkedTo != "" {
		return o.Values.Each(value.OrElse(heads, r.heads...)...)
	}
	stored, isRead := r.storedHeads[r.dir]
	if !isRead {
		stored = storedHead(o.Process, r.dir)
		r.storedHeads[r.dir] = stored
	}
	return append(o.Values.Each(heads...), stored)
}

// storedHead returns the branch that is checked out now. It reads HEAD itself, since starting git takes as long as
// judging an action.
func storedHead(p process.Process, dir string) string {
	if dir == "" {
		return value.Top
	}
	read := func(path string) string {
		text, _ := p.World.ReadFile(path, maxPointerBytes) // git is asked about whatever cannot be read
		return strings.TrimSpace(string(text))
	}
	gitDir := p.Paths.Join(dir, ".git")
	if elsewhere, ok := strings.CutPrefix(read(gitDir), "gitdir: "); ok {
		gitDir = p.InDir(dir).Abs(elsewhere)
	}
	// With reftables, the file names a branch that cannot exist.
	if name, ok := strings.CutPrefix(read(p.Paths.Join(gitDir, "HEAD")), "ref: "+branchPrefix); ok && name != ".invalid" {
		return name
	}
	if ref, err := p.World.Git(dir, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		return strings.TrimPrefix(strings.TrimSpace(ref), branchPrefix)
	}
	if _, err := p.World.Git(dir, "rev-parse", "--quiet", "--verify", "HEAD"); err == nil {
		return ""
	}
	return value.Top
}

// noteBranches states which branches a subcommand works on: those that it has named, or else the one checked out
// in its repository, which need not be that of the shell's folder.
func noteBranches(g *command) {
	g.proc.OnBranches(g.call.Effect(), g.onto != nil, func(o process.Origin) []string {
		if g.onto != nil {
			return g.onto
		}
		return g.repo().branchesAt(o)
	})
}

// pushedBranches returns the remote's branches that a push may change. Any other ref counts as "".
func pushedBranches(g *command, remote string) []string {
	anyBranch := g.args.Has("--mirror") || g.enabled("remote."+remote+".mirror")
	for i, word := range g.call.OperandWords() {
		// An unknown word may be a flag such as --all, or hold a colon and a branch.
		isRefspec := i > 0 || word.Splits || len(g.args.Operands) == 1
		anyBranch = anyBranch || isRefspec && slices.ContainsFunc(g.values.Alternatives(word.Text), func(text string) bool {
			_, target, paired := strings.Cut(text, ":")
			if paired && !word.Splits {
				text = target
			}
			return g.values.Shape(text) > value.Subpath
		})
	}
	if anyBranch {
		return []string{value.Top}
	}
	branches := []string{""}
	for _, ref := range pushedRefs(g, remote) {
		name := strings.ReplaceAll(ref.name, "*", value.Top)
		if branch, ok := strings.CutPrefix(name, branchPrefix); ok {
			branches = append(branches, branch)
		} else if known, _, open := strings.Cut(value.Fill(name, "*"), "*"); open && strings.HasPrefix(branchPrefix, known) {
			branches = append(branches, value.Top)
		}
	}
	return value.OrElse(branches[1:], "")
}

// rememberUpstream records `git branch --set-upstream-to`, which a later push may follow.
func rememberUpstream(g *command, branches []string) {
	upstream := strings.TrimPrefix(strings.TrimPrefix(g.args.Value("--set-upstream-to"), "refs/"), "remotes/")
	if _, name, ok := strings.Cut(upstream, "/"); ok {
		upstream = name
	}
	for _, branch := range value.OrElse(branches, g.branches()...) {
		rememberSetting(g, "branch."+branch+".merge", branchPrefix+upstream)
	}
}

// runReviewCheckout is `gh pr checkout` and its likes. Only the forge knows the branch.
func (m *Memory) runReviewCheckout(c *invoke.Call) {
	g := m.newCommand(c, c.Proc.Dir)
	mayBeOn(g, g.proc.Unknown(value.Subpath))
}
