package rules

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/prove"
	"github.com/progent-guard/guard/shellparse"
)

// Approves reports whether a rule with `approve`, in a trusted layer other than a task, matches an effect.
// That counts only for an action that [Stack.Judge] allows.
func (s Stack) Approves(facts Facts, effect shellparse.Effect) bool {
	edge := newEdge(facts, effect)
	return s.HasApprovals() && judge.New(s.internal(), edge.facts).Approves(edge.effectsIn([]shellparse.Effect{effect})[0])
}

// HasApprovals reports whether such a layer has any rule with `approve`.
func (s Stack) HasApprovals() bool {
	return slices.ContainsFunc(s.internal(), func(l policy.Layer) bool {
		return l.MayLoosen() && slices.ContainsFunc(l.Policy.Rules, func(r *policy.Rule) bool { return r.Approve })
	})
}

// Outranked returns the id of a restriction of old, other than those excepted, in whose place a milder rule of
// next may decide. It returns "" if it can prove that there is none.
func Outranked(old, next *Policy, except []string) string {
	return prove.Outranked(old.internal(), next.internal(), except)
}
