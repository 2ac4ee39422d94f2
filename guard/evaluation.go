package guard

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/progent-guard/guard/guard/internal/mask"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/stack"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// After an evaluation has timed out, guard waits this much longer for it.
const (
	killWait   = 100 * time.Millisecond // for its git processes to end
	policyWait = time.Second            // for its policies to load, since a broken one must still deny
)

const bugReason = "A bug in guard kept it from judging this: "

// An evaluation is the judging of one action, and its result.
type evaluation struct {
	Verdict
	engine       *Engine
	action       Action
	dir, project string

	session session.State
	// startsSession is set for the first action of a session, which ties the session to its project.
	startsSession bool
	// taskSession is the session whose task policies apply. It is empty in a batch.
	taskSession string
	// dryRun is set if no checkpoint will be taken. The verdict must then predict whether one could be.
	dryRun bool

	// loader is nil after a timeout or a panic: its caches may be in use, or half updated.
	loader *scope.Loader
	// scope is nil if the verdict was reached without the policies, as after a timeout or a panic.
	scope *scope.Scope
	// command is the analysis of the command that will run: the action's, or its substitute.
	command shellparse.Result
	// matched lists the named rules that the action matched, for `after`.
	matched  []string
	rewrites []rewrite
	// In git's hooks, ofProject is the project's own session once that has been read, and answeredInLine has
	// the changes that a person agreed to with the line that runs git.
	ofProject      *session.State
	answeredInLine []session.Approval
	// secrets is set once they have been read.
	secrets *mask.Masker
	// found is the remedy, once it has been looked for.
	found *Remedy
	// unattended is set once a policy says that nobody is to be asked. It outlasts a timeout.
	unattended *atomic.Bool
}

// newLoader opens the project: the one in the options, or else the session's, or else the one around Dir.
func (e *Engine) newLoader(sessionProject string) *scope.Loader {
	ws := workspace.Open(e.abs(cmp.Or(e.options.Project, sessionProject)), e.options.Env)
	loader := &scope.Loader{Workspace: ws, StateDir: e.stateDir, Person: e.options.Person}
	for _, file := range e.options.PolicyFiles {
		loader.PolicyFiles = append(loader.PolicyFiles, e.abs(file))
	}
	return loader
}

func (e *Engine) newEvaluation(loader *scope.Loader, action Action, current session.State) *evaluation {
	return &evaluation{
		Verdict: Verdict{Effects: []Finding{}},
		engine:  e,
		action:  action,
		dir:     e.abs(action.Dir),
		project: loader.Workspace.Root,
		session: current,
		loader:  loader,

		unattended: new(atomic.Bool),
	}
}

// run judges the action and returns the finished evaluation. A panic or a timeout becomes an Ask.
func (ev *evaluation) run() *evaluation {
	if stop := ev.session.Stopped; stop != nil {
		return ev.conclude(Terminate, stop.Rule, "The session was stopped by: "+stop.Action)
	}
	if err := ev.action.validate(); err != nil {
		return ev.fail(RuleBadInput, err)
	}
	// The worker gets a copy, because it is left running after a timeout.
	worker := *ev
	ws := ev.loader.Workspace
	ev.loader = nil
	loaded, panicked := make(chan error, 1), make(chan error, 1)
	timeout := time.NewTimer(ev.engine.options.Timeout)
	defer timeout.Stop()
	stack.Go(func() {
		defer close(loaded)
		panicked <- catchPanic(func() { worker.loadAndDecide(loaded) })
	})
	select {
	case err := <-panicked:
		if err != nil {
			return ev.conclude(Ask, RuleNotJudged, bugReason+err.Error())
		}
		return &worker
	case <-timeout.C:
	}

	ws.Abandon()                          // a git that hangs must not outlive guard
	_ = receiveWithin(panicked, killWait) // the verdict is the same if it panics now
	if err := receiveWithin(loaded, policyWait); err != nil {
		return ev.fail(RuleBrokenPolicy, err)
	}
	reason := fmt.Sprintf("Judging this took more than %v. Try it in smaller steps.", ev.engine.options.Timeout)
	return ev.conclude(Ask, RuleNotJudged, reason)
}

// loadAndDecide reports on loaded whether the policies could be loaded, and then judges the action.
func (ev *evaluation) loadAndDecide(loaded chan<- error) {
	var err error
	request := scope.Request{Dirs: []string{ev.dir}, Session: ev.taskSession, Matched: ev.session.Matched}
	ev.scope, err = ev.loader.Open(request)
	ev.unattended.Store(ev.scope.Stack.Unattended())
	loaded <- err
	if err == nil {
		err = ev.decide()
	}
	if err != nil {
		ev.Effects = []Finding{}
		ev.fail(RuleBrokenPolicy, err)
	}
}

// catchPanic calls work, and returns the value that it panics with as an error.
func catchPanic(work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	work()
	return nil
}

// receiveWithin returns the next error on a channel, or nil if none arrives in time.
func receiveWithin(errs <-chan error, wait time.Duration) error {
	select {
	case err := <-errs:
		return err
	case <-time.After(wait):
		return nil
	}
}

// fail denies the action, for a cause that no approval can override.
func (ev *evaluation) fail(rule string, err error) *evaluation {
	ev.Substitute = ""
	return ev.conclude(Deny, rule, err.Error())
}

// conclude sets a verdict that does not come from any one effect.
func (ev *evaluation) conclude(decision Decision, rule, reason string) *evaluation {
	ev.Decision, ev.Rule, ev.Reason = decision, rule, reason
	ev.Message, ev.SkipsPrompt = ev.reasonMessage(), false
	return ev
}

// updateSession records a termination or newly matched rules in s, and reports whether s changed.
func (ev *evaluation) updateSession(s *session.State) bool {
	isNew := func(rule string) bool { return !slices.Contains(s.Matched, rule) }
	switch {
	case ev.Decision == Terminate && s.Stopped == nil:
		s.Stopped = &session.Stop{Rule: ev.Rule, Action: ev.summary()}
	case ev.Decision < Deny && slices.ContainsFunc(ev.matched, isNew):
		s.Match(ev.matched)
	default:
		return false
	}
	s.Project = ev.project
	return true
}
