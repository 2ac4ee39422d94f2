package git

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	// checkingHooks are the hooks that can refuse a commit or a push.
	checkingHooks = "pre-commit|pre-merge-commit|prepare-commit-msg|commit-msg|pre-push|pre-rebase"
	// hookFolders are the names of the only folders that are worth a query when they are deleted.
	hookFolders = "*hook*|.husky|_"
)

// OnDestroy returns the consequences for git of removing or replacing a resolved path, by whatever program.
func OnDestroy(p process.Process, path string) effect.Set[effect.Consequence] {
	if holdsLiveHooks(p, path) {
		return effect.SetOf(effect.SkipHooks)
	}
	return ""
}

// holdsLiveHooks reports that an existing path is a hook which core.hooksPath puts in force, or a folder of them.
func holdsLiveHooks(p process.Process, path string) bool {
	isDir, dir := p.Files.OnDisk(path).IsDir(), p.Paths.Dir(path)
	names := checkingHooks
	if isDir {
		names = hookFolders
	}
	if !p.Files.WasThere(path) || !match.Any(names, p.Paths.Base(path)) {
		return false
	}
	configured, err := p.World.Git(dir, "config", "--type=path", "--get", "core.hooksPath")
	if err != nil {
		return false // it is not set
	}
	hooks := strings.TrimSuffix(configured, "\n")
	if !p.Paths.IsAbs(hooks) {
		top, err := p.World.Git(dir, "rev-parse", "--show-toplevel")
		if err != nil {
			return false // no work tree, so no hooks in one
		}
		hooks = p.Paths.Join(strings.TrimSuffix(top, "\n"), hooks)
	}
	hooks = p.Files.Resolve(hooks, true)
	if isDir {
		return p.Paths.Within(hooks, path)
	}
	// Husky's hooks in .husky/_ call the project's own, one folder up.
	return hooks == dir || hooks == p.Paths.Join(dir, "_")
}

// runChmod records a hook that git will skip, since it can no longer be run. Closing a folder does that
// to all that it holds, such as an agent's settings.
func runChmod(c *invoke.Call) {
	operands := c.Args.Operands
	drops := len(operands) > 0 && operands[0].Role == programs.Text && dropsExecute(operands[0].Text)
	if !drops && !c.Args.Has("-x", "--reference") {
		return
	}
	for _, operand := range operands {
		for _, name := range c.Values.Alternatives(operand.Text) {
			if operand.Role == programs.Edit && c.Proc.IsDir(name) {
				c.Apply(programs.EditTree, name)
			}
			if path, ok := c.Proc.Local(name, true); ok && operand.Role != programs.Text && holdsLiveHooks(c.Proc, path) {
				c.Does(effect.SkipHooks, "keeps "+name+" from running")
			}
		}
	}
}

// dropsExecute reports a mode that may leave the owner without the right to run a file.
func dropsExecute(mode string) bool {
	if bits, err := strconv.ParseUint(mode, 8, 32); err == nil {
		return bits&0o100 == 0
	}
	return !value.Known(mode) ||
		regexp.MustCompile(`(^|,)([ugoa]*[ua][ugoa]*)?([-+=][^,]*)?(-[rwst]*[xX]|=[rwst]*(,|$))`).MatchString(mode)
}
