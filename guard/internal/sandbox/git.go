package sandbox

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
)

const gitRule = "persistence.git"

// shareRepository makes the repository of a linked work tree or a submodule writable, since that lies
// outside the project. It also protects git's settings and hooks, and the files that tell git where to find them.
func (p *planner) shareRepository() {
	repo := p.ws.Repo
	if repo == nil || repo.Top != p.ws.Root {
		return
	}
	if p.at(repo.Top).Access != Writable && p.at(repo.Top+"/.git").Access != Writable {
		return
	}
	protected := []string{repo.GitDir + "/commondir"}
	isLinked := repo.GitDir != repo.Top+"/.git" && isRepositoryOf(repo)
	if isLinked {
		if p.at(repo.CommonDir).Rule == outsideRule {
			p.set(repo.CommonDir, Writable, "")
		}
		protected = append(protected, repo.Top+"/.git", repo.GitDir+"/gitdir", repo.CommonDir+"/hooks")
	}
	if isLinked || p.at(repo.CommonDir+"/config").Rule == gitRule {
		protected = append(protected, p.otherSettings(repo)...)
	}
	for _, path := range protected {
		path = p.facts.Resolve(path)
		approves := func(a rules.Approval) bool {
			return fspath.Host().Within(a.Path, path) || a.Path == repo.Top+"/.git"
		}
		switch {
		case slices.ContainsFunc(p.request.Approved, approves):
		case exists(path):
			if path != repo.GitDir {
				p.narrow(path, ReadOnly, gitRule)
			}
		case p.at(path).Access == Writable:
			p.plan.Watched = append(p.plan.Watched, Region{path, ReadOnly, gitRule})
		}
	}
}

// otherSettings returns the files of settings and the hooks of a repository and its submodules, and what leads
// its work trees to them. It leaves out the work trees that are gone or about to go, so that git can remove them.
func (p *planner) otherSettings(repo *workspace.Repo) (paths []string) {
	for _, file := range p.plan.settings {
		if filepath.Base(file) == "config" {
			paths = append(append(paths, file), matches(filepath.Dir(file)+"/hooks")...)
		} else if filepath.Base(filepath.Dir(filepath.Dir(file))) != "worktrees" {
			paths = append(paths, file)
		}
	}
	for _, top := range p.ws.Worktrees() {
		tree := p.ws.RepoOf(top)
		if tree.GitDir == repo.CommonDir {
			continue
		}
		if top != repo.Top && p.request.Line.deletes(top) {
			paths = slices.DeleteFunc(paths, func(path string) bool { return fspath.Host().Within(path, tree.GitDir) })
			continue
		}
		paths = append(append(paths, tree.GitDir+"/commondir"), matches(tree.GitDir+"/"+worktreeConfig)...)
		if !p.request.Line.Plain { // `git worktree move` and `repair` write this
			paths = append(paths, top+"/.git")
		}
	}
	return paths
}

// isRepositoryOf checks that a repository points back to the work tree that names it.
// Otherwise a forged .git file could make any repository writable.
func isRepositoryOf(repo *workspace.Repo) bool {
	if repo.GitDir == repo.CommonDir {
		above, _, isSubmodule := strings.Cut(repo.GitDir, "/.git/modules/")
		return isSubmodule && fspath.Host().Within(repo.Top, above)
	}
	back, err := state.ReadFile(repo.GitDir + "/gitdir")
	named := strings.TrimSpace(string(back))
	if !filepath.IsAbs(named) {
		named = filepath.Join(repo.GitDir, named)
	}
	return err == nil && filepath.Dir(repo.GitDir) == repo.CommonDir+"/worktrees" &&
		workspace.Resolve(named) == repo.Top+"/.git"
}

// committedSecrets finds the files, hidden by a built-in rule, whose content git would show anyway.
// Hiding them would break `git add -A`, and the tests that come with their own keys.
func (p *planner) committedSecrets() map[string]bool {
	var secrets []string
	for _, b := range p.plan.bounds.Paths {
		if b.Secret && b.Type.IsRegular() && p.inTrees(b.Path) && !p.hiddenByUser(b.Path) {
			secrets = append(secrets, b.Path)
		}
	}
	committed := map[string]bool{}
	for path, object := range p.tracked(secrets) {
		committed[path] = workspace.HasContent(path, object)
	}
	return committed
}

