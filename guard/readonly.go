package guard

import (
	"slices"

	"github.com/progent-guard/guard/shellparse"
)

// changesNothing reports whether the action is known to change no file and no git state. A wrong yes
// loses work, so each part of the action must be known to only read: a lack of effects proves nothing.
func (ev *evaluation) changesNothing() bool {
	a := ev.action
	hasCommand := a.Command != "" || len(a.Argv) > 0
	if a.Git != "" || hasCommand && !ev.command.ChangesNothing ||
		slices.ContainsFunc(a.Files, changesFile) || slices.ContainsFunc(a.Effects, mayChangeFiles) {
		return false
	}
	// A tool may do anything, unless the caller has said what its call stands for.
	isRead := func(e shellparse.Effect) bool { return e.Kind == shellparse.Read }
	return a.Tool == "" && (hasCommand || len(a.URLs) > 0) || len(a.Files) > 0 || slices.ContainsFunc(a.Effects, isRead)
}

func changesFile(file shellparse.FileOp) bool {
	return file.Op != shellparse.OpRead && file.Op != shellparse.OpSearch
}

// mayChangeFiles is for an effect that the caller has worked out.
func mayChangeFiles(e shellparse.Effect) bool {
	return e.Kind != shellparse.Read && e.Kind != shellparse.Connect && e.Kind != shellparse.Call
}

// leavesRunning reports whether the action's command is seen to start something that may outlive it.
func (ev *evaluation) leavesRunning() bool { return ev.command.LeavesRunning }
