package guard

import (
	"encoding/json"
	"fmt"

	"github.com/progent-guard/guard/guard/internal/approval"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/shellparse"
)

// A Question is what a person is asked about an action.
type Question struct {
	Verdict
	// Text says all that would run and why guard asks. It is safe to show on a terminal.
	Text string
	// Remedy is what would keep the question from coming again.
	Remedy Remedy
}

// An Answer is the reply to a [Question].
type Answer int

// The answers.
const (
	Nobody     Answer = iota // there is nobody to ask: refuse, with a code for `guard approve`
	No                       // refuse
	Once                     // admit this run
	ForSession               // admit this run, and the same action for the rest of the session
	Delegate                 // the caller will ask its own user: get ready as if for a yes
)

// maxQuestions bounds how often a person is asked about an action whose effects keep changing.
const maxQuestions = 3

// obtainApproval reports whether a person has approved the action, or does so now.
func (a *admission) obtainApproval() bool {
	for range maxQuestions {
		if a.spendApproval() {
			return true
		}
		answer := Nobody
		if a.ask != nil && a.mayWait() {
			answer = a.ask(a.question())
		}
		a.outcome.Delegated, a.outcome.ApprovedBy = answer == Delegate, ""
		switch answer {
		case Delegate:
			return true
		case Once, ForSession:
		case Nobody:
			a.nobodyToAsk = true
			a.issueCode()
			return false
		default:
			return false
		}
		if a.Rule != RuleNotSaved {
			// The answer may have taken minutes. If the effects have changed since, ask again.
			shown := a.approvalKey(a.Rule)
			if a.evaluation = a.engine.evaluate(a.action, false); a.Decision != Ask {
				return a.isPermitted()
			}
			if a.approvalKey(a.Rule) != shown {
				continue
			}
		}
		a.outcome.ApprovedBy = prompt.User()
		if answer == ForSession {
			a.approveForSession()
		}
		return true
	}
	return false
}

// mayWait reports whether the caller may be asked. Where a policy says unattended, only a person's own use of
// git may: an agent that runs commands on a terminal cannot be told from a person.
func (a *admission) mayWait() bool {
	isPerson := a.engine.options.Person
	return !a.unattended.Load() || a.action.Git != "" && isPerson != nil && isPerson()
}

// spendApproval uses up an approval that was given earlier, if there is one. An approval to skip the
// checkpoint also approves the action itself, since the person was shown all of it.
func (a *admission) spendApproval() bool {
	for _, rule := range []string{RuleNotSaved, a.Rule} {
		by := a.session.Approver(a.sessionApprovalKey(rule))
		if by == "" {
			var err error
			if by, err = approval.In(a.engine.stateDir).Spend(a.approvalKey(rule), a.action.ID); err != nil {
				a.warn("cannot use approvals", err)
				return false
			}
		}
		if by != "" {
			a.outcome.ApprovedBy, a.skipCheckpoint = by, rule == RuleNotSaved
			return true
		}
	}
	return false
}

// issueCode stores the question, so that a person can answer it later with `guard approve`.
func (a *admission) issueCode() {
	question := a.question().Text
	code, err := approval.In(a.engine.stateDir).Ask(approval.Request{
		Key: a.approvalKey(a.Rule), SessionKey: a.sessionApprovalKey(a.Rule), Session: a.session.ID,
		Dir: a.dir, Action: a.summary(), Question: audit.RedactTokens(a.masker(question).HideTokens(question)),
		Remedy: a.remedy().Rules, WhyNoRemedy: a.remedy().WhyNot,
	})
	if err != nil {
		a.warn("cannot issue an approval code", err)
		return
	}
	a.outcome.Code = code
}

func (a *admission) approveForSession() {
	err := session.In(a.engine.stateDir).Update(a.session.ID, func(s *session.State) {
		s.Project = a.project
		s.Approved = append(s.Approved, session.Approval{
			Key: a.sessionApprovalKey(a.Rule), Action: a.summary(), By: a.outcome.ApprovedBy,
		})
	})
	if err != nil {
		a.warn("approved for this run only", err)
	}
}

// summary returns the action as guard stores it: redacted and shortened.
func (ev *evaluation) summary() string {
	return summarize(ev.hideEnds(ev.action.String()), maxSummaryLength)
}

const maxSummaryLength = 300

func summarize(text string, limit int) string {
	return display.Clip(audit.Redact(display.Clip(text, 32<<10)), limit)
}

// approvalKey binds an approval to the action, its folder, its effects and the rules that they met.
func (ev *evaluation) approvalKey(rule string) string {
	return ev.digest(rule, ev.Effects)
}

// sessionApprovalKey is like approvalKey, but stays the same after the action has run once:
// a file that it created then exists, for example.
func (ev *evaluation) sessionApprovalKey(rule string) string {
	var lasting []Finding
	for _, f := range ev.Effects {
		if f.Decision != Ask {
			continue
		}
		if f.Kind == shellparse.Create {
			f.Kind = shellparse.Write
		}
		f.Keeps, f.Commit, f.Detail, f.Reason = false, "", "", ""
		lasting = append(lasting, f)
	}
	return ev.digest(rule, lasting)
}

func (ev *evaluation) digest(rule string, findings []Finding) string {
	effects, _ := json.Marshal(findings) // only Args could fail, and they have been validated
	a := ev.action
	action := fmt.Sprintf("%q %q %#v %q %q %q", a.Command, a.Argv, a.Files, a.URLs, a.Tool, []byte(a.Args))
	return state.Key(rule, action, ev.Substitute, ev.dir, string(effects))
}
