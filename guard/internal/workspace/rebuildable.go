package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
)

// An Entry is the absolute path of something in a folder.
type Entry struct {
	Path  string
	IsDir bool
}

// RebuildableAmong returns the entries that a tool can make again, with all that they hold. It is for a caller that
// walks a tree from the top and does not enter such folders. Unlike [Workspace.Reached] it never lists a work
// tree: git is asked only about entries whose names are in doubt. If git fails, none of those is returned.
func (w *Workspace) RebuildableAmong(entries []Entry) map[string]bool {
	found := map[string]bool{}
	unlessTracked, ifIgnored := map[*Repo][]string{}, map[*Repo][]string{}
	inOutput := map[string]bool{}
	var byFolder []string // those that count only because of their folder
	for _, e := range entries {
		dir := filepath.Dir(e.Path)
		repo := w.RepoOf(dir)
		byTool := e.IsDir && isToolFolder(e.Path) || !e.IsDir && nameMatches(e.Path, toolFiles)
		if _, known := inOutput[dir]; !known && repo != nil {
			inOutput[dir] = dir != repo.Top && (!w.containsHome(repo.Top) && nameMatches(dir, outputFolders) ||
				hasOutputMarker(dir))
		}
		switch {
		case repo == nil:
			found[e.Path] = byTool
		case byTool && e.IsDir:
			unlessTracked[repo] = append(unlessTracked[repo], e.Path)
		case byTool, !e.IsDir && isOutputFile(e.Path):
			ifIgnored[repo] = append(ifIgnored[repo], e.Path)
		case inOutput[dir] && !nameMatches(e.Path, preciousFiles) && (!e.IsDir || !Exists(e.Path+"/.git")):
			ifIgnored[repo] = append(ifIgnored[repo], e.Path, filepath.Dir(dir))
			byFolder = append(byFolder, e.Path)
		}
	}
	for repo, paths := range unlessTracked {
		for _, path := range w.untrackedFolders(repo, paths) {
			found[path] = true
		}
	}
	ignored := map[string]bool{}
	for repo, paths := range ifIgnored {
		for _, path := range w.ignoredAmong(repo, paths) {
			ignored[path] = true
		}
	}
	// Inside an ignored folder, a name such as bin means nothing: scratch/bin holds someone's scripts.
	kept := map[string]bool{}
	for _, path := range byFolder {
		dir := filepath.Dir(path)
		kept[path] = ignored[filepath.Dir(dir)] && !hasOutputMarker(dir)
	}
	for _, e := range entries {
		if ignored[e.Path] && !kept[e.Path] {
			found[e.Path] = true
		}
	}
	return found
}

// untrackedFolders returns those of dirs that hold no tracked file.
func (w *Workspace) untrackedFolders(repo *Repo, dirs []string) (untracked []string) {
	for some := range slices.Chunk(dirs, maxPathspecs) {
		out, err := w.GitIn(repo.Top).WithEnv(repo.Env()...).Run(append([]string{"ls-files", "-z", "--"}, some...)...)
		if err != nil {
			continue
		}
		tracked := Records(out)
		for _, dir := range some {
			inDir := func(name string) bool { return fspath.POSIX.Within(filepath.Join(repo.Top, name), dir) }
			if !slices.ContainsFunc(tracked, inDir) {
				untracked = append(untracked, dir)
			}
		}
	}
	return untracked
}

// ignoredAmong returns those of paths that git ignores, and that are not and do not hold a tracked file.
func (w *Workspace) ignoredAmong(repo *Repo, paths []string) []string {
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))),
		func(path string) bool { return path == repo.Top })
	check := func(flags ...string) []string {
		if len(paths) == 0 {
			return nil
		}
		git := w.GitIn(repo.Top).WithInput(strings.NewReader(strings.Join(paths, "\x00")))
		out, _ := git.Run(append([]string{"check-ignore", "-z", "--stdin"}, flags...)...)
		return Records(out)
	}
	// With the index, git compares every path with every entry. So first leave out those that no pattern matches.
	paths = check("--no-index")
	return check()
}
