package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// harmless reports that the policy approves reads, and that the action is known to do nothing but
// read inside the project. A program's description tells what matters to the rules, not all that
// it does, so the lack of other effects is not enough.
func (ev *evaluation) harmless() bool {
	if ev.Decision != Allow || !ev.scope.Stack.ApprovesReads() || !ev.inProject(ev.dir) {
		return false
	}
	line := ev.action.line()
	if line == "" && len(ev.Effects) == 0 || line != "" && !shellparse.CallsOnlyReaders(line) {
		return false
	}
	return !slices.ContainsFunc(ev.Effects, func(f Finding) bool {
		switch {
		case f.Remote != "" || f.Script != "" || len(f.Does) > 0:
			return true
		case f.Kind == shellparse.Read:
			return f.Guessed || f.Resolved == "" || !ev.inProject(f.Resolved)
		}
		return f.Kind != shellparse.Run || !ev.onlyReads(f.Command)
	})
}

func (ev *evaluation) inProject(path string) bool {
	return ev.scope.Workspace.Place(workspace.Resolve(path)) == rules.Project
}

// onlyReads takes every argument that is no flag for a path, since a listing is no effect.
func (ev *evaluation) onlyReads(command *shellparse.Command) bool {
	return command.ReadOnly && command.OnPath && !slices.ContainsFunc(command.Argv[1:], func(arg string) bool {
		if strings.Contains(arg, shellparse.Unknown) || slices.Contains(strings.Split(arg, "/"), "..") {
			return true
		}
		if strings.HasPrefix(arg, "-") {
			return false
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(ev.dir, arg)
		}
		return !ev.inProject(arg)
	})
}
