package judge

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// Approves reports whether a rule with approve, in a layer that may loosen, certainly matches an effect.
// Its place among the other rules does not count: they decide whether the effect is allowed at all.
func (j *Judge) Approves(e shellparse.Effect) bool {
	j.Paths.Expect(e.Path, e.Resolved)
	return slices.ContainsFunc(j.stack, func(l policy.Layer) bool {
		return l.MayLoosen() && slices.ContainsFunc(l.Policy.Rules, func(r *policy.Rule) bool {
			// An exception may lie anywhere under a folder.
			return r.Approve && (e.Reach == "" || !r.HasExceptions()) && j.Match(r, &Target{Effect: e}) == Yes
		})
	})
}
