package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/checkpoint"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A CheckpointInfo describes a stored checkpoint. Its strings are not escaped for a terminal.
type CheckpointInfo struct {
	ID   string
	Time time.Time
	// Action is the action before which it was taken, with secrets redacted.
	Action string
	// Names are the first few of the Count things that were saved.
	Names []string
	Count int
	// Interrupted reports that it was taken by an undo which did not finish.
	Interrupted bool
	// Err says why it cannot be read. Only ID is set then.
	Err error
}

// Checkpoints returns the project's checkpoints, the latest first.
func (e *Engine) Checkpoints() ([]CheckpointInfo, error) {
	stored, err := checkpoint.NewStore(e.stateDir, checkpoint.Limits{}).List(e.newLoader("").Workspace)
	var list []CheckpointInfo
	for _, c := range stored {
		switch summary, err := c.Summary(); {
		case errors.Is(err, fs.ErrNotExist): // it has just expired
		case err != nil:
			list = append(list, CheckpointInfo{ID: c.ID, Err: err})
		default:
			list = append(list, CheckpointInfo{
				ID: c.ID, Time: summary.Time, Action: summary.Action, Names: summary.Names, Count: summary.Count,
				Interrupted: c.Unfinished,
			})
		}
	}
	return list, err
}

// An UndoRequest says what [Engine.Undo] is to restore.
type UndoRequest struct {
	// ID names a checkpoint, of any project. Without one, it is the latest that has something to restore: of the
	// session's own checkpoints if it has any, and otherwise of the project's.
	ID string
	// Paths, if any, limit the undo to the files and staged content at and under them. They need an ID.
	Paths []string
	// Session is as in an [Action].
	Session string
	// Diff, if set, receives what would change, and nothing is restored.
	Diff io.Writer
}

// An UndoOutcome says what [Engine.Undo] did.
type UndoOutcome struct {
	// Outcome is the policy's answer. Admitted reports that the request was carried out, Checkpoint is the id
	// that takes the undo back, and Notice tells what happened.
	Outcome
	// From is the id of the checkpoint that was chosen.
	From string
	// Restored and Removed name the files and the parts of git's state that changed, as messages do.
	Restored, Removed []string
}

// Undo restores a checkpoint, as `guard undo` does. Its changes are admitted like those of any action, with ask
// as in [Engine.Admit]; a refusal is an outcome and not an error. It first saves what it will overwrite. After an
// interruption, the same request finishes the job.
func (e *Engine) Undo(request UndoRequest, ask func(Question) Answer) (UndoOutcome, error) {
	if request.ID == "" && len(request.Paths) > 0 {
		return UndoOutcome{}, errors.New("to restore only some paths, name the checkpoint's id")
	}
	undo, err := e.planUndo(request)
	if undo != nil {
		defer undo.Close()
		request.ID = undo.From().ID
	}
	// Planning may itself have failed for want of a scratch folder.
	if err == nil && request.Diff == nil && !undo.Empty() || isWriteRefused(err) {
		err = cmp.Or(state.RequireWritable(e.stateDir, e.options.Dir, request.line()), err)
	}
	if err != nil {
		return UndoOutcome{}, err
	}
	outcome := UndoOutcome{From: request.ID}
	switch {
	case undo.Empty():
		outcome.Admitted = true
		outcome.Notice = "guard: nothing to restore: all is as checkpoint " + display.Line(request.ID) + " has it"
	case request.Diff != nil:
		outcome.Outcome, err = e.diffUndo(undo, request, ask)
	default:
		outcome, err = e.applyUndo(undo, request, ask)
	}
	var lines []string
	for _, note := range undo.Notes {
		lines = append(lines, "guard: "+display.Line(note))
	}
	outcome.Notice = joinNonEmpty(append(lines, outcome.Notice), "\n")
	return outcome, err
}

// line returns the request as a command line.
func (r UndoRequest) line() string {
	argv := []string{"guard", "undo"}
	if r.Diff != nil {
		argv = append(argv, "--diff")
	}
	if r.ID != "" {
		argv = append(argv, r.ID)
	}
	if slices.ContainsFunc(r.Paths, func(path string) bool { return strings.HasPrefix(path, "-") }) {
		argv = append(argv, "--")
	}
	return shellparse.Quote(append(argv, r.Paths...))
}

func isWriteRefused(err error) bool {
	return errors.Is(err, fs.ErrPermission) || system.IsDiskReadOnly(err)
}

