package prove

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// checkRollout checks the keys observe, enable and unattended. All other checks see only the rules that are enforced.
func (c *Comparison) checkRollout() {
	if c.next.Observe && !c.old.Observe {
		c.report("observe", "The policy is now only observed, and not enforced.")
	}
	if c.old.Unattended && !c.next.Unattended {
		c.report("unattended", "An agent may now be left to ask its user, or to answer for itself.")
	}
	was, now := enabledBy(c.old), enabledBy(c.next)
	if lost := slices.DeleteFunc(slices.Clone(was), c.next.Enable.Match); len(lost) > 0 {
		c.report("enable", fmt.Sprintf("The policy no longer enforces %s.", strings.Join(lost, ", ")))
	}
	for _, id := range slices.DeleteFunc(now, c.old.Enable.Match) {
		if waiting := waitingFor(c.next, id); waiting != nil {
			c.report(waiting.ID, fmt.Sprintf("The built-in rule %s may now activate rule %s.", id, waiting))
		}
	}
	c.checkObservedTriggers()
}

func enabledBy(p *policy.Policy) (ids []string) {
	for _, r := range builtin.All() {
		if r.Builtin.OptIn && p.Enable.Match(r.ID) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// waitingFor returns an enforced or built-in rule whose `after` names an id, or nil.
func waitingFor(p *policy.Policy, id string) *policy.Rule {
	for _, r := range slices.Concat(p.Rules, builtin.All()) {
		if r.After.Match(id) {
			return r
		}
	}
	return nil
}

// checkObservedTriggers gives up on a changed policy in which an observed rule activates an enforced one.
func (c *Comparison) checkObservedTriggers() {
	if c.old.Trial == nil || sameDecisions(c.old, c.next) && sameDecisions(c.old.Whole(), c.next.Whole()) {
		return
	}
	ids := slices.DeleteFunc(enabledBy(c.old.Trial), c.old.Enable.Match)
	for _, r := range c.old.Trial.Rules {
		if r.Named && (r.Observe || !r.After.Empty()) {
			ids = append(ids, r.ID)
		}
	}
	for _, id := range ids {
		if waiting := waitingFor(c.old, id); waiting != nil {
			c.report(waiting.ID, fmt.Sprintf("Rule %s waits for %s, which depends on an observed rule and cannot be compared.", waiting.ID, id))
		}
	}
}

func sameDecisions(a, b *policy.Policy) bool {
	return slices.EqualFunc(a.Rules, b.Rules, sameRule) && a.Default == b.Default &&
		slices.Equal(a.Disable.Written, b.Disable.Written) && slices.Equal(a.Enable.Written, b.Enable.Written)
}

// lostRule says why a clause of the old policy has no cover in the next.
func (c *Comparison) lostRule(old Clause) string {
	if slices.ContainsFunc(c.next.Whole().Rules, func(r *policy.Rule) bool { return r.Observe && sameRule(r, old.Rule) }) {
		return fmt.Sprintf("Rule %s is now only observed.", old)
	}
	return fmt.Sprintf("Rule %s may no longer hold for all that it matched.", old)
}
