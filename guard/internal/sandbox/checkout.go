package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

// A Checkout is a git command that brings files from other commits into the work tree, such as a merge.
// If it met a protected file, git would stop halfway.
type Checkout struct {
	// Name is the command without its arguments. Dir is empty if it is not known.
	Name string `json:"name"`
	Dir  string `json:"dir,omitempty"`
	// Revisions may name the commits that it moves to or replays. Unforeseen is set if there may be others.
	Revisions  []string `json:"revisions,omitempty"`
	Unforeseen bool     `json:"unforeseen,omitempty"`
	// Reverts is set if it undoes uncommitted changes, if only for a while.
	Reverts bool `json:"reverts,omitempty"`
	// Submodules is set if it works on those.
	Submodules bool `json:"submodules,omitempty"`
}

// prepareCheckouts sees to it that no checkout stops halfway. If one may change protected files, a line that is
// known gets those files opened, and any other line is refused.
func (p *planner) prepareCheckouts() {
	if len(p.request.Line.Checkouts) == 0 {
		return
	}
	closed := maps.Clone(p.regions)
	for repo, paths := range p.obstacles() {
		var checkouts []Checkout
		for _, c := range p.request.Line.Checkouts {
			at := p.ws.RepoOf(p.ws.Resolve(c.Dir))
			switch {
			case c.Dir == "" || at != nil && at.Top == repo.Top:
				if c.Name != "git submodule" {
					checkouts = append(checkouts, c)
				}
			// A setting can make any checkout enter the submodules.
			case at != nil && fspath.Host().Within(repo.GitDir, at.GitDir+"/modules") && (c.Submodules || p.request.Line.Known):
				checkouts = append(checkouts, Checkout{Name: c.Name, Unforeseen: true})
			}
		}
		if len(checkouts) > 0 {
			p.prepareRepository(repo, paths, checkouts, closed)
		}
	}
}

// obstacles returns the paths of each work tree that git could not create, replace or remove.
func (p *planner) obstacles() map[*workspace.Repo][]string {
	found := map[*workspace.Repo][]string{}
	add := func(path string) {
		repo := p.ws.RepoOf(filepath.Dir(path))
		if repo != nil && p.inTrees(repo.Top) && p.at(repo.GitDir).Access == Writable && !strings.Contains(path+"/", "/.git/") {
			found[repo] = append(found[repo], path)
		}
	}
	for path, region := range p.regions {
		if region.Access != Writable && p.at(filepath.Dir(path)).Access == Writable {
			add(path)
		}
	}
	for path, pinned := range p.pinned {
		if pinned && !isFolder(path) && p.at(path).Access == Writable {
			add(path)
		}
	}
	for _, w := range p.plan.Watched {
		if w.Rule != policyRule {
			add(w.Path)
		}
	}
	return found
}

func (p *planner) prepareRepository(repo *workspace.Repo, paths []string, checkouts []Checkout, closed regions) {
	slices.Sort(paths)
	tracked := p.tracked(paths)
	hidden := func(path string) bool { return p.at(path).Access == Hidden }
	// A commit is not expected to bring a file that is untracked here, or a folder that is hidden as a whole.
	likely := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return (hidden(path) || !isFolder(path)) && !holdsAny(path, tracked)
	})
	revisions := p.resolveRevisions(repo, checkouts)
	i := slices.IndexFunc(checkouts, func(c Checkout) bool { return c.Unforeseen })
	atStake := likely
	if i < 0 || len(likely) == 0 {
		i, atStake = 0, p.changedBy(repo, revisions, paths)
	}
	if reverts := slices.IndexFunc(checkouts, func(c Checkout) bool { return c.Reverts }); reverts >= 0 && len(atStake) == 0 {
		// To git, a hidden file looks changed.
		changed, _ := status(p.ws, repo, likely)
		i, atStake = reverts, slices.DeleteFunc(slices.Sorted(maps.Keys(tracked)), func(path string) bool {
			return !hidden(path) && (changed[path] == "" || p.isFree(path))
		})
	}
	if len(atStake) == 0 {
		return
	}
	if !p.request.Line.Known {
		p.refuse("`%s` may have to change %s, which the sandbox protects while other programs run, and would stop halfway. "+
			"Run the git commands on a line of their own, and then the rest", checkouts[i].Name, p.list(atStake))
		return
	}
	opened, err := p.openForGit(repo, likely, tracked, closed)
	if err != nil {
		p.refuse("git cannot tell the state of %s: %v", p.list(likely), err)
		return
	}
	p.plan.opened = append(p.plan.opened, opened)
	stillClosed := slices.DeleteFunc(slices.Concat(paths, opened.kept), func(path string) bool { return !hidden(path) })
	if blocked := p.changedBy(repo, revisions, stillClosed); len(blocked) > 0 {
		p.refuse("`%s` would replace %s, which the sandbox hides and git has no copy of. Ask the user to run it", checkouts[i].Name, p.list(blocked))
	}
}

