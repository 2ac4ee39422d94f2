package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// ruleOutside is the rule whose question is asked only once for each file or checkout.
const ruleOutside = "files.outside-project"

// editable returns the file or checkout outside the project for which a yes to this effect would hold, or "".
// effects are all those of the action.
func (ev *evaluation) editable(e shellparse.Effect, effects []shellparse.Effect) string {
	ws := ev.scope.Workspace
	isMove := e.Kind == shellparse.Delete && e.To != "" && e.Remote == ""
	if !isEdit(e, effects) && !isMove || ws.Place(e.Resolved) != rules.Outside || ev.scope.World.Confidential(e.Resolved) || ev.isStartUpFile(e) {
		return ""
	}
	repo := ws.RepoOf(e.Resolved)
	if repo == nil || system.Paths().Within(ws.Home, repo.Top) || system.Paths().Within(ws.Root, repo.Top) {
		if info, err := os.Stat(e.Resolved); isMove || e.Reach != "" || err == nil && !info.Mode().IsRegular() {
			return ""
		}
		return e.Resolved
	}
	if isMove && (e.Resolved == repo.Top || !system.Paths().Within(e.To, repo.Top)) {
		return "" // only a rename inside the checkout is an edit of it
	}
	// In another checkout, a yes covers no more than would pass if that were the project.
	there := ev.scope.InWorkTree(repo.Top)
	if system.Paths().Within(e.Resolved, filepath.Join(repo.Top, ".git")) || !passes(there, e) {
		return ""
	}
	return repo.Top
}

// isEdit reports an effect that makes or changes a known local file. git's overwriting is no edit: it discards work.
func isEdit(e shellparse.Effect, effects []shellparse.Effect) bool {
	isGit := func(run shellparse.Effect) bool {
		return run.Source == e.Source && run.Command != nil && run.Command.Program == "git"
	}
	switch {
	case e.Remote != "" || e.Resolved == "" || strings.Contains(e.Resolved, shellparse.Unknown):
		return false
	case e.Kind == shellparse.Write && !e.Keeps:
		return e.Reach == "" && !slices.ContainsFunc(effects, isGit)
	}
	return e.Kind == shellparse.Create || e.Kind == shellparse.Write && e.Reach != shellparse.Tree
}

func passes(in *scope.Scope, e shellparse.Effect) bool {
	judgement, err := in.Stack.Judge(in.Facts, []shellparse.Effect{e})
	return err == nil && judgement.Decision < Ask
}

// isStartUpFile reports a file that a rule guards in the home folder, and that is kept elsewhere behind a link.
func (ev *evaluation) isStartUpFile(e shellparse.Effect) bool {
	e.Path = filepath.Join(ev.scope.Workspace.Home, "."+strings.TrimPrefix(filepath.Base(e.Resolved), "."))
	e.Facts = []shellparse.Fact{shellparse.Approved}
	return workspace.Resolve(e.Path) == e.Resolved && !passes(ev.scope, e)
}

// markApproved states the fact Approved on the edits that an earlier yes of the session covers.
func (ev *evaluation) markApproved(effects []shellparse.Effect) {
	for i, e := range effects {
		covers := func(path string) bool { return system.Paths().Within(e.Resolved, path) }
		if slices.ContainsFunc(ev.session.Editable, covers) && slices.Contains(ev.session.Editable, ev.editable(e, effects)) {
			effects[i].Facts = append(slices.Clip(e.Facts), shellparse.Approved)
		}
	}
}

// saveIfApproved calls for a checkpoint where an edit that is no longer asked about would lose work.
func (ev *evaluation) saveIfApproved(e shellparse.Effect, result rules.Result) rules.Result {
	if result.Decision == Allow && slices.Contains(e.Facts, shellparse.Approved) && ev.scope.Workspace.Loses(e) {
		result.Decision, result.Checkpoint = Checkpoint, true
	}
	return result
}

// offered returns the files and checkouts for which a yes to the question will hold. A session that has no id
// never ends, so nothing is offered there.
func (ev *evaluation) offered() (paths []string) {
	if ev.scope == nil || ev.Decision != Ask || ev.session.ID == ev.project || ev.action.Git != "" {
		return nil
	}
	effects := make([]shellparse.Effect, len(ev.Effects))
	for i, f := range ev.Effects {
		effects[i] = f.Effect
	}
	for _, f := range ev.Effects {
		if f.Rule != ruleOutside || slices.Contains(f.Facts, shellparse.Approved) || len(paths) == maxOffered {
			continue
		}
		if path := ev.editable(f.Effect, effects); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// maxOffered is how many paths a question names, and so how many a yes holds for.
const maxOffered = 5

// offerText returns the line of the question that says what a yes holds for, or "".
func (ev *evaluation) offerText() string {
	var names []string
	for _, path := range ev.offered() {
		name := phrase.Path(ev.scope.Workspace, path)
		if workspace.Exists(filepath.Join(path, ".git")) {
			name = "the checkout " + name
		}
		names = append(names, printable(name))
	}
	if names == nil {
		return ""
	}
	return "\n  A yes also covers later edits of " + display.List(names, maxOffered) + " in this session."
}

// rememberYes records what the approval of an action holds for. Where the caller asks its own user,
// the answer is known only once the action has run.
func (a *admission) rememberYes() {
	paths := a.offered()
	if paths == nil || a.outcome.Delegated && a.action.Key == "" {
		return
	}
	err := session.In(a.engine.stateDir).Update(a.session.ID, func(s *session.State) {
		if s.Project = a.project; a.outcome.Delegated {
			s.Offer(a.action.Key, paths)
		} else {
			s.AllowEdits(paths)
		}
	})
	if err != nil {
		a.warn("approved for this run only", err)
	}
}

// settleOffers takes the end of an action for a yes to its question. Any other event ends the questions
// that are still open. After a failure to record that, guard only asks again.
func (e *Engine) settleOffers(id string, event Event) {
	store := session.In(e.stateDir)
	current, _ := store.Read(id)
	ended := event.Kind == ActionEnded
	// An action that goes on in the background may still reach git's hooks.
	stops := current.Running != nil && (!ended || current.Running.Key == event.Key && !event.Background)
	if !stops && (len(current.Offers)+len(current.Edits) == 0 || ended && current.Offers[event.Key] == nil && current.Edits[event.Key] == nil) {
		return
	}
	if edits := current.Edits[event.Key]; ended && !event.Failed && edits != nil {
		e.approveEdits(current.Project, edits)
	}
	_ = store.Update(id, func(s *session.State) {
		if stops {
			s.Running = nil
		}
		if !ended {
			s.Offers, s.Edits = nil, nil
		} else if !event.Failed {
			s.AllowEdits(s.Offers[event.Key])
		}
		delete(s.Offers, event.Key)
		delete(s.Edits, event.Key)
	})
}
