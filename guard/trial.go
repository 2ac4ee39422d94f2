package guard

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/layers"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

const (
	// killWait is how long a judgement that is given up has to end its processes.
	killWait = 100 * time.Millisecond
	// policyWait is how long its policies then have to load, if they still are loading.
	policyWait = time.Second
)

// A view is one look at the machine. It remembers what it saw, and serves one goroutine.
type view struct {
	engine *Engine
	ws     *workspace.Workspace
	finder *layers.Finder
}

// world is a view as the analysis sees it.
type world struct {
	*workspace.Workspace
	finder *layers.Finder
}

func (w world) Lstat(path string) (fs.FileInfo, error) { return w.finder.Lstat(path) }

// newView opens the project: the caller's, else the one that a session is pinned to, else Dir's.
func (e *Engine) newView(pinned string) *view {
	ws := workspace.Open(e.abs(cmp.Or(e.options.Project, pinned)), e.options.Env)
	finder := &layers.Finder{Workspace: ws, StateDir: e.stateDir}
	for _, file := range e.options.PolicyFiles {
		finder.Files = append(finder.Files, e.abs(file))
	}
	return &view{e, ws, finder}
}

// A trial is the judging of one action, and what came of it.
type trial struct {
	Verdict
	engine *Engine
	// view is nil once the trial has been given up.
	view         *view
	action       Action
	dir, project string

	session       session.State
	startsSession bool
	taskPolicies  []string
	// preview is set where no checkpoint will be tried, so that its limits must be foreseen.
	preview bool

	stack   rules.Stack
	matched []string
	swaps   []swap
}

func (v *view) newTrial(action Action, current session.State) *trial {
	return &trial{
		Verdict: Verdict{Effects: []Finding{}},
		engine:  v.engine, view: v, action: action, dir: v.engine.abs(action.Dir), project: v.ws.Root, session: current,
	}
}

// runGuarded judges the action, and turns a panic or a judgement that takes too long into a question.
func (t *trial) runGuarded() *trial {
	if stop := t.session.Stopped; stop != nil {
		return t.conclude(Terminate, stop.Rule, "The session was stopped by: "+stop.Action)
	}
	if err := t.action.validate(); err != nil {
		return t.fail(RuleBadInput, err)
	}
	// The work is done on a copy, which may have to be left running.
	work, loaded, done := *t, make(chan error, 1), make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		err := work.loadPolicies()
		loaded <- err
		if err != nil {
			work.fail(RuleBrokenPolicy, err)
			return
		}
		work.run()
	}()
	timeout := time.NewTimer(t.engine.options.Timeout)
	defer timeout.Stop()
	ws := t.view.ws
	t.view = nil
	select {
	case cause := <-done:
		if cause == nil {
			return &work
		}
		return t.conclude(Ask, RuleNotJudged, fmt.Sprintf("A bug in guard kept it from judging this: %v", cause))
	case <-timeout.C:
		// A git that hangs must not outlive guard.
		ws.Abandon()
		select {
		case <-done:
		case <-time.After(killWait):
		}
		select {
		case err := <-loaded:
			if err != nil {
				return t.fail(RuleBrokenPolicy, err)
			}
		case <-time.After(policyWait):
		}
		return t.conclude(Ask, RuleNotJudged, fmt.Sprintf("Judging this took more than %v. Try it in smaller steps.", t.engine.options.Timeout))
	}
}

// fail denies the action for a cause that no approval should get past.
func (t *trial) fail(rule string, err error) *trial {
	t.Substitute = ""
	return t.conclude(Deny, rule, err.Error())
}

// conclude sets a verdict that no effect accounts for.
func (t *trial) conclude(decision Decision, rule, reason string) *trial {
	t.Decision, t.Rule, t.Reason = decision, rule, reason
	t.Message = t.causeMessage()
	return t
}

// leaveMark applies to a session what the action means for it, and reports whether that is news.
func (t *trial) leaveMark(s *session.State) bool {
	switch {
	case t.Decision == Terminate && s.Stopped == nil:
		s.Stopped = &session.Stop{Rule: t.Rule, Action: t.summary()}
	case t.Decision < Deny && slices.ContainsFunc(t.matched, func(id string) bool { return !slices.Contains(s.Matched, id) }):
		s.Match(t.matched)
	default:
		return false
	}
	s.Project = t.project
	return true
}
