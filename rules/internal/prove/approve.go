package prove

import (
	"fmt"
	"slices"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// checkApprovals checks that no effect is approved that was not. The order of the rules plays no part in that.
func (c *Comparison) checkApprovals() {
	for _, next := range c.prover.Clauses(c.next) {
		approved := func(old Clause) bool {
			return old.Approve && (!old.HasExceptions() || next.HasExceptions()) && c.prover.Implies(next, judge.Yes, old, judge.Yes)
		}
		if next.Approve && !slices.ContainsFunc(c.prover.Clauses(c.old), approved) {
			c.report(next.ID, fmt.Sprintf("Rule %s may have the agent skip its prompt where it did not.", next))
		}
	}
}

// Outranked returns the id of a restriction of old, other than those excepted, in whose place a milder rule of next
// may decide. It returns "" if there is none.
func Outranked(old, next *policy.Policy, except []string) string {
	c := &Comparison{prover: New(), old: old, next: next}
	for _, own := range c.prover.Clauses(old) {
		if own.Decision == policy.Allow || slices.Contains(except, own.ID) {
			continue
		}
		if overriders, covered := c.findCover(own, next, func(r *policy.Rule) bool { return asStrict(r, own.Rule) }); !covered || overriders != nil {
			return own.ID
		}
	}
	return ""
}
