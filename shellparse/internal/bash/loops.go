package bash

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A loop gathers the branches that break out of it, and those that go on to its next iteration.
type loop struct{ broken, continued states }

// enterLoop returns a new loop, and a function that runs its body once and returns the branches that go on.
func (sh *Interpreter) enterLoop(f *frame, body []*syntax.Stmt) (*loop, func(states) states) {
	l := &loop{}
	f = f.with(func(f *frame) { f.loops = append(slices.Clip(f.loops), l) })
	return l, func(in states) states {
		out := sh.both(sh.list(f, in, body))
		out, l.continued = sh.join(out, l.continued...), nil
		return out
	}
}

// leaveLoop returns a loop's flow. Its status is not followed.
func (sh *Interpreter) leaveLoop(l *loop, ends states) flow {
	ends = sh.join(ends, l.broken...)
	return flow{ok: ends, fail: ends}
}

// fixedPoint returns the branches after any number of iterations. What still changes after two is widened.
func (sh *Interpreter) fixedPoint(in states, iterate func(states) states) states {
	seen := in
	for n := 0; len(in) > 0; n++ {
		if n > limit.Unrolled {
			limit.Exceed("a loop that has not settled after %d iterations", limit.Unrolled)
		}
		out := iterate(in)
		if n >= 2 && len(out) > 0 {
			wide := in[0]
			for _, s := range slices.Concat(in[1:], out) {
				wide = sh.merge(wide, s, sh.Values.Widen)
			}
			if len(in) == 1 && wide.equal(in[0]) {
				return sh.join(seen, wide)
			}
			in = states{wide}
			continue
		}
		in = slices.DeleteFunc(slices.Clone(out), func(s *state) bool { return slices.ContainsFunc(seen, s.equal) })
		seen = sh.join(seen, in...)
	}
	return seen
}

// forEach runs an iteration for each item. Where the list is not exact, any item may be missing or repeated.
func (sh *Interpreter) forEach(in states, items []string, exact bool, iterate func(in states, item string) states) states {
	if len(items) > limit.Unrolled {
		items, exact = []string{sh.Values.OneOf(items)}, false
	}
	if exact {
		for _, item := range items {
			in = iterate(in, item)
		}
		return in
	}
	// One iteration with each item finds its effects. A fixed point over any of them finds what builds up.
	if len(items) > 1 {
		for _, item := range items {
			iterate(in, item)
		}
	}
	if len(items) == 0 {
		return in
	}
	some := sh.Values.OneOf(items)
	return sh.fixedPoint(in, func(in states) states { return iterate(in, some) })
}

func (sh *Interpreter) whileClause(p point, clause *syntax.WhileClause) flow {
	if !clause.Until && readsLines(clause.Cond) {
		return sh.readLoop(p, clause)
	}
	return sh.conditionLoop(p, clause.Do, func(f *frame, in states) flow {
		cond := sh.list(f.asCondition(), in, clause.Cond)
		if clause.Until {
			return cond.negated()
		}
		return cond
	}, nil)
}

// conditionLoop unrolls a loop as long as the condition is decided.
func (sh *Interpreter) conditionLoop(p point, body []*syntax.Stmt,
	test func(*frame, states) flow, step func(states) states,
) flow {
	l, iterate := sh.enterLoop(p.frame, body)
	inside := p.frame.with(func(f *frame) { f.loops = append(slices.Clip(f.loops), l) })
	var ends states
	decided := true
	cycle := func(in states) states {
		cond := test(inside, in)
		ends = sh.join(ends, cond.fail...)
		out := iterate(cond.ok)
		decided = len(ends) == 0 && len(l.broken) == 0 && len(out) == 1
		if step != nil {
			return step(out)
		}
		return out
	}
	in := states{p.state}
	for n := 0; decided && n < limit.Unrolled/5; n++ {
		before := in[0]
		if in = cycle(in); len(in) == 0 || in[0].equal(before) {
			break
		}
	}
	last := sh.fixedPoint(in, cycle)
	if len(ends) == 0 && len(l.broken) == 0 {
		ends = last // something else must end it, and what follows is judged all the same
	}
	return sh.leaveLoop(l, ends)
}

// readsLines reports whether a loop's condition starts with `read`.
func readsLines(cond []*syntax.Stmt) bool {
	stmt := cond[0]
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isAndOr(chain) {
		stmts, _ := unchain(chain)
		stmt = stmts[0]
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(stmt.Redirs) == 0 && !stmt.Negated && len(call.Args) > 0 && call.Args[0].Lit() == "read"
}

func (sh *Interpreter) readLoop(p point, clause *syntax.WhileClause) flow {
	input := p.Values.Force(p.proc().Input())
	lines, exact := sh.Values.Records(input)
	rest := p.frame.reading(process.Stream{Text: p.unknown(value.Any, input)})
	l, iterate := sh.enterLoop(rest, clause.Do)
	test := func(in states, record string) flow {
		return sh.list(p.frame.asCondition().reading(process.Stream{Text: record, IsRecord: true}), in, clause.Cond)
	}
	var ends states
	last := sh.forEach(states{p.state}, lines, exact, func(in states, line string) states {
		cond := test(in, line+"\n")
		ends = sh.join(ends, cond.fail...)
		return iterate(cond.ok)
	})
	return sh.leaveLoop(l, sh.join(ends, sh.both(test(last, ""))...))
}

func (sh *Interpreter) forClause(p point, clause *syntax.ForClause) flow {
	over, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		return sh.countingLoop(p, clause.Loop.(*syntax.CStyleLoop), clause.Do)
	}
	x := p.expander()
	list := p.parameter("@").List
	if over.InPos.IsValid() {
		list = process.Texts(x.fields(over.Items...))
	}
	items, exact := sh.Values.Each(list...), !clause.Select && value.AllKnown(list)
	l, iterate := sh.enterLoop(p.frame, clause.Do)
	return sh.leaveLoop(l, sh.forEach(states{x.state}, items, exact, func(in states, item string) states {
		var set states
		for _, s := range in {
			set = sh.join(set, sh.assign(s, over.Name.Value, text(item)))
		}
		return iterate(set)
	}))
}

func (sh *Interpreter) countingLoop(p point, head *syntax.CStyleLoop, body []*syntax.Stmt) flow {
	evaluate := func(in states, expr syntax.ArithmExpr) flow {
		if expr == nil {
			return flow{ok: in}
		}
		var result flow
		for _, s := range in {
			sh.add(&result, p.at(s).arithmeticCommand(expr))
		}
		return result
	}
	p.state = sh.both(evaluate(states{p.state}, head.Init))[0]
	return sh.conditionLoop(p, body,
		func(_ *frame, in states) flow { return evaluate(in, head.Cond) },
		func(in states) states { return sh.both(evaluate(in, head.Post)) })
}
