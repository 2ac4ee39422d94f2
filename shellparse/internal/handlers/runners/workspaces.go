package runners

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lang/manifest"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runInWorkspaces runs a command of npm, pnpm or bun in each package that its flags select.
func runInWorkspaces(c *invoke.Call) {
	var selectors []string
	dropped := map[int]bool{}
	for _, flag := range c.Args.Flags {
		if flag.Is("--workspace", "--filter") {
			selectors = append(selectors, flag.Text)
		}
		if flag.Is("--workspace", "--filter", "--workspaces", "--recursive") || flag.Role == programs.Dir {
			dropped[flag.Index], dropped[flag.Index+1] = true, flag.Detached
		}
	}
	var words []process.Word
	for i, w := range c.Words {
		if !dropped[i] {
			words = append(words, w)
		}
	}
	inPackages(c, selectors, words)
}

// runYarnWorkspace reads `yarn workspace NAME COMMAND…`.
func runYarnWorkspace(c *invoke.Call) {
	if words := c.OperandWords(); len(words) > 1 {
		inPackages(c, []string{words[0].Text}, append([]process.Word{c.Words[0]}, words[1:]...))
	}
}

// runYarnForeach reads `yarn workspaces foreach COMMAND…`.
func runYarnForeach(c *invoke.Call) {
	if words := c.OperandWords(); len(words) > 0 {
		inPackages(c, c.Args.Values("--include"), append([]process.Word{c.Words[0]}, words...))
	}
}

// inPackages runs a command in the selected packages, or here if none can be found.
func inPackages(c *invoke.Call, selectors []string, words []process.Word) {
	dirs := slices.DeleteFunc(workspacePackages(c), func(dir string) bool {
		selects := func(selector string) bool { return selectsPackage(c, selector, dir) }
		return len(selectors) > 0 && !slices.ContainsFunc(selectors, selects)
	})
	for _, dir := range value.OrElse(dirs, ".") {
		c.Print(c.Proc.InDir(dir).Exec(process.Detached(words)))
	}
}

// selectsPackage matches a name or a folder. A selector that goes by dependencies or history may select any.
func selectsPackage(c *invoke.Call, selector, dir string) bool {
	if !value.Known(selector) || strings.ContainsAny(selector, "![{") || strings.Contains(selector, "...") {
		return true
	}
	name, folder := readPackage(c, dir).Name, c.Paths.Clean(c.Proc.Abs(selector))
	return match.Any(selector, name) || match.Any(selector, c.Paths.Base(name)) || match.Any(folder+"|"+folder+"/*", dir)
}

func readPackage(c *invoke.Call, dir string) manifest.Package {
	return manifest.ParsePackage(c.Values.Force(c.Proc.Content(dir + "/package.json")))
}

// workspacePackages returns the folders of the packages of the nearest workspace.
func workspacePackages(c *invoke.Call) (dirs []string) {
	start, ok := c.Proc.Local(".", true)
	if !ok {
		return nil
	}
	for root := range c.Paths.Upward(start) {
		for _, pattern := range workspacePatterns(c, root) {
			if !strings.HasPrefix(pattern, "!") { // to leave an exclusion out can only find more
				dirs = append(dirs, matchingPackages(c, root, pattern)...)
			}
		}
		if len(dirs) > 0 {
			break
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}

// matchingPackages returns the folders that a workspace's pattern matches and that have a package.json.
func matchingPackages(c *invoke.Call, root, pattern string) (dirs []string) {
	start, rest, deep := strings.Cut(path.Join(pattern, "package.json"), "**")
	if !deep {
		start = path.Dir(start)
	}
	for _, name := range process.Glob(c.Proc.InDir(root), path.Join(".", start)) {
		base := c.Paths.Join(root, name)
		if !deep && c.Files.Exists(base+"/package.json") && !strings.Contains(name, wellknown.NodeModules+"/") {
			dirs = append(dirs, base)
		}
		// A glob would enter every node_modules, so "**" is a walk.
		if deep && !c.Files.Walk(c.Files.Resolve(base, true), func(name string, mode fs.FileMode) bool {
			if doublestar.MatchUnvalidated("**"+rest, name) {
				dirs = append(dirs, c.Paths.Join(base, path.Dir(name)))
			}
			last := path.Base(name)
			return mode.IsDir() && last[0] != '.' && !slices.Contains(wellknown.DependencyFolders, last) &&
				!c.Files.Exists(c.Paths.Join(base, name, "CACHEDIR.TAG"))
		}) {
			c.Proc.Opaque(effect.PastLimit, "a workspace with too many files to find its packages", "")
		}
	}
	return dirs
}

func workspacePatterns(c *invoke.Call, root string) []string {
	patterns := readPackage(c, root).WorkspacePatterns()
	if file := c.Paths.Join(root, "pnpm-workspace.yaml"); c.Files.Exists(file) {
		for _, content := range c.Values.Alternatives(c.Proc.Stored(c.Files.Resolve(file, true))) {
			listed, err := manifest.PnpmPatterns(content)
			if err != nil || !value.Known(content) {
				c.Proc.UnknownCode("runs scripts in packages that cannot be determined", "")
			}
			patterns = append(patterns, listed...)
		}
	}
	return patterns
}
