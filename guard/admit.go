package guard

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/session"
)

// ruleCannotRun denies an action that has an [Action.Obstacle].
const ruleCannotRun = "guard.cannot-run"

// An Outcome says what [Engine.Admit] did with an action.
type Outcome struct {
	Verdict
	// Admitted reports that the action may run now: its Substitute, where it has one.
	Admitted bool
	// Harmless reports that it is admitted, and that [Verdict.SkipsPrompt] holds.
	Harmless bool
	// Delegated reports that it may run once the caller's own user agrees to Notice.
	Delegated bool
	// Notice is what to tell the agent: why the action was refused and the way forward, or what
	// was saved or replaced. It is safe to show on a terminal, and empty where there is nothing to say.
	Notice string
	// Code is what a person can give to `guard approve`, where there was nobody to ask.
	Code string
	// ApprovedBy names the account that approved the action.
	ApprovedBy string
	// Checkpoint is the id of the checkpoint that was taken.
	Checkpoint string
	// Point is the id of the point that was recorded on the timeline.
	Point string
}

// An admission is one action on its way through [Engine.Admit].
type admission struct {
	*evaluation
	ask     func(Question) Answer
	outcome Outcome
	// skipCheckpoint is set if a person agreed to go ahead without a checkpoint.
	skipCheckpoint bool
	nobodyToAsk    bool
	triedToSave    bool
	// notes are shown only if the action goes ahead. warnings are always shown.
	notes, warnings []string
}

// Admit judges an action that is about to run, and does all that the verdict calls for short of
// running it: it spends an approval or asks for one, takes the checkpoint, updates the session, records a point
// on the timeline and writes the audit log. It calls ask where a person must decide; a nil ask answers [Nobody].
func (e *Engine) Admit(action Action, ask func(Question) Answer) Outcome {
	a := &admission{evaluation: e.evaluate(action, false), ask: ask}
	if a.startsSession {
		if err := session.In(e.stateDir).Start(a.session.ID, a.project); err != nil {
			a.warn("cannot record the session's project", err)
		}
	}
	if action.Obstacle != nil && a.Decision <= Ask {
		if err := action.Obstacle(a.Verdict); err != nil {
			a.fail(ruleCannotRun, err)
		}
	}
	goesAhead := a.isPermitted() && a.takeCheckpoint()
	if goesAhead || a.Decision == Terminate {
		goesAhead = a.recordInSession() && goesAhead
	}
	if goesAhead {
		a.rememberYes()
		a.rememberCommit()
		a.rememberSecrets()
	}
	a.rememberForHooks(goesAhead)
	if recorded := goesAhead && a.recordPoint(); (recorded || a.triedToSave) && a.scope != nil {
		a.warnings = append(a.warnings, e.tidy(a.scope)...)
	}
	a.outcome.Verdict = a.Verdict
	a.outcome.Delegated = goesAhead && a.outcome.Delegated
	a.outcome.Admitted = goesAhead && !a.outcome.Delegated
	a.outcome.Harmless = a.outcome.Admitted && a.SkipsPrompt
	a.log()
	a.outcome.Notice = a.notice()
	return a.outcome
}

// isPermitted reports whether the action may go ahead. If the decision is Ask, it seeks an approval.
func (a *admission) isPermitted() bool {
	if a.Decision == Ask {
		return a.obtainApproval()
	}
	return a.Decision < Ask
}

// recordInSession records the action in its session before it runs, and reports whether it may still
// go ahead. It may not if a rule's `after` depends on a record that cannot be written.
func (a *admission) recordInSession() bool {
	if !a.updateSession(&a.session) {
		return true
	}
	sessions := session.In(a.engine.stateDir)
	sessions.NoSync = a.Decision == Allow
	err := sessions.Update(a.session.ID, func(s *session.State) { a.updateSession(s) })
	switch {
	case err == nil:
	case a.Decision == Terminate:
		a.warn("cannot record that the session is stopped", err)
	case !a.scope.Stack.Awaits(a.matched):
		a.warn("cannot record the action in its session", err)
		return true
	default:
		a.fail(RuleBrokenState, fmt.Errorf("cannot record the action in its session: %w", err))
	}
	return err == nil
}

// log writes the audit entry. A failure is only a warning, or a full disk would block the command that frees it.
func (a *admission) log() {
	entry := audit.Entry{
		Session: a.session.ID, Via: a.engine.options.Via, Dir: a.dir, Project: a.project,
		Action: a.loggedAction(), Args: json.RawMessage(a.hide(string(a.action.Args))),
		Decision: a.Decision.String(), Rule: a.Rule, Reason: a.hide(a.Reason), Substitute: a.hide(a.Substitute),
		Outcome: audit.Refused, ApprovedBy: a.outcome.ApprovedBy, Code: a.outcome.Code,
		Checkpoint: a.outcome.Checkpoint,
	}
	if o := a.Observed; o != nil {
		entry.Observed = &audit.Observation{Decision: o.Decision.String(), Rule: o.Rule, Reason: o.Reason}
	}
	if a.Decision == Ask {
		entry.Remedy = a.remedy().Rules
	}
	if a.outcome.Admitted {
		entry.Outcome = audit.Admitted
	} else if a.outcome.Delegated {
		entry.Outcome = audit.Delegated
	}
	if err := audit.In(a.engine.stateDir).Append(entry); err != nil {
		a.warn("cannot write the audit log", err)
	}
}

func (a *admission) warn(what string, err error) {
	a.warnings = append(a.warnings, "guard: "+what+": "+display.Line(err.Error()))
}

// notice returns the text for [Outcome.Notice].
func (a *admission) notice() string {
	var lines []string
	switch {
	case a.outcome.Admitted:
		lines = append(a.substitutionNotes(), a.notes...)
	case a.outcome.Delegated:
		lines = append([]string{a.question().Text}, a.notes...)
	default:
		lines = []string{"guard: not run: " + cmp.Or(a.Message, printable(a.action.String())), a.nextStep()}
	}
	return joinNonEmpty(append(lines, a.warnings...), "\n")
}

// nextStep tells the agent what it can do about a refusal.
func (a *admission) nextStep() string {
	switch {
	case a.Decision == Terminate:
		return "  This session is stopped. To resume it, ask the user to run: " + a.resetCommand()
	case a.outcome.Code != "":
		return "  To go ahead, ask the user to run: guard approve " + a.outcome.Code
	case a.nobodyToAsk:
		return "  To go ahead, ask the user to run it, or to mend guard's state folder."
	case a.Decision == Ask:
		return "  It was not approved. Do not try to reach the same end another way."
	}
	return ""
}
