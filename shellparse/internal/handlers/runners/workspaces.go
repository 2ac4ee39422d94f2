package runners

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/manifest"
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
		selects := slices.Contains(flag.Spellings, "--workspace") || slices.Contains(flag.Spellings, "--filter")
		if selects {
			selectors = append(selectors, flag.Text)
		}
		selectsAll := slices.Contains(flag.Spellings, "--workspaces") || slices.Contains(flag.Spellings, "--recursive")
		if selects || selectsAll || flag.Role == programs.Dir {
			dropped[flag.Index] = true
			if flag.Detached {
				dropped[flag.Index+1] = true
			}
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
	var dirs []string
	for _, dir := range workspacePackages(c) {
		selects := func(selector string) bool { return selectsPackage(c, selector, dir) }
		if len(selectors) == 0 || slices.ContainsFunc(selectors, selects) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, dir := range dirs {
		c.Print(c.Proc.InDir(dir).Exec(process.Detached(words)))
	}
}

// selectsPackage matches a name or a folder. A selector that goes by dependencies or history may select any.
func selectsPackage(c *invoke.Call, selector, dir string) bool {
	if !value.Known(selector) || strings.ContainsAny(selector, "![{") || strings.Contains(selector, "...") {
		return true
	}
	name := readPackage(c, dir).Name
	return match.Any(selector, name) || match.Any(selector, c.Paths.Base(name)) ||
		match.Any(c.Paths.Clean(c.Proc.Abs(selector))+"|"+c.Paths.Clean(c.Proc.Abs(selector))+"/*", dir)
}

func readPackage(c *invoke.Call, dir string) manifest.Package {
	return manifest.ParsePackage(c.Values.Force(c.Proc.Content(dir + "/package.json")))
}

// workspacePackages returns the folders of the packages of the nearest workspace.
func workspacePackages(c *invoke.Call) (dirs []string) {
	root, ok := c.Proc.Local(".", true)
	for ; ok && len(dirs) == 0 && !c.Paths.IsRoot(root); root = c.Paths.Dir(root) {
		for _, pattern := range workspacePatterns(c, root) {
			// Two levels stand for "**", which would walk every node_modules.
			for _, levels := range []string{"*", "*/*"} {
				for _, path := range process.Glob(c.Proc.InDir(root), strings.ReplaceAll(pattern, "**", levels)+"/package.json") {
					dir := c.Paths.Join(root, c.Paths.Dir(path))
					if !strings.Contains(path, "node_modules/") && !slices.Contains(dirs, dir) && c.Files.Exists(dir+"/package.json") {
						dirs = append(dirs, dir)
					}
				}
			}
		}
	}
	return dirs
}

func workspacePatterns(c *invoke.Call, root string) []string {
	pnpm := manifest.PnpmPatterns(c.Values.Force(c.Proc.Content(root + "/pnpm-workspace.yaml")))
	return append(readPackage(c, root).WorkspacePatterns(), pnpm...)
}
