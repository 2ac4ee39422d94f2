// Package lint finds the things in a policy that its author is unlikely to have meant.
//
// It has the judge run each rule's examples, asks the prover which rules hide or overlap others, and checks
// the ids, tools and arguments that rules refer to. It tries patterns on the project's files and on the descriptions
// of programs, to find those that miss what they name. It runs no command.
package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/prove"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

// A Problem is one finding. It has the fields of rules.Problem.
type Problem struct {
	Rule, Check string
	Warning     bool
	Message     string
}

// Surroundings are what a policy is checked against. They have the fields of rules.Surroundings.
type Surroundings struct {
	Stack   policy.Stack
	Facts   judge.Facts
	Effects func(line string) ([]shellparse.Effect, error)
	Tools   []Tool
}

type linter struct {
	around Surroundings
	policy *policy.Policy
	// kind is that of the policy's layer, or empty if it is not in force.
	kind     policy.LayerKind
	prover   *prove.Prover
	paths    *pathmatch.Matcher
	project  func() listing
	problems []Problem
}

// Check returns the problems of a policy, which it treats as trusted.
func Check(p *policy.Policy, around Surroundings) []Problem {
	if around.Facts == nil {
		around.Facts = prove.EmptyMachine{Project: p.Dirs[0]}
	}
	around.Facts = isolated{around.Facts}
	own := policy.Layer{Policy: p, Kind: policy.Flag}
	var kind policy.LayerKind
	if at := slices.IndexFunc(around.Stack, policy.Stack{own}.Has); at >= 0 {
		kind = around.Stack[at].Kind
	}
	around.Stack = append(policy.Stack{own}.Missing(around.Stack), own)
	l := &linter{around: around, policy: p, kind: kind, prover: prove.New(), paths: pathmatch.New(around.Facts, around.Stack)}
	l.project = sync.OnceValue(l.listProject)
	l.prover.Naive = true

	l.checkSettings()
	tools := l.readTools()
	for _, r := range p.Rules {
		l.checkExamples(r)
		l.checkAfter(r)
		l.checkPatterns(r)
		l.checkDisable(r.ID, r.Disable)
		l.checkTools(r, tools)
		clauses := slices.DeleteFunc(slices.Clone(l.prover.Clauses(p)), func(c prove.Clause) bool {
			return c.Rule != r || c.Access == prove.Fill
		})
		if shadowed := l.checkShadowed(r, clauses); !shadowed {
			l.checkOverlaps(r, clauses)
			l.checkOverruled(r, clauses)
		}
	}
	if l.prover.Exhausted() {
		l.warn(p.Name, "overlap", "is too large to compare all its rules with each other")
	}
	return l.problems
}

// isolated hides a machine's session and its other policy files.
type isolated struct{ judge.Facts }

func (isolated) Woken() []string                          { return nil }
func (isolated) LayersAbove(string) (policy.Stack, error) { return nil, nil }

func (l *linter) fail(id, check, format string, args ...any) {
	l.add(Problem{id, check, false, fmt.Sprintf(format, args...)})
}

func (l *linter) warn(id, check, format string, args ...any) {
	l.add(Problem{id, check, true, fmt.Sprintf(format, args...)})
}

// add drops a repeat, which the alternatives of one pattern can give.
func (l *linter) add(p Problem) {
	if n := len(l.problems); n == 0 || l.problems[n-1] != p {
		l.problems = append(l.problems, p)
	}
}

// effectsOf returns no effects and no error for a shell line if there is no function to analyse it.
func (l *linter) effectsOf(x policy.Example) ([]shellparse.Effect, error) {
	switch {
	case x.Tool != "":
		return []shellparse.Effect{{Kind: shellparse.Call, Tool: x.Tool, Args: x.Args}}, nil
	case l.around.Effects == nil:
		return nil, nil
	}
	return l.around.Effects(x.Command)
}

func (l *linter) checkExamples(r *policy.Rule) {
	// Try the rule alone and without its `after` and `who`, under an id that no built-in rule has.
	alone := *r
	alone.ID, alone.Named, alone.After, alone.Only.Who = "(example)", true, glob.List{}, ""
	stack := policy.Stack{{Policy: &policy.Policy{Rules: []*policy.Rule{&alone}}, Kind: policy.Flag}}
	for i, x := range slices.Concat(r.Examples, r.Counterexamples) {
		if x.Tool == "" && l.around.Effects == nil {
			continue
		}
		effects, err := l.effectsOf(x)
		if err != nil {
			l.fail(r.ID, "example", "cannot read `%s`: %v", x, err)
			continue
		}
		judgement, _ := judge.Action(stack, l.around.Facts, effects)
		switch matched := slices.Contains(judgement.Matched, alone.ID); {
		case i < len(r.Examples) && !matched:
			l.fail(r.ID, "example", "does not match its example `%s`", x)
		case i >= len(r.Examples) && matched:
			l.fail(r.ID, "example", "matches its counterexample `%s`", x)
		}
	}
}

