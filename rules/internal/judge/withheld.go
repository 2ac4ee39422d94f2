package judge

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// ReadRestrictions returns the layers' rules that ask about or refuse showing a file, also those that are only observed.
func ReadRestrictions(stack policy.Stack) (restrictions []*policy.Rule) {
	for _, l := range stack {
		for _, r := range l.Policy.Whole().Rules {
			if r.Decision >= policy.Ask && r.MatchesAccess(shellparse.Effect{Kind: shellparse.Read, Path: "/"}) {
				restrictions = append(restrictions, r)
			}
		}
	}
	return restrictions
}

// MayMeet reports whether an effect's path matches one of some path rules, whatever their other conditions.
func (j *Judge) MayMeet(rules []*policy.Rule, e shellparse.Effect) bool {
	j.Paths.Expect(e.Path, e.Resolved)
	return slices.ContainsFunc(rules, func(r *policy.Rule) bool { return j.matchPath(r, &Target{Effect: e}) != No })
}