func (p *planner) hiddenByUser(path string) bool {
	return slices.ContainsFunc(p.plan.bounds.Paths, func(b rules.Bound) bool {
		return b.Type.IsDir() && b.Read != "" && fspath.Host().Within(path, b.Path)
	})
}

// tracked returns the blob of each file in git's index, at or under the paths.
// If git fails it returns none, so that more stays hidden.
func (p *planner) tracked(paths []string) map[string]string {
	names := map[*workspace.Repo][]string{}
	for _, path := range paths {
		if repo := p.ws.RepoOf(filepath.Dir(path)); repo != nil {
			names[repo] = append(names[repo], repo.Rel(path))
		}
	}
	blobs := map[string]string{}
	for repo, names := range names {
		for some := range slices.Chunk(mayBeTracked(repo, names), 500) {
			out, _ := p.ws.Git(repo.Top, append([]string{"ls-files", "--stage", "-z", "--"}, some...)...)
			for _, record := range workspace.Records(out) {
				if entry, name, _ := strings.Cut(record, "\t"); len(strings.Fields(entry)) == 3 {
					blobs[filepath.Join(repo.Top, name)] = strings.Fields(entry)[1]
				}
			}
		}
	}
	return blobs
}

// mayBeTracked drops the names that do not occur in git's index file, which usually saves starting git.
// That works for an index before version 4 that is not split, since it holds each name in full.
func mayBeTracked(repo *workspace.Repo, names []string) []string {
	const window, overlap = 256 << 10, 8 << 10 // the overlap is longer than any name
	const maxBases = 8                         // for more searches than this, git is faster
	byBase := map[string][]string{}
	for _, name := range names {
		byBase[filepath.Base(name)] = append(byBase[filepath.Base(name)], name)
	}
	if len(byBase) > maxBases {
		return names
	}
	file, err := state.Open(repo.GitDir + "/index")
	if err != nil {
		return names
	}
	defer file.Close()
	index := bufio.NewReaderSize(file, window)
	shared, _ := filepath.Glob(repo.GitDir + "/sharedindex.*")
	if header, err := index.Peek(8); err != nil || header[7] > 3 || shared != nil {
		return names
	}
	found := map[string]bool{}
	for err == nil {
		var part []byte
		part, err = index.Peek(window)
		for base, names := range byBase {
			if !bytes.Contains(part, []byte(base)) {
				continue
			}
			for _, name := range names {
				found[name] = found[name] || bytes.Contains(part, []byte(name+"\x00")) || bytes.Contains(part, []byte(name+"/"))
			}
		}
		_, _ = index.Discard(window - overlap) // Peek has reported any error
	}
	return slices.DeleteFunc(names, func(name string) bool { return errors.Is(err, io.EOF) && !found[name] })
}

// hideFromGit keeps git from failing on the hidden paths of the project, or seeing them as deleted.
func (p *planner) hideFromGit() {
	repo := p.ws.Repo
	if repo == nil {
		return
	}
	var folders []string
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	for _, region := range p.plan.Regions {
		if region.Access != Hidden || !p.inTrees(region.Path) {
			continue
		}
		for _, tree := range p.trees {
			if own := tree.Workspace; own.Repo != nil && fspath.Host().Within(region.Path, own.Root) {
				p.plan.Excludes += "/" + escape.Replace(own.Repo.Rel(region.Path)) + "\n"
			}
		}
		if info, err := os.Lstat(region.Path); err == nil && info.IsDir() {
			folders = append(folders, region.Path)
		}
	}
	file := repo.CommonDir + "/info/exclude"
	if p.plan.Excludes != "" && p.facts.Resolve(file) == file && p.at(file).Access != Hidden {
		p.plan.ExcludeFile = file
	}
	for path := range p.tracked(folders) {
		if p.at(path).Access == Hidden && exists(path) {
			p.plan.Stubs = append(p.plan.Stubs, path)
		}
	}
}
