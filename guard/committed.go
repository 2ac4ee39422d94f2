package guard

import (
	"strings"

	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// changeKey identifies a rule's question about a file's content, as git's hooks report it. It is empty for any
// other effect: a yes to committing a secret is no yes to publishing it.
func changeKey(e shellparse.Effect, rule string) string {
	if e.Kind != shellparse.Create && e.Kind != shellparse.Write || e.Detail == "" {
		return ""
	}
	return state.Key("committed", rule, e.Path, e.Detail)
}

// rememberCommit records the changes that a person has agreed to commit, so that the push does not ask again.
func (a *admission) rememberCommit() {
	if a.action.Git != "git commit" || a.outcome.ApprovedBy == "" {
		return
	}
	err := session.In(a.engine.stateDir).Update(a.session.ID, func(s *session.State) {
		s.Project = a.project
		for _, f := range a.Effects {
			if key := changeKey(f.Effect, f.Rule); key != "" && f.Decision == Ask && s.Approver(key) == "" {
				s.Approved = append(s.Approved, session.Approval{Key: key, Action: "git push of " + printable(f.Path), By: a.outcome.ApprovedBy})
			}
		}
	})
	if err != nil {
		a.warn("the push will ask again", err)
	}
}

// unlessCommitted lifts a push's question about a change that a person has agreed to commit.
func (ev *evaluation) unlessCommitted(e shellparse.Effect, result rules.Result) rules.Result {
	if ev.action.Git != "git push" || result.Decision != Ask {
		return result
	}
	for e.Detail = range strings.SplitSeq(e.Detail, " ") { // each version that the push holds
		if key := changeKey(e, result.Rule); key == "" || ev.session.Approver(key) == "" {
			return result
		}
	}
	return rules.Result{}
}
