package prove

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// circumstancesImply proves that b's circumstances hold at least as well as a's do.
// If mustBeCertain is set, they have to hold with certainty even where a's only may.
func (p *Prover) circumstancesImply(a, b Clause, mustBeCertain bool) bool {
	have, want := &a.Only, &b.Only
	within := func(some, others *glob.List) bool {
		return others == nil || some != nil && p.listWithin(*some, *others)
	}
	switch {
	case !p.Naive && a.mayMatchInGitHook() && !b.MeetsGitHooks(),
		mustBeCertain && (want.Target != nil || want.Env != nil || want.Branch != nil),
		want.Who != "" && have.Who != want.Who,
		want.Direct != nil && (have.Direct == nil || *have.Direct != *want.Direct):
		return false
	}
	return within(have.Target, want.Target) && within(have.Branch, want.Branch) &&
		all(want.Env, func(wanted policy.FlagCondition) bool {
			return slices.ContainsFunc(have.Env, func(given policy.FlagCondition) bool {
				return given.Name == wanted.Name && given.Present == wanted.Present && within(given.Values, wanted.Values)
			})
		})
}

// circumstancesDisjoint proves that the circumstances of a and b never both hold. For branches and variables, one
// of the two must be certain. Targets never exclude each other, since a command has several.
func (p *Prover) circumstancesDisjoint(a, b *policy.Circumstances, oneIsCertain bool) bool {
	if a.Who != "" && b.Who != "" && a.Who != b.Who || a.Direct != nil && b.Direct != nil && *a.Direct != *b.Direct {
		return true
	}
	return oneIsCertain && (p.listsDisjoint(a.Branch, b.Branch) || slices.ContainsFunc(a.Env, func(one policy.FlagCondition) bool {
		return slices.ContainsFunc(b.Env, func(other policy.FlagCondition) bool {
			return one.Name == other.Name && (one.Present != other.Present || p.listsDisjoint(one.Values, other.Values))
		})
	}))
}

func (p *Prover) listsDisjoint(some, others *glob.List) bool {
	return some != nil && others != nil && all(some.Globs, func(a glob.Glob) bool {
		return all(others.Globs, func(b glob.Glob) bool { return p.budget.Spend(1) && p.globsDisjoint(a, b) })
	})
}

// mayMatchInGitHook reports whether the clause can match the git command that calls a hook. Few rules
// and no default apply there.
func (c Clause) mayMatchInGitHook() bool {
	if c.Command == nil || !c.MeetsGitHooks() {
		return false
	}
	pattern := c.commandPattern()
	return pattern.Program.Match("git") &&
		(pattern.Words == nil || slices.ContainsFunc([]string{"commit", "push", "rebase"}, pattern.Words[0].Match))
}

// checkArguments checks that each argument of a tool that met the other rules still does.
func (c *Comparison) checkArguments() {
	const lost = "The argument %s of the tools of rule %s may no longer be judged as %s."
	c.eachUndeclared(c.old, c.next, func(old Clause, argument policy.Argument) {
		c.report(old.ID, fmt.Sprintf(lost, argument.Name, old.ID, argument.Holds))
	})
	// More effects only tighten, unless one activates a lenient rule.
	if slices.ContainsFunc(c.next.Rules, func(r *policy.Rule) bool {
		return !r.After.Empty() && (r.Decision < policy.Deny || !r.Disable.Empty())
	}) {
		c.eachUndeclared(c.next, c.old, func(next Clause, argument policy.Argument) {
			c.report(next.ID, fmt.Sprintf("The argument %s of the tools of rule %s may now activate a lenient rule.", argument.Name, next.ID))
		})
	}
}

// eachUndeclared calls found with each argument that one declares, and other may not.
func (c *Comparison) eachUndeclared(one, other *policy.Policy, found func(Clause, policy.Argument)) {
	for _, own := range c.prover.Clauses(one) {
		if !own.DeclaresArguments() {
			continue
		}
		for _, argument := range own.Tool.Judge {
			if !slices.ContainsFunc(c.prover.Clauses(other), func(their Clause) bool {
				return c.prover.budget.Spend(1) && their.DeclaresArguments() && slices.Contains(their.Tool.Judge, argument) &&
					c.prover.toolWithin(own.name(), their.name())
			}) {
				found(own, argument)
			}
		}
	}
}

// maxVariants limits the circumstances in which one effect is tried.
const maxVariants = 48

// A change sets one circumstance of an example.
type change func(*Example)

// variants returns an example in the circumstances that the clauses tell apart, those of the first clause first.
func variants(x Example, clauses []Clause) []Example {
	var who, direct, branches, targets, hook []change
	var names []string
	variables := map[string][]change{}
	for _, c := range clauses {
		only := c.Only
		if only.Who != "" && who == nil {
			who = either(only.Who == policy.Person, func(x *Example) { x.Person = true })
		}
		if only.Direct != nil && direct == nil {
			direct = either(!*only.Direct, func(x *Example) { x.Effect.Script = "script.sh" })
		}
		if c.mayMatchInGitHook() {
			hook = either(false, func(x *Example) { x.Effect.Guessed = true })
		}
		branches = append(branches, eachSample(only.Branch, func(x *Example, name string) { x.Effect.Onto = []string{name} })...)
		targets = append(targets, eachSample(only.Target, func(x *Example, name string) {
			x.Effect.Targets = []shellparse.Target{{Kind: "context", Name: name}}
		})...)
		for _, condition := range only.Env {
			set := func(x *Example, text string) {
				x.Effect.Env = append(slices.Clip(x.Effect.Env), condition.Name+"="+text)
			}
			names = append(names, condition.Name)
			variables[condition.Name] = slices.Concat(variables[condition.Name], eachSample(condition.Values, set),
				either(condition.Present, func(x *Example) { set(x, "1") }))
		}
	}
	choices := [][]change{branches, targets, who, direct, hook}
	for _, name := range Unique(names) {
		choices = append(choices, variables[name])
	}
	examples := []Example{x}
	for _, changes := range choices {
		var changed []Example
		for _, apply := range changes {
			for _, example := range examples[:min(len(examples), max(1, maxVariants/len(changes)))] {
				apply(&example)
				changed = append(changed, example)
			}
		}
		if changed != nil {
			examples = changed[:min(len(changed), maxVariants)]
		}
	}
	return examples
}

// either returns a change and the lack of it, in the order that first asks for.
func either(first bool, apply change) []change {
	if first {
		return []change{apply, func(*Example) {}}
	}
	return []change{func(*Example) {}, apply}
}

// eachSample returns a change for a name that each pattern matches, and for one that they are unlikely to.
func eachSample(patterns *glob.List, set func(*Example, string)) (changes []change) {
	if patterns == nil {
		return nil
	}
	for _, g := range append(slices.Clip(patterns.Globs), glob.Literal("other")) {
		changes = append(changes, func(x *Example) { set(x, g.Sample("x")) })
	}
	return changes
}

// circumstances describes those that the example sets, each in brackets.
func (x Example) circumstances() (text string) {
	e := x.Effect
	add := func(holds bool, phrase string) {
		if holds {
			text += " (" + phrase + ")"
		}
	}
	for _, t := range e.Targets {
		add(true, "with the target "+t.Name)
	}
	add(e.Env != nil, "with "+strings.Join(e.Env, " "))
	add(e.Onto != nil, "on the branch "+strings.Join(e.Onto, ", "))
	add(e.Quiet, "loaded by a program")
	add(e.Script != "", "in a script")
	add(e.Kind == shellparse.Run && e.Guessed, "as a git hook sees it")
	add(x.Person, "by a person")
	return text
}
