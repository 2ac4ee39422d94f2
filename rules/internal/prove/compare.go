package prove

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

// A Widening is a way in which a policy may be more lenient than an earlier one. It has the fields of rules.Widening.
type Widening struct {
	Rule, Reason string
	Example      *Example
	Was, Now     policy.Decision
}

// A Comparison holds what could not be proved about a change of policy.
type Comparison struct {
	Widenings []Widening

	prover    *Prover
	old, next *policy.Policy
	// suspects has, for each Widening.Reason, the groups of clauses that an example is likely to match.
	suspects map[string][][]Clause
}

// Compare tries to prove that next treats no action more leniently than old does.
func Compare(old, next *policy.Policy) *Comparison {
	c := &Comparison{prover: New(), old: old, next: next, suspects: map[string][][]Clause{}}
	c.checkSettings()
	c.checkRollout()
	if slices.EqualFunc(old.Rules, next.Rules, sameRule) && next.Default >= old.Default &&
		slices.Equal(disabledBy(old.Disable), disabledBy(next.Disable)) {
		return c
	}
	c.checkUnmodelledKeys(old, next)
	c.checkUnmodelledKeys(next, old)
	if c.checkRestrictions() {
		c.checkDefault()
	}
	c.checkSubstitutes()
	c.checkArguments()
	c.checkBuiltinTriggers()
	c.checkDisables()
	c.checkApprovals()
	if c.prover.Exhausted() && c.Widenings != nil {
		c.Widenings = []Widening{{Reason: "The policies are too large or too intricate to compare."}}
	}
	return c
}

func sameRule(a, b *policy.Rule) bool {
	remarks := []string{"reason", "examples", "counterexamples", "observe"}
	return a.Kind == b.Kind &&
		reflect.DeepEqual(tomlmap.Without(a.Written, remarks...), tomlmap.Without(b.Written, remarks...))
}

