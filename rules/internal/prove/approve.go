package prove

import (
	"fmt"
	"slices"

	"github.com/progent-guard/guard/rules/internal/judge"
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
