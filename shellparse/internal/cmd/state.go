package cmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A state is the shell on one branch. Its maps and slices are never changed, only copied.
type state struct {
	dir string
	// variables are those that the shell has set or unset, by their names in upper case.
	variables map[string]process.Var
	inherited process.Env
	// delayed is set while !NAME! is expanded.
	delayed bool
	// pushed is the stack of pushd, and locals that of setlocal.
	pushed []string
	locals []*state
	// shifted counts the arguments that shift has dropped.
	shifted int
	// ranProgram is set once something has run that may have changed files unseen.
	ranProgram bool

	// succeeded is the outcome of the last command, and errorLevel its number if that is known.
	succeeded  value.Truth
	errorLevel string
	// out is what has been printed, if the output is captured.
	out string
	// jump is set while the rest of a statement is skipped.
	jump jump
}

// A jump is a colon and the label that goto names, or one of the constants.
type jump string

const (
	endOfFile jump = "return"
	exitShell jump = "exit"
)

// Lookup implements [process.ShellVars].
func (s state) Lookup(name string) (process.Var, bool) {
	if name == "PWD" {
		return process.Var{Value: s.dir, Set: true, Exported: true}, true
	}
	if v, ok := s.variables[strings.ToUpper(name)]; ok {
		return v, true
	}
	v, ok := s.inherited.Lookup(name)
	return v, ok && (v.Exported || !v.Set)
}

// Names implements [process.ShellVars].
func (s state) Names() []string {
	return append(slices.Sorted(maps.Keys(s.variables)), s.inherited.Names()...)
}

// setting returns the point with a variable set. An empty value unsets it.
func (p point) setting(name, text string) point {
	p.proc.Budget.Spend(len(text) + len(p.variables))
	variables := make(map[string]process.Var, len(p.variables)+1)
	maps.Copy(variables, p.variables)
	variables[strings.ToUpper(name)] = process.Var{Value: text, Set: text != "", Exported: text != ""}
	p.variables = variables
	return p
}

// sameAs reports whether two states differ in no more than the last command's outcome.
func (s state) sameAs(other state) bool {
	return s.dir == other.dir && s.out == other.out && s.errorLevel == other.errorLevel && s.ranProgram == other.ranProgram &&
		s.goesOnLike(other) && slices.Equal(s.pushed, other.pushed) && maps.Equal(s.variables, other.variables) &&
		slices.EqualFunc(s.locals, other.locals, func(a, b *state) bool { return a == b || a.sameAs(*b) })
}

// cost is what the budget is charged for comparing the state with another.
func (s state) cost() int { return 1 + len(s.variables)/16 + len(s.locals) }

// goesOnLike reports whether two states can be merged.
func (s state) goesOnLike(other state) bool {
	return s.jump == other.jump && s.delayed == other.delayed && s.shifted == other.shifted && len(s.pushed) == len(other.pushed) &&
		slices.EqualFunc(s.locals, other.locals, func(a, b *state) bool { return a.delayed == b.delayed })
}

// then runs the next statement on each branch that has not jumped.
func (p point) then(states []state, run func(point) []state) (ends []state) {
	for _, s := range states {
		if s.jump == "" {
			ends = append(ends, run(p.at(s))...)
		} else {
			ends = append(ends, s)
		}
	}
	return p.join(ends)
}

// join drops the states that repeat, and merges those past the limit.
func (p point) join(states []state) (joined []state) {
	for _, s := range states {
		p.proc.Budget.Spend(len(joined) * s.cost())
		at := slices.IndexFunc(joined, s.sameAs)
		if at >= 0 {
			joined[at].succeeded = either(joined[at].succeeded, s.succeeded)
		} else if at = slices.IndexFunc(joined, s.goesOnLike); at >= 0 && len(joined) >= limit.States {
			joined[at] = p.merge(joined[at], s, p.proc.Values.Join)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func either(a, b value.Truth) value.Truth {
	return value.Decide(a == b && a != value.Maybe, a == value.Yes)
}

// merge returns a state that covers two, which go on alike.
func (p point) merge(a, b state, cover func(a, b string) string) state {
	both := func(a, b string) string {
		if a == b {
			return a
		}
		return cover(a, b)
	}
	merged := p.at(a)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(a.variables)), slices.Sorted(maps.Keys(b.variables))) {
		if a.variables[name] != b.variables[name] {
			first, _ := p.at(a).variable(name)
			second, _ := p.at(b).variable(name)
			merged = merged.setting(name, both(first, second))
		}
	}
	merged.pushed = slices.Clone(a.pushed)
	for i := range min(len(a.pushed), len(b.pushed)) {
		merged.pushed[i] = both(a.pushed[i], b.pushed[i])
	}
	merged.locals = slices.Clone(a.locals)
	for i := range min(len(a.locals), len(b.locals)) {
		if a.locals[i] != b.locals[i] {
			merged.locals[i] = new(p.merge(*a.locals[i], *b.locals[i], cover))
		}
	}
	merged.dir, merged.out = both(a.dir, b.dir), both(a.out, b.out)
	merged.succeeded, merged.errorLevel, merged.ranProgram = value.Maybe, "", a.ranProgram || b.ranProgram
	return merged.state
}

// A history holds the states that have come to the start of a loop.
type history []state

// enter returns the state in which to run the loop again, or false if that has been done. Once there
// have been many, it widens the values that keep changing.
func (h *history) enter(p point) (state, bool) {
	s := p.state
	if len(*h) > 0 { // a setlocal that each round leaves open counts once
		s.locals = s.locals[:min(len(s.locals), len((*h)[0].locals)+1)]
	}
	if len(*h) >= limit.CoarseUnrolled*limit.CoarseUnrolled {
		last := (*h)[len(*h)-1]
		s = p.merge(s, last, p.proc.Values.Widen)
		if len(s.pushed) > len(last.pushed) {
			s.pushed = slices.Repeat([]string{p.proc.Unknown(value.Any)}, len(last.pushed))
		}
	}
	p.proc.Budget.Spend(len(*h) * s.cost())
	if slices.ContainsFunc(*h, s.sameAs) {
		return s, false
	}
	*h = append(*h, s)
	return s, true
}