// disabledBy returns the ids of the built-in rules that a disable list can turn off.
func disabledBy(patterns glob.List) (ids []string) {
	for _, r := range builtin.All() {
		if patterns.Match(r.ID) && !policy.ProtectsGuard(r.ID) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

func (c *Comparison) report(id, reason string, suspects ...Clause) {
	c.prover.budget.Spend(100)
	if c.suspects[reason] == nil {
		c.Widenings = append(c.Widenings, Widening{Rule: id, Reason: reason})
	}
	c.suspects[reason] = append(c.suspects[reason], suspects)
}

// maxTrials limits the examples that are judged for one comparison, to about a second's work.
const maxTrials = 5000

// FindExamples looks for an example of each widening, and keeps those that the judge confirms.
func (c *Comparison) FindExamples() {
	both, trials := slices.Concat(c.prover.Clauses(c.old), c.prover.Clauses(c.next)), 0
	for i := range c.Widenings {
		w := &c.Widenings[i]
	search:
		for _, suspects := range c.suspects[w.Reason] {
			for example := range c.prover.Examples(suspects, both) {
				if trials++; trials > maxTrials {
					return
				}
				if was, now := example.decisionBy(c.old), example.decisionBy(c.next); now < was {
					w.Example, w.Was, w.Now = &example, was, now
					break search
				}
			}
		}
	}
}

// checkSettings checks the top-level keys. Any change to a key that it does not know is a widening.
func (c *Comparison) checkSettings() {
	for _, name := range keysOfBoth(c.old.Written, c.next.Written) {
		switch name {
		case "version", "default", "disable", "command", "path", "network", "tool":
		case "extends", "observe", "enable", "unattended": // see checkRollout
		case "forbid_disable":
			if freed := slices.DeleteFunc(disabledBy(c.old.ForbidDisable), c.next.ForbidDisable.Match); len(freed) > 0 {
				c.report(name, fmt.Sprintf("The policy no longer forbids disabling %s.", strings.Join(freed, ", ")))
			}
		case "no_waiver":
			if !all(c.old.NoWaiver, func(fact shellparse.Fact) bool { return slices.Contains(c.next.NoWaiver, fact) }) {
				c.report(name, "Built-in rules may now be waived for more facts.")
			}
		case "approve_reads":
			// If the key is left out, the other layers choose, and they may choose either value.
			was, now := c.old.ApproveReads, c.next.ApproveReads
			if valueOr(now, false) && !valueOr(was, false) || valueOr(now, true) && !valueOr(was, true) {
				c.report(name, "Reads may now be approved without the agent's prompt.")
			}
		case "mask":
			was, now := c.old.Mask, c.next.Mask
			wasExempt := func(name string) bool {
				return slices.Contains(was.Except.Written, name) || slices.Contains(was.Except.Written, "*")
			}
			if !now.Required && (was.Required || !all(now.Except.Written, wasExempt)) {
				c.report(name, "More secrets may reach the model unmasked.")
			}
		case "checkpoints":
			was, now := c.old.Checkpoints, c.next.Checkpoints
			// A file that leaves the key out lets an earlier layer turn the timeline off.
			if valueOr(was.Timeline, true) && !valueOr(now.Timeline, true) ||
				valueOr(was.Timeline, false) && !valueOr(now.Timeline, false) {
				c.report(name, "The timeline may no longer be recorded.")
			}
			if was.Timeline, now.Timeline = nil, nil; was != now {
				c.report(name, "The limits on saved work have changed.")
			}
		case "sandbox":
			was, now := c.old.Sandbox, c.next.Sandbox
			if was.Enabled && !now.Enabled || was.Offline && !now.Offline || now.BestEffort && !was.BestEffort {
				c.report(name, "The sandbox may confine less.")
			}
			c.checkProxy(name)
		default:
			if !reflect.DeepEqual(c.old.Written[name], c.next.Written[name]) {
				c.report(name, fmt.Sprintf("The setting %s has changed.", name))
			}
		}
	}
}

// checkProxy checks what a command behind the sandbox's proxy can reach on this machine and its network.
func (c *Comparison) checkProxy(name string) {
	was, now := c.old.Sandbox, c.next.Sandbox
	listened := func(port uint16) bool { return slices.Contains(was.ListenPorts, port) }
	reached := func(port uint16) bool { return listened(port) || slices.Contains(was.ConnectPorts, port) }
	if !all(now.ListenPorts, listened) || !all(now.ConnectPorts, reached) {
		c.report(name, "The sandbox opens more ports of this machine.")
	}
	if !was.Enabled || now.Offline || judge.HostRestrictions(c.old) == nil {
		return
	}
	named := map[string]bool{}
	for _, r := range c.old.Rules {
		for _, host := range r.NamedHosts() {
			named[host] = true
		}
	}
	for _, r := range c.next.Rules {
		if !all(r.NamedHosts(), func(host string) bool { return named[host] }) {
			c.report(name, fmt.Sprintf("Rule %s names a host exactly, which may then have a private address in the sandbox.", r.ID))
		}
	}
}

// checkUnmodelledKeys checks that each rule of one that has such a key is unchanged in other.
func (c *Comparison) checkUnmodelledKeys(one, other *policy.Policy) {
	for _, r := range one.Rules {
		same := func(o *policy.Rule) bool { return sameRule(r, o) }
		if len(unmodelledKeys(r)) > 0 && !slices.ContainsFunc(other.Rules, same) {
			c.report(r.ID, fmt.Sprintf("Rule %s has changed, and has a key that cannot be compared.", r.ID))
		}
	}
}

// canAfford pays for comparing a clause with all of a policy. It reports a widening if the budget has run out.
func (c *Comparison) canAfford(clause Clause, with *policy.Policy) bool {
	ok := c.prover.budget.Spend(len(c.prover.Clauses(with)) / 4)
	if !ok {
		c.report(clause.ID, "Not every rule was compared.")
	}
	return ok
}

// checkRestrictions checks that whatever an old rule restricted still is. It returns false if it could not finish.
func (c *Comparison) checkRestrictions() bool {
	for _, old := range c.prover.Clauses(c.old) {
		if !c.canAfford(old, c.next) {
			return false
		}
		if old.Decision == policy.Allow {
			continue
		}
		overriders, covered := c.findCover(old, c.next, func(r *policy.Rule) bool { return asStrict(r, old.Rule) })
		if !covered {
			c.report(old.ID, c.lostRule(old), old)
		}
		for _, next := range overriders {
			c.report(next.ID, fmt.Sprintf("Rule %s may now decide where %s did.", next, old), next, old)
		}
	}
	return true
}

// checkDefault checks that whatever the old default restricted still is.
func (c *Comparison) checkDefault() {
	was, now := c.old.Default, c.next.Default
	if now < was {
		c.report("default", fmt.Sprintf("The default was %s and is now %s.", was, now), unlikelyClauses()...)
	}
	for _, next := range c.prover.Clauses(c.next) {
		if !c.canAfford(next, c.old) {
			return
		}
		answered := func(old Clause) bool { return c.prover.Implies(next, answerLevel(next), old, answerLevel(old)) }
		if next.Decision < was && !slices.ContainsFunc(c.prover.Clauses(c.old), answered) {
			c.report(next.ID, fmt.Sprintf("Rule %s may match what fell to the default (%s).", next, was), next)
		}
	}
}

// answerLevel returns the level of match from which a clause keeps the default from applying.
func answerLevel(c Clause) judge.Match {
	if c.Decision >= policy.Ask {
		return judge.Maybe
	}
	return judge.Yes
}

// asStrict reports whether r can take the place of old. An ask cannot take the place of a substitute,
// because the command would run as written once it is approved.
func asStrict(r, old *policy.Rule) bool {
	if old.Decision == policy.Substitute {
		return r.Decision >= policy.Deny || sameSubstitute(r, old)
	}
	return r.Decision >= old.Decision
}

func sameSubstitute(a, b *policy.Rule) bool {
	return a.With == b.With && slices.Equal(a.Match, b.Match)
}

// findCover looks in the other policy for an acceptable rule or default that applies wherever own does.
// If there is one, it also returns the unacceptable clauses that come before it and may decide in its place.
func (c *Comparison) findCover(
	own Clause, other *policy.Policy, acceptable func(*policy.Rule) bool,
) (overriders []Clause, covered bool) {
	p := c.prover
	theirs := p.Clauses(other)
	cover := slices.IndexFunc(theirs, func(their Clause) bool {
		return acceptable(their.Rule) && p.Implies(own, judge.Maybe, their, judge.Maybe)
	})
	byDefault := cover < 0
	if byDefault {
		// A path rule applies to more than a default does: to guessed reads, and to what a copied folder may bring.
		if own.Path != nil || own.mayMatchInGitHook() || !acceptable(&policy.Rule{Decision: other.Default}) {
			return nil, false
		}
		cover = len(theirs)
	}
	// A rule for creating judges what a copied folder brings as a create, but a rule for writing judges it as
	// a write. The clauses that come first in own's policy then say nothing about those in the other.
	write := accessEffect(shellparse.Write)
	kindDiffers := !byDefault && own.Access == Fill && !own.MatchesAccess(write) && theirs[cover].MatchesAccess(write)
	for _, their := range theirs[:cover] {
		level := judge.Yes
		if byDefault {
			level = answerLevel(their)
		}
		if !acceptable(their.Rule) && !p.Disjoint(their, level, own) &&
			(kindDiffers || p.FirstCertain(their, level, own.Policy) >= own.Position) {
			overriders = append(overriders, their)
		}
	}
	return overriders, true
}

// checkSubstitutes checks that no command is replaced in a new way, since the policy then chooses what runs.
func (c *Comparison) checkSubstitutes() {
	for _, next := range c.prover.Clauses(c.next) {
		if next.Decision != policy.Substitute {
			continue
		}
		same := func(r *policy.Rule) bool { return sameSubstitute(r, next.Rule) }
		if overriders, covered := c.findCover(next, c.old, same); !covered || overriders != nil {
			const reason = "Rule %s may run %q in place of a command that was not replaced so."
			c.report(next.ID, fmt.Sprintf(reason, next.ID, next.With), next)
		}
	}
}

// checkBuiltinTriggers checks that each rule that a built-in rule's `after` names still matches all that it did.
func (c *Comparison) checkBuiltinTriggers() {
	builtins := builtin.All()
	for _, old := range c.prover.Clauses(c.old) {
		for _, b := range builtins {
			if old.Named && b.After.Match(old.ID) && !c.prover.stillMatches(old, c.next) {
				c.report(old.ID, fmt.Sprintf("Rule %s may no longer activate the built-in rule %s.", old.ID, b.ID))
			}
		}
	}
}

// checkDisables checks that no built-in rule is disabled where it was not.
func (c *Comparison) checkDisables() {
	if ids := slices.DeleteFunc(disabledBy(c.next.Disable), c.old.Disable.Match); len(ids) > 0 {
		c.report("disable", fmt.Sprintf("The policy now disables %s.", strings.Join(ids, ", ")))
	}
	for _, next := range c.prover.Clauses(c.next) {
		already := func(id string) bool { return c.prover.disabledWithin(next, id, c.old) }
		if ids := slices.DeleteFunc(disabledBy(next.Disable), already); len(ids) > 0 {
			const reason = "Rule %s may disable %s in more places."
			c.report(next.ID, fmt.Sprintf(reason, next.ID, strings.Join(ids, ", ")), next)
		}
	}
}
