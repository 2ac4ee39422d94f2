package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/checkpoint"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

func (ev *evaluation) checkpoints() checkpoint.Store {
	return checkpoint.NewStore(ev.engine.stateDir, limitsOf(ev.scope))
}

func (ev *evaluation) needsCheckpoint() bool {
	required := func(f Finding) bool { return f.result.Checkpoint }
	return !ev.action.NoCheckpoint && slices.ContainsFunc(ev.Effects, required)
}

// checkpointRequest lists the effects to save for. It leaves out those that are allowed outside the
// project, as in a temp folder.
func (ev *evaluation) checkpointRequest() checkpoint.Request {
	request := checkpoint.Request{Action: ev.summary(), Session: ev.session.ID}
	for _, f := range ev.Effects {
		if f.Decision != Allow || f.Resolved == "" || ev.scope.Workspace.Place(f.Resolved) == rules.Project {
			request.Effects = append(request.Effects, f.Effect)
		}
		switch {
		case !f.result.Checkpoint || f.Remote != "" || f.Kind == shellparse.Discard:
		case f.Resolved == "":
			// A rule about a command or a tool names no path, so save all uncommitted work in the project.
			anywhere := shellparse.Effect{Kind: shellparse.Delete, Resolved: ev.project, Reach: shellparse.Somewhere}
			request.Effects = append(request.Effects, anywhere)
		case f.Policy != "":
			request.Insisted = append(request.Insisted, f.Effect)
		}
	}
	return request
}

// askToSkipCheckpoint turns the verdict into the question whether to go ahead without a checkpoint.
func (ev *evaluation) askToSkipCheckpoint(err error) {
	ev.Decision, ev.Rule, ev.Reason = Ask, RuleNotSaved, fmt.Sprintf("This cannot be saved first: %v.", err)
	ev.Message += fmt.Sprintf("\n  %s (rule %s)", printable(ev.Reason), ev.Rule)
}

// takeCheckpoint saves what the action would destroy, and reports whether the action may go ahead.
// If a checkpoint that a rule requires cannot be written, a person must approve that separately.
// For an action that a person has approved, as much is saved as can be.
func (a *admission) takeCheckpoint() bool {
	required := a.needsCheckpoint()
	destroys := func(f Finding) bool { return f.Kind == shellparse.Discard || workspace.Destroys(f.Effect) }
	if a.action.NoCheckpoint || !required && (a.Decision != Ask || !slices.ContainsFunc(a.Effects, destroys)) {
		return true
	}
	if required && !a.skipCheckpoint {
		err := a.save(false)
		if err == nil {
			return true
		}
		if a.askToSkipCheckpoint(err); !a.obtainApproval() {
			return false
		}
	}
	if err := a.save(true); err != nil {
		a.notes = append(a.notes, "guard: nothing is saved: "+printable(err.Error()))
	}
	return true
}

func (a *admission) save(approved bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in guard: %v", cause)
		}
	}()
	request := a.checkpointRequest()
	request.Approved = approved
	saved, err := a.checkpoints().Save(a.scope.Workspace, request)
	a.triedToSave = true
	if err != nil {
		return err
	}
	if a.outcome.Checkpoint = saved.ID; saved.ID != "" {
		source, _, _ := strings.Cut(a.Message, "\n")
		names := printable(display.List(saved.Names, 3))
		a.notes = append(a.notes,
			fmt.Sprintf("guard: saved %s before `%s`; to restore: guard undo %s", names, source, saved.ID))
	}
	if len(saved.Omitted) > 0 {
		names := printable(display.List(saved.Omitted, 3))
		a.notes = append(a.notes, "guard: too large or unreadable, so not saved: "+names)
	}
	return nil
}
