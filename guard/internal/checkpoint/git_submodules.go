package checkpoint

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// A command that recurses moves HEAD in a superproject and in all its submodules, even if only one of them has
// work to lose. A command that removes a submodule keeps its git folder, but may change what that says about the
// work tree.

// submoduleRecords are the files of a submodule's git folder that describe its work tree.
var submoduleRecords = []string{"HEAD", "index", "config"}

func hasSubmodules(repo *workspace.Repo) bool {
	return repo != nil && workspace.Exists(filepath.Join(repo.Top, ".gitmodules"))
}

// superproject returns the repository whose git folder holds repo's, and repo's name there. It returns nil if repo
// is not such a submodule.
func superproject(ws *workspace.Workspace, repo workspace.Repo) (*workspace.Repo, string) {
	if parent := ws.RepoOf(filepath.Dir(repo.Top)); parent != nil {
		if name, ok := system.Paths().Rel(repo.GitDir, filepath.Join(parent.GitDir, "modules")); ok {
			return parent, filepath.ToSlash(name)
		}
	}
	return nil, ""
}

// outermost returns the top repository of the project that has repo as a submodule at any depth, or else repo.
func outermost(ws *workspace.Workspace, repo *workspace.Repo) *workspace.Repo {
	parent := ws.RepoOf(filepath.Dir(repo.Top))
	if parent == repo || !hasSubmodules(parent) || ws.Place(parent.Top) != rules.Project {
		return repo
	}
	return outermost(ws, parent)
}

// recurses reports whether the words of git commands could make them check out submodules.
func recurses(ws *workspace.Workspace, repo *workspace.Repo, words []text) bool {
	if !hasSubmodules(repo) {
		return false
	}
	if slices.ContainsFunc(words, func(word text) bool {
		return word == "submodule" || strings.HasPrefix(string(word), "--recurse") ||
			strings.HasPrefix(string(word), "submodule.recurse")
	}) {
		return true
	}
	if !slices.ContainsFunc(words, checksOut) {
		return false
	}
	out, _ := ws.Git(repo.Top, "config", "--type=bool", "--get", "submodule.recurse")
	return out == "true\n"
}

// reachSubmodules adds an impact on each submodule that is checked out, with the commits that it may be moved to.
// It ignores errors: if git fails, so will the action.
func (impact *repoImpact) reachSubmodules(ws *workspace.Workspace, impactOn func(dir string) *repoImpact) {
	top := impact.repo.Top
	if !hasSubmodules(impact.repo) {
		return
	}
	submodules := map[string]*repoImpact{}
	entries, _ := gitstate.ReadIndex(ws.GitIn(top))
	for _, entry := range entries {
		path := filepath.Join(top, string(entry.Path))
		if entry.Mode != gitstate.GitlinkMode || ws.RepoOf(path).Top != path {
			continue
		}
		sub := impactOn(path)
		sub.recorded = append(sub.recorded, entry.Object)
		submodules[string(entry.Path)] = sub
	}
	names := slices.Sorted(maps.Keys(submodules))
	if len(names) == 0 {
		return
	}
	git := ws.GitIn(top).WithEnv(impact.repo.Env()...)
	for _, commit := range slices.Concat(commitsNamed(ws, top, append([]text{"HEAD"}, impact.targets...)), impact.recorded) {
		out, _ := git.Run(slices.Concat([]string{"ls-tree", "-z", commit, "--"}, names)...)
		for _, record := range workspace.Records(out) {
			head, name, _ := strings.Cut(record, "\t")
			object, isGitlink := strings.CutPrefix(head, gitstate.GitlinkMode+" commit ")
			if sub := submodules[name]; sub != nil && isGitlink {
				sub.recorded = append(sub.recorded, object)
			}
		}
	}
	for _, name := range names {
		submodules[name].reachSubmodules(ws, impactOn)
	}
}

// submoduleSettings returns what a superproject's configuration says of a submodule, which git submodule deinit
// removes.
func submoduleSettings(ws *workspace.Workspace, parent *workspace.Repo, name string) (settings []text) {
	out, _ := ws.GitIn(parent.Top).Run("config", "--local", "-z", "--get-regexp", `^submodule\.`)
	for _, setting := range workspace.Records(out) {
		if sectionOf(setting) == "submodule."+name {
			settings = append(settings, text(setting))
		}
	}
	return settings
}

// registerSubmodule puts back those settings, unless the superproject has some.
func (u *Undo) registerSubmodule(saved *repoState) error {
	parent, name := superproject(u.ws, workspace.Repo{Top: string(saved.Top), GitDir: string(saved.GitDir)})
	if parent == nil || len(submoduleSettings(u.ws, parent, name)) > 0 {
		return nil
	}
	return addSettings(u.ws.GitIn(parent.Top), saved.Settings)
}
