package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/system"
)

// An Entry is the absolute path of something in a folder.
type Entry struct {
	Path  string
	IsDir bool
	// InOutput says that its folder is ProbableOutput.
	InOutput bool
}

// An Origin says how sure it is that a path can be built again.
type Origin int

// The origins.
const (
	Handmade       Origin = iota
	ProbableOutput        // ignored, and named like build output or in a folder that is
	ToolMade
)

// OriginsOf returns the origin of each entry. It is for a caller that walks a tree from the top, and does not enter
// what tools made. Unlike [Workspace.Reached] it never lists a work tree: git is asked only about entries whose
// names are in doubt. If git fails, those count as Handmade.
func (w *Workspace) OriginsOf(entries []Entry) map[string]Origin {
	found, once := map[string]Origin{}, map[string]Origin{} // once is the origin if git ignores the path
	unlessTracked, ifIgnored := map[*Repo][]string{}, map[*Repo][]string{}
	type folder struct{ isNamed, isMarked bool }
	folders := map[string]folder{}
	byName := map[string]bool{} // those that count only because of their folder's name
	for _, e := range entries {
		dir := filepath.Dir(e.Path)
		repo := w.RepoOf(dir)
		byTool := e.IsDir && isToolFolder(e.Path) || !e.IsDir && nameMatches(e.Path, toolFiles)
		in, known := folders[dir]
		if !known && repo != nil && dir != repo.Top {
			in = folder{!w.containsHome(repo.Top) && nameMatches(dir, outputFolders), hasOutputMarker(dir)}
			folders[dir] = in
		}
		switch {
		case repo == nil && byTool:
			found[e.Path] = ToolMade
		case repo == nil:
		case byTool && e.IsDir:
			unlessTracked[repo] = append(unlessTracked[repo], e.Path)
		case byTool:
			once[e.Path] = ToolMade
		case nameMatches(e.Path, preciousFiles), e.IsDir && (in != folder{} || e.InOutput) && Exists(e.Path+"/.git"):
		case in.isMarked:
			once[e.Path] = ToolMade
		case e.InOutput, !e.IsDir && isOutputFile(e.Path):
			once[e.Path] = ProbableOutput
		case in.isNamed:
			once[e.Path], byName[e.Path] = ProbableOutput, true
			ifIgnored[repo] = append(ifIgnored[repo], filepath.Dir(dir))
		}
		if once[e.Path] != Handmade {
			ifIgnored[repo] = append(ifIgnored[repo], e.Path)
		}
	}
	for repo, paths := range unlessTracked {
		for _, path := range w.untrackedFolders(repo, paths) {
			found[path] = ToolMade
		}
	}
	ignored := map[string]bool{}
	for repo, paths := range ifIgnored {
		for _, path := range w.ignoredAmong(repo, paths) {
			ignored[path] = true
		}
	}
	for path, origin := range once {
		// Inside an ignored folder, a name such as bin means nothing: scratch/bin holds someone's scripts.
		if ignored[path] && (!byName[path] || !ignored[filepath.Dir(filepath.Dir(path))]) {
			found[path] = origin
		}
	}
	return found
}

// untrackedFolders returns those of dirs that hold no tracked file.
func (w *Workspace) untrackedFolders(repo *Repo, dirs []string) (untracked []string) {
	for some := range slices.Chunk(dirs, maxPathspecs) {
		out, err := w.GitIn(repo.Top).WithEnv(repo.Env()...).Run(append([]string{"ls-files", "-z", "--"}, respelled(some, filepath.ToSlash)...)...)
		if err != nil {
			continue
		}
		tracked := Records(out)
		for _, dir := range some {
			inDir := func(name string) bool { return system.Paths().Within(filepath.Join(repo.Top, name), dir) }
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
	paths = respelled(paths, filepath.ToSlash)
	paths = check("--no-index")
	return respelled(check(), filepath.FromSlash)
}

// respelled converts paths to or from git's spelling, which has slashes on Windows too.
func respelled(paths []string, convert func(string) string) []string {
	converted := make([]string, len(paths))
	for i, path := range paths {
		converted[i] = convert(path)
	}
	return converted
}