// isFree reports whether git can replace a file.
func (p *planner) isFree(path string) bool {
	return p.at(path).Access == Writable && p.at(filepath.Dir(path)).Access == Writable && !p.pinned[path]
}

// resolveRevisions returns the commits that the checkouts name. A word that names none may be a remote's branch.
func (p *planner) resolveRevisions(repo *workspace.Repo, checkouts []Checkout) (commits []string) {
	var names, remote []string
	for _, c := range checkouts {
		for _, revision := range c.Revisions {
			names = append(names, strings.ReplaceAll(revision, "\n", "")+"^{commit}")
		}
	}
	if len(names) == 0 {
		return nil
	}
	// A name that git cannot parse ends the whole batch, so each is asked for alone.
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if out, err := p.ws.Git(repo.Top, "rev-parse", "--verify", "--quiet", "--end-of-options", name); err == nil {
			commits = append(commits, strings.TrimSpace(out))
		} else if !strings.ContainsAny(strings.TrimSuffix(name, "^{commit}"), "@^") {
			remote = append(remote, "refs/remotes/*/"+strings.TrimSuffix(name, "^{commit}"))
		}
	}
	if len(remote) > 0 {
		out, _ := p.ws.Git(repo.Top, append([]string{"for-each-ref", "--format=%(objectname)"}, remote...)...)
		commits = append(commits, strings.Fields(out)...)
	}
	return commits
}

// changedBy returns the protected files, at or under the paths, that any commit between HEAD and one of the
// given commits changes. If git cannot tell, it returns the paths.
func (p *planner) changedBy(repo *workspace.Repo, commits, paths []string) (changed []string) {
	if len(paths) == 0 {
		return nil
	}
	for _, commit := range commits {
		args := []string{"log", "--format=", "--name-only", "-z", "--no-renames", "--full-history", "--root", "-c", "HEAD..." + commit, "--"}
		out, err := p.ws.Git(repo.Top, append(args, pathspecs(repo, paths)...)...)
		if err != nil {
			return paths
		}
		for _, name := range workspace.Records(out) {
			path := filepath.Join(repo.Top, name)
			if !p.isFree(path) || !exists(path) && slices.ContainsFunc(paths, func(glob string) bool { return matchesWatched(glob, path) }) {
				changed = append(changed, path)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(changed)))
}

// pathspecs names paths to git. Only a watched path, which does not exist, can be a glob.
func pathspecs(repo *workspace.Repo, paths []string) (specs []string) {
	for _, path := range paths {
		if strings.Contains(filepath.Base(path), "*") && !exists(path) {
			path = filepath.Dir(path)
		}
		specs = append(specs, ":(literal)"+repo.Rel(path))
	}
	return specs
}

func holdsAny(dir string, files map[string]string) bool {
	for file := range files {
		if fspath.Host().Within(file, dir) {
			return true
		}
	}
	return false
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// list names a few paths for a message.
func (s *Sandbox) list(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = phrase.Path(s.ws, path)
	}
	return display.List(names, maxNames)
}