func (e *Engine) planUndo(request UndoRequest) (*checkpoint.Undo, error) {
	store, ws := checkpoint.NewStore(e.stateDir, checkpoint.Limits{}), e.newLoader("").Workspace
	if request.ID == "" {
		// A session's checkpoints belong to the project that it started in, wherever it is now.
		session, project := scope.Session(e.stateDir, request.Session, e.getenv)
		own, err := store.OfSession(e.newLoader(project).Workspace, session)
		if err == nil && len(own) == 0 {
			own, err = store.List(ws)
		}
		if err != nil {
			return nil, err
		}
		return store.PlanLatest(ws, own)
	}
	var paths []string
	for _, path := range request.Paths {
		if path = system.NativePath(path, e.getenv); !filepath.IsAbs(path) {
			path = filepath.Join(workspace.Resolve(e.options.Dir), path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	chosen, err := store.Find(ws, request.ID)
	if err != nil {
		return nil, err
	}
	return store.Plan(ws, chosen, paths)
}

func (e *Engine) applyUndo(undo *checkpoint.Undo, request UndoRequest, ask func(Question) Answer) (UndoOutcome, error) {
	action := Action{
		Argv: []string{"guard", "undo", request.ID}, Effects: undo.Effects(), Session: request.Session,
		NoCheckpoint: true, NoPoint: true, revives: undo.Worktrees(),
	}
	outcome := UndoOutcome{Outcome: e.Admit(action, ask), From: request.ID}
	if !outcome.Admitted {
		if outcome.Decision == Deny && len(action.Effects) > 1 {
			outcome.Notice += "\n  To restore only other paths: guard undo " + display.Line(request.ID) + " PATH..."
		}
		return outcome, nil
	}
	undo.Session, _ = scope.Session(e.stateDir, request.Session, e.getenv)
	before, err := undo.Apply()
	if err != nil {
		outcome.Admitted = false
		return outcome, err
	}
	outcome.Checkpoint = before
	outcome.Restored, outcome.Removed = undo.Names()
	done := fmt.Sprintf("guard: %s; to take that back: guard undo %s", display.Line(outcome.describe()), before)
	outcome.Notice = joinNonEmpty([]string{outcome.Notice, done}, "\n")
	return outcome, nil
}

// unlessRevived lets a removed work tree come back with its own copies of the policy and the agents' settings,
// as `git worktree add` would check them out.
func (ev *evaluation) unlessRevived(e shellparse.Effect, result rules.Result) rules.Result {
	isRevived := func(tree workspace.Repo) bool {
		return system.Paths().Within(e.Resolved, tree.Top) && !system.Paths().Within(ev.project, tree.Top)
	}
	if e.Kind == shellparse.Create && result.Path == e.Resolved && slices.ContainsFunc(ev.action.revives, isRevived) &&
		slices.Contains([]string{"guard.policy", "guard.agent-hooks", "guard.agent-hooks-below"}, result.Rule) {
		return rules.Result{}
	}
	return result
}

func (o UndoOutcome) describe() string {
	const mostNames = 5
	if len(o.Restored) == 0 {
		return fmt.Sprintf("removed %s, which checkpoint %s does not have", display.List(o.Removed, mostNames), o.From)
	}
	text := fmt.Sprintf("restored %s from checkpoint %s", display.List(o.Restored, mostNames), o.From)
	if len(o.Removed) > 0 {
		text += ", and removed " + display.List(o.Removed, mostNames)
	}
	return text
}

// diffUndo shows the lines of the files that the policy allows reading, and records those reads in the session.
func (e *Engine) diffUndo(undo *checkpoint.Undo, request UndoRequest, ask func(Question) Answer) (Outcome, error) {
	action := Action{Effects: undo.Reads(), Session: request.Session, revives: undo.Worktrees()}
	outcome, readable := e.admitReads(action, ask)
	if !outcome.Admitted {
		return outcome, nil
	}
	return outcome, e.writeDiff(request.Diff, request.Session, undo.Diff, readable)
}

// admitReads admits those of an action's reads that the policy allows, and returns their paths.
func (e *Engine) admitReads(action Action, ask func(Question) Answer) (outcome Outcome, readable map[string]bool) {
	findings, readable := e.Check(action).Effects, map[string]bool{}
	action.Effects, action.NoPoint = nil, true
	for _, f := range findings {
		if f.Decision == Allow {
			readable[f.Resolved], action.Effects = true, append(action.Effects, f.Effect)
		}
	}
	if len(action.Effects) == 0 {
		return Outcome{Admitted: true}, readable
	}
	return e.Admit(action, ask), readable
}
