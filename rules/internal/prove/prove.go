// Package prove reasons about all the effects that rules can match, for `guard diff` and for the linter.
//
// Each rule is split into clauses of one pattern each. The [Prover] shows that one clause implies another, or
// that two are disjoint, from their structure, and uses package automata for globs and regular expressions.
// It is sound but not complete: true is a proof, while false may only mean that it could not tell.
//
// Where [Compare] cannot prove that a new policy is as strict as the old one, it guesses at effects that the
// clauses in question match, and has the real judge confirm one as a counterexample.
package prove

import (
	"reflect"
	"slices"

	"github.com/progent-guard/guard/rules/internal/automata"
	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

// A Clause is one alternative of a rule: one of its patterns and, for a path rule, one kind of access.
type Clause struct {
	*policy.Rule
	// Position is the rule's index in its policy.
	Position int
	Access   shellparse.Kind
	pattern  int
}

// Fill is the Access of a write that may add paths under a folder. Rules treat it unlike any other write.
const Fill shellparse.Kind = "fill"

// Load is the Access of a read that does not reveal the content. A clause for Read is for one that does.
const Load shellparse.Kind = "load"

// accessEffect returns an effect that stands for a Clause's kind of access.
func accessEffect(access shellparse.Kind) shellparse.Effect {
	if access == Fill {
		return shellparse.Effect{Kind: shellparse.Write, Path: "/", Reach: shellparse.Tree}
	}
	if access == Load {
		return shellparse.Effect{Kind: shellparse.Read, Path: "/", Quiet: true}
	}
	return shellparse.Effect{Kind: access, Path: "/"}
}

// PathPattern returns the pattern of a path rule's clause.
func (c Clause) PathPattern() policy.PathPattern { return c.Path.Patterns[c.pattern] }

func (c Clause) commandPattern() policy.CommandPattern { return c.Command.Patterns[c.pattern] }

// name returns the pattern of a network or tool rule's clause.
func (c Clause) name() glob.Glob {
	if c.Network != nil {
		return c.Network.Hosts.Globs[c.pattern]
	}
	return c.Tool.Names.Globs[c.pattern]
}

// maxSteps limits the work of one prover to a few seconds. After that it proves nothing more.
const maxSteps = 30_000_000

// A Prover caches its results, and counts its work against a budget.
type Prover struct {
	// Naive makes it reason as a reader of the policy would, and ignore symlinks, unknown values and programs
	// that are not on the PATH. That suits the linter's advice, but the proofs are no longer sound.
	Naive bool

	budget       *automata.Budget
	regexps      *automata.Solver
	clauses      map[*policy.Policy][]Clause
	firstCertain map[certainKey]int
	// inProgress has the pairs of rules that activeWhenever is working on.
	inProgress map[[2]*policy.Rule]bool
}

type certainKey struct {
	clause Clause
	level  judge.Match
	in     *policy.Policy
}

// New returns a prover with a full budget.
func New() *Prover {
	budget := new(automata.Budget(maxSteps))
	return &Prover{
		budget: budget, regexps: automata.NewSolver(budget), clauses: map[*policy.Policy][]Clause{},
		firstCertain: map[certainKey]int{}, inProgress: map[[2]*policy.Rule]bool{},
	}
}

// Exhausted reports whether the prover has used up its budget.
func (p *Prover) Exhausted() bool { return !p.budget.Spend(0) }

// Clauses returns the clauses of a policy's rules, in the order in which they are tried.
func (p *Prover) Clauses(in *policy.Policy) []Clause {
	clauses, done := p.clauses[in]
	if done {
		return clauses
	}
	accesses := []shellparse.Kind{shellparse.Read, shellparse.Create, shellparse.Write, shellparse.Delete, Fill, Load}
	for position, r := range in.Rules {
		for pattern := range r.NumPatterns() {
			if r.Path == nil {
				clauses = append(clauses, Clause{r, position, "", pattern})
			}
			for _, access := range accesses {
				if r.MatchesAccess(accessEffect(access)) {
					clauses = append(clauses, Clause{r, position, access, pattern})
				}
			}
		}
	}
	p.clauses[in] = clauses
	return clauses
}

// unmodelledKeys returns the keys of a rule that proofs do not take into account. So that a key which is added
// to the format later cannot make a proof unsound, such keys must be equal in two rules that are compared.
func unmodelledKeys(r *policy.Rule) tomlmap.Table {
	return tomlmap.Without(r.Written, "reason", "examples", "counterexamples", "observe", "id", "match", "decision", "priority",
		"after", "disable", "with", "flags", "args", "dir", "except", "access", "when",
		"target", "env", "branch", "who", "direct", "judge", "approve")
}

// effectiveLevel raises Maybe to Yes for a rule that permits, since that matches only with certainty.
func effectiveLevel(r *policy.Rule, level judge.Match) judge.Match {
	if r.Permits() {
		return judge.Yes
	}
	return level
}

// Implies proves that wherever a matches at the level given or better, b matches at the level wanted or better.
func (p *Prover) Implies(a Clause, given judge.Match, b Clause, wanted judge.Match) bool {
	if a.Kind != b.Kind || a.Access != b.Access || !p.budget.Spend(1) {
		return false
	}
	given, wanted = effectiveLevel(a.Rule, given), effectiveLevel(b.Rule, wanted)
	var holds bool
	switch a.Kind {
	case policy.CommandKind:
		holds = p.commandImplies(a, b, given < wanted)
	case policy.PathKind:
		holds = given >= wanted && p.pathImplies(a, b)
	case policy.NetworkKind:
		holds = given >= wanted && p.globWithin(a.name(), b.name())
	case policy.ToolKind:
		holds = p.toolWithin(a.name(), b.name()) && p.whenImplies(a.Rule, given, b.Rule, wanted)
	}
	return holds && p.circumstancesImply(a, b, given < wanted) &&
		reflect.DeepEqual(unmodelledKeys(a.Rule), unmodelledKeys(b.Rule)) &&
		p.activeWhenever(a.Rule, b.Rule)
}

// Disjoint proves that wherever a matches at the level given or better, b certainly does not match.
func (p *Prover) Disjoint(a Clause, given judge.Match, b Clause) bool {
	if a.Kind != b.Kind || a.Access != b.Access {
		return true
	}
	if !p.budget.Spend(1) {
		return false
	}
	certain := effectiveLevel(a.Rule, given) == judge.Yes
	if p.circumstancesDisjoint(&a.Only, &b.Only, certain || b.Permits() || p.Naive) {
		return true
	}
	switch a.Kind {
	case policy.CommandKind:
		// Two different subcommands may be aliases of each other.
		one, other := a.commandPattern(), b.commandPattern()
		return p.namesDisjoint(one.Program, other.Program) && !nameSameBuiltin(one.Program, other.Program) ||
			p.Naive && len(one.Words) > 0 && len(other.Words) > 0 && p.globsDisjoint(one.Words[0], other.Words[0])
	case policy.NetworkKind:
		return (certain || b.Permits()) && p.globsDisjoint(a.name(), b.name())
	case policy.ToolKind:
		return p.toolsDisjoint(a.name(), b.name()) || certain && p.whenDisjoint(a.Rule, b.Rule)
	}
	// A symlink can give any file a name that b restricts.
	return p.Naive && stemsDisjoint(a.PathPattern(), b.PathPattern())
}

// FirstCertain returns the position of the first rule in a policy that certainly matches wherever c matches at
// the given level, so that no later rule decides there. If there is none, it returns the number of rules.
func (p *Prover) FirstCertain(c Clause, level judge.Match, in *policy.Policy) int {
	key := certainKey{c, level, in}
	position, known := p.firstCertain[key]
	if !known {
		position = len(in.Rules)
		for _, other := range p.Clauses(in) {
			if p.Implies(c, level, other, judge.Yes) {
				position = other.Position
				break
			}
		}
		p.firstCertain[key] = position
	}
	return position
}

// activeWhenever proves that b's `after` is satisfied whenever a's is.
func (p *Prover) activeWhenever(a, b *policy.Rule) bool {
	if b.After.Empty() {
		return true
	}
	if a.After.Empty() || !p.listWithin(a.After, b.After) {
		return false
	}
	// Rules cannot activate each other in a cycle unless something outside it starts, so a cycle needs no proof.
	pair := [2]*policy.Rule{a, b}
	if a.Policy == b.Policy || p.inProgress[pair] {
		return true
	}
	p.inProgress[pair] = true
	defer delete(p.inProgress, pair)
	for _, trigger := range p.Clauses(a.Policy) {
		if trigger.Named && a.After.Match(trigger.ID) && !p.stillMatches(trigger, b.Policy) {
			return false
		}
	}
	// A built-in rule activates nothing where it is disabled, and it may have an `after` of its own.
	return all(builtin.All(), func(trigger *policy.Rule) bool {
		within := func(in *policy.Policy) *policy.Rule { return &policy.Rule{Policy: in, After: trigger.After} }
		return !a.After.Match(trigger.ID) ||
			p.disablesNoMore(trigger.ID, a.Policy, b.Policy) && p.activeWhenever(within(a.Policy), within(b.Policy))
	})
}

// stillMatches proves that a policy has a rule with c's id that matches wherever c does.
func (p *Prover) stillMatches(c Clause, in *policy.Policy) bool {
	return slices.ContainsFunc(p.Clauses(in), func(other Clause) bool {
		return other.ID == c.ID && p.Implies(c, judge.Maybe, other, judge.Maybe)
	})
}

// disablesNoMore proves that b disables a built-in rule only where a does.
func (p *Prover) disablesNoMore(id string, a, b *policy.Policy) bool {
	if b.Disable.Match(id) {
		return a.Disable.Match(id)
	}
	return all(p.Clauses(b), func(c Clause) bool { return !c.Disable.Match(id) || p.disabledWithin(c, id, a) })
}

// disabledWithin proves that a policy disables a built-in rule wherever c certainly matches.
func (p *Prover) disabledWithin(c Clause, id string, in *policy.Policy) bool {
	return in.Disable.Match(id) || slices.ContainsFunc(p.Clauses(in), func(other Clause) bool {
		// For an effect on a whole folder, a rule with exceptions disables less than one without.
		return other.Disable.Match(id) && (!other.HasExceptions() || c.HasExceptions()) &&
			p.Implies(c, judge.Yes, other, judge.Yes)
	})
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func valueOr[T any](set *T, otherwise T) T {
	if set == nil {
		return otherwise
	}
	return *set
}