// idsOf returns the ids of the named rules, apart from except.
func idsOf(rules []*policy.Rule, except *policy.Rule) (ids []string) {
	for _, r := range rules {
		if r.Named && r != except {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

func (l *linter) checkAfter(r *policy.Rule) {
	if r.After.Empty() {
		return
	}
	known := idsOf(builtin.All(), nil)
	for _, layer := range l.around.Stack {
		known = append(known, idsOf(layer.Policy.Rules, r)...)
	}
	for _, g := range r.After.Globs {
		if !slices.ContainsFunc(known, g.Match) {
			nearest := tomlmap.Nearest(g.String(), known)
			l.fail(r.ID, "reference", "after: %q names no other rule; the nearest id is %q", g, nearest)
		}
	}
}

func (l *linter) checkDisable(id string, patterns glob.List) {
	for _, g := range patterns.Globs {
		disables := func(b *policy.Rule) bool { return g.Match(b.ID) && l.around.Stack.CanDisable(b.ID) }
		if l.checkBuiltinExists(id, "disable: ", g) && !slices.ContainsFunc(builtin.All(), disables) {
			l.fail(id, "reference", "disable: %q cannot be disabled", g)
		}
	}
}

func (l *linter) checkBuiltinExists(id, prefix string, g glob.Glob) bool {
	known := idsOf(builtin.All(), nil)
	exists := slices.ContainsFunc(known, g.Match)
	if !exists {
		l.fail(id, "reference", "%s%q names no built-in rule%s", prefix, g, nearestID(g.String(), known))
	}
	return exists
}

// checkShadowed reports whether earlier rules take all that r matches. That is a problem unless r is there
// to disable a built-in rule or to activate another rule.
func (l *linter) checkShadowed(r *policy.Rule, clauses []prove.Clause) bool {
	var earlier []string
	agree := true
	for _, c := range clauses {
		position := l.prover.FirstCertain(c, judge.Yes, l.policy)
		if position >= c.Position {
			return false
		}
		first := l.policy.Rules[position]
		earlier, agree = append(earlier, first.String()), agree && first.Decision == r.Decision
	}
	switch winners := strings.Join(prove.Unique(earlier), " and "); {
	case !r.Disable.Empty(), r.Named && judge.Awaits(l.around.Stack, r.ID):
	case agree:
		l.warn(r.ID, "shadowed", "adds nothing to %s", winners)
	default:
		l.fail(r.ID, "shadowed", "never decides: all that it matches goes to %s first; give it a higher priority", winners)
	}
	return true
}

// checkOverlaps finds the earlier rules that take some of what r matches, and decide it differently.
func (l *linter) checkOverlaps(r *policy.Rule, clauses []prove.Clause) {
	var reported *policy.Rule
	for _, first := range l.prover.Clauses(l.policy) {
		if first.Rule == r {
			return
		}
		agrees := first.Decision == r.Decision && first.With == r.With
		meant := first.Priority > r.Priority && first.Decision > r.Decision // a restriction that was put first
		if first.Rule == reported || agrees || meant || l.isException(first, r, clauses) {
			continue
		}
		if x, ok := l.commonExample(first, clauses); ok {
			reported = first.Rule
			l.warn(r.ID, "overlap", "says %s, but %s says %s and comes first, for: %s",
				r.Decision, first.ID, first.Decision, x)
		}
	}
}

// isException reports whether c is narrower than r and has a higher priority, so that the overlap is intended.
func (l *linter) isException(c prove.Clause, r *policy.Rule, clauses []prove.Clause) bool {
	active := *r
	active.After, active.Only.Who, active.Only.Direct = glob.List{}, "", nil
	return c.Priority > r.Priority && slices.ContainsFunc(clauses, func(broad prove.Clause) bool {
		broad.Rule = &active
		return l.prover.Implies(c, judge.Yes, broad, judge.Yes)
	})
}

// commonExample looks for an effect that both first and one of the clauses match.
func (l *linter) commonExample(first prove.Clause, clauses []prove.Clause) (prove.Example, bool) {
	for _, c := range clauses {
		if l.prover.Disjoint(first, judge.Yes, c) {
			continue
		}
		for x := range l.prover.Examples([]prove.Clause{first, c}, nil) {
			if x.MatchedBy(first.Rule) && x.MatchedBy(c.Rule) {
				return x, true
			}
		}
	}
	return prove.Example{}, false
}

// checkOverruled finds the built-in rules that stop an allow rule's examples, or the simplest action that it matches.
func (l *linter) checkOverruled(r *policy.Rule, clauses []prove.Clause) {
	if r.Decision != policy.Allow {
		return
	}
	var reported []string
	try := func(action fmt.Stringer, effects ...shellparse.Effect) {
		judgement, _ := judge.Action(l.around.Stack, l.around.Facts, effects)
		for _, result := range judgement.Results {
			stops := result.Layer == policy.BuiltIn && result.Decision > policy.Checkpoint
			if !stops || slices.Contains(reported, result.Rule) {
				continue
			}
			reported = append(reported, result.Rule)
			remedy := "it cannot be disabled"
			if result.Liftable {
				remedy = fmt.Sprintf("only disable = [%q] lifts it", result.Rule)
			}
			l.warn(r.ID, "overruled", "allows `%s`, but the built-in rule %s says %s; %s",
				action, result.Rule, result.Decision, remedy)
		}
	}
	examples := slices.Clone(r.Examples)
	for _, c := range clauses {
		switch c.Kind {
		case policy.CommandKind:
			examples = append(examples, policy.Example{Command: prove.SampleLine(c)})
		case policy.PathKind:
			pattern := c.PathPattern()
			file := pattern.Sample("x")
			if pattern.Stem == "" && len(pattern.Rest) == 0 {
				file = path.Join(file, "x") // a rule for "." or "~" is meant for what is in that folder
			}
			x := prove.Example{Effect: shellparse.Effect{Kind: c.Access, Path: file, Resolved: file}}
			if x.MatchedBy(r) {
				try(x, x.Absolute(l.policy.Dirs[0], l.around.Facts.Folders().Home))
			}
		}
	}
	for _, x := range examples {
		if effects, err := l.effectsOf(x); err == nil {
			try(x, effects...)
		}
	}
}
