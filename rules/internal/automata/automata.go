// Package automata decides inclusion and disjointness of regular expressions.
//
// It compiles each expression to a nondeterministic automaton with regexp/syntax, and searches the product of
// the automata breadth first for a string that some accept and the others reject. The number of states can be
// exponential, so the search has a budget and may give up. Expressions match whole strings, as in a `when`.
package automata

import (
	"cmp"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/progent-guard/guard/rules/internal/when"
)

const (
	// maxStates limits one search.
	maxStates = 5000
	// noLetter is what comes before the start of a string and after its end.
	noLetter rune = -1
)

// A Budget is the number of steps that a computation may still take.
type Budget int

// Spend takes steps from the budget, and reports whether any are left.
func (b *Budget) Spend(steps int) bool {
	*b -= Budget(steps)
	return *b > 0
}

// A Solver caches automata and results.
type Solver struct {
	budget   *Budget
	programs map[string]*syntax.Prog
	results  map[string]Result
}

// NewSolver returns a solver whose searches draw on budget.
func NewSolver(budget *Budget) *Solver {
	return &Solver{budget, map[string]*syntax.Prog{}, map[string]Result{}}
}

// A Result is the outcome of a search. If neither Found nor Impossible is set, the search gave up.
type Result struct {
	Text              string
	Found, Impossible bool
}

// Within proves that other matches every string that all the patterns match.
func (s *Solver) Within(patterns []string, other string) bool {
	return s.Find(patterns, []string{other}).Impossible
}

// Disjoint proves that no string matches all the patterns.
func (s *Solver) Disjoint(patterns ...string) bool { return s.Find(patterns, nil).Impossible }

// Find looks for a shortest string that matches all the patterns of in, and none of out.
func (s *Solver) Find(in, out []string) Result {
	key := strings.Join(in, "\xff") + "\xfe" + strings.Join(out, "\xff")
	if result, known := s.results[key]; known {
		return result
	}
	var programs []*syntax.Prog
	for _, pattern := range slices.Concat(in, out) {
		if s.programs[pattern] == nil {
			parsed, err := syntax.Parse(when.Anchored(pattern), syntax.Perl)
			if err == nil {
				s.programs[pattern], err = syntax.Compile(parsed.Simplify())
			}
			if err != nil {
				return Result{}
			}
		}
		programs = append(programs, s.programs[pattern])
	}
	s.results[key] = s.search(programs, len(in))
	return s.results[key]
}

// search looks for a string that programs[:wanted] accept and the other programs reject.
func (s *Solver) search(programs []*syntax.Prog, wanted int) Result {
	type state struct {
		text string
		last rune
		at   [][]uint32 // for each program, the instructions that it can be at
	}
	start := state{last: noLetter}
	for _, program := range programs {
		start.at = append(start.at, []uint32{uint32(program.Start)})
	}
	letters, seen := alphabet(programs), map[string]bool{}
	for queue := []state{start}; len(queue) > 0; queue = queue[1:] {
		current, done := queue[0], true
		for i, program := range programs {
			done = done && (len(s.step(program, current.at[i], current.last, noLetter)) > 0) == (i < wanted)
		}
		if done {
			return Result{Text: current.text, Found: true}
		}
		if len(seen) > maxStates || !s.budget.Spend(1) {
			return Result{}
		}
	letters:
		for _, letter := range letters {
			next := state{current.text + string(letter), letter, make([][]uint32, len(programs))}
			key := []byte{byte(syntax.EmptyOpContext(letter, noLetter))}
			for i, program := range programs {
				if next.at[i] = s.step(program, current.at[i], current.last, letter); i < wanted && next.at[i] == nil {
					continue letters
				}
				for _, pc := range next.at[i] {
					key = binary.AppendUvarint(key, uint64(pc)+1)
				}
				key = append(key, 0)
			}
			if !seen[string(key)] {
				seen[string(key)], queue = true, append(queue, next)
			}
		}
	}
	return Result{Impossible: true}
}

// step returns the instructions that a program can be at after one more letter.
// For noLetter, the result is empty unless the program accepts.
func (s *Solver) step(program *syntax.Prog, at []uint32, last, letter rune) (next []uint32) {
	context, visited := syntax.EmptyOpContext(last, letter), map[uint32]bool{}
	for todo := slices.Clone(at); len(todo) > 0; todo = todo[1:] {
		if visited[todo[0]] {
			continue
		}
		visited[todo[0]] = true
		switch inst := &program.Inst[todo[0]]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstMatch:
			if letter == noLetter {
				next = append(next, todo[0])
			}
		case syntax.InstFail:
		default:
			if letter != noLetter && inst.MatchRune(letter) {
				next = append(next, inst.Out)
			}
		}
	}
	s.budget.Spend(1 + len(visited))
	slices.Sort(next)
	return slices.Compact(next)
}

// alphabet returns one letter from each range that the programs tell apart, the most readable first.
func alphabet(programs []*syntax.Prog) []rune {
	starts := []rune{0, '\n', '\n' + 1, '!', '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1, 0xE000}
	for _, program := range programs {
		for _, inst := range program.Inst {
			if len(inst.Rune) != 1 {
				for i, bound := range inst.Rune {
					starts = append(starts, bound+rune(i%2))
				}
				continue
			}
			letter, ignoresCase := inst.Rune[0], syntax.Flags(inst.Arg)&syntax.FoldCase != 0
			starts = append(starts, letter, letter+1)
			for c := unicode.SimpleFold(letter); ignoresCase && c != letter; c = unicode.SimpleFold(c) {
				starts = append(starts, c, c+1)
			}
		}
	}
	slices.SortFunc(starts, func(a, b rune) int { return cmp.Or(obscurity(a)-obscurity(b), cmp.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(starts), func(c rune) bool { return !utf8.ValidRune(c) })
}

// obscurity ranks letters by how badly they read in an example.
func obscurity(c rune) int {
	switch {
	case 'a' <= c && c <= 'z':
		return 0
	case unicode.IsDigit(c):
		return 1
	case unicode.IsPrint(c):
		return 2
	}
	return 3
}
