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
	if sh.Budget.Coarse {
		return sh.iterateOnce(in, iterate)
	}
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
	if len(items) > limit.Unrolled || sh.Budget.Coarse && len(items) > limit.CoarseUnrolled {
		items, exact = []string{sh.Values.OneOf(items)}, false
	}
	if exact || len(items) == 0 {
		for _, item := range items {
			in = iterate(in, item)
		}
		return in
	}
	// One iteration with each item finds its effects. A fixed point over any of them finds what builds up.
	if len(items) > 1 && !sh.Budget.Coarse {
		for _, item := range items {
			iterate(in, item)
		}
	}
	some := sh.Values.OneOf(items)
	return sh.fixedPoint(in, func(in states) states { return iterate(in, some) })
}

func (p point) whileClause(clause *syntax.WhileClause) flow {
	if !clause.Until && readsLines(clause.Cond) {
		return p.readLoop(clause)
	}
	return p.conditionLoop(clause.Do, func(f *frame, in states) flow {
		cond := p.list(f.asCondition(), in, clause.Cond)
		if clause.Until {
			return cond.negated()
		}
		return cond
	}, func(in states) states { return in })
}

// conditionLoop unrolls a loop as long as the condition is decided. step runs after each iteration.
func (p point) conditionLoop(body []*syntax.Stmt, test func(*frame, states) flow, step func(states) states) flow {
	l, iterate := p.enterLoop(p.frame, body)
	inside := p.frame.with(func(f *frame) { f.loops = append(slices.Clip(f.loops), l) })
	var ends states
	decided := true
	cycle := func(in states) states {
		cond := p.doubted(test(inside, in))
		ends = p.join(ends, cond.fail...)
		out := iterate(cond.ok)
		decided = len(ends) == 0 && len(l.broken) == 0 && len(out) == 1
		return step(out)
	}
	in := states{p.state}
	for n := 0; decided && n < limit.Unrolled/5 && (!p.Budget.Coarse || n < limit.CoarseUnrolled); n++ {
		before := in[0]
		if in = cycle(in); len(in) == 0 || in[0].equal(before) {
			break
		}
	}
	last := p.fixedPoint(in, cycle)
	if len(ends) == 0 && len(l.broken) == 0 {
		ends = last // something else must end it, and what follows is judged all the same
	}
	return p.leaveLoop(l, ends)
}

// readsLines reports whether a loop's condition starts with `read`.
func readsLines(cond []*syntax.Stmt) bool {
	if len(cond) == 0 {
		return false
	}
	stmt := cond[0]
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isAndOr(chain) {
		stmts, _ := unchain(chain)
		stmt = stmts[0]
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(stmt.Redirs) == 0 && !stmt.Negated && len(call.Args) > 0 && call.Args[0].Lit() == "read"
}

func (p point) readLoop(clause *syntax.WhileClause) flow {
	input := p.Values.Force(p.proc().Input())
	lines, exact := p.Values.Records(input)
	rest := p.frame.reading(process.Stream{Text: p.unknown(value.Any, input)})
	l, iterate := p.enterLoop(rest, clause.Do)
	test := func(in states, record string) flow {
		return p.list(p.frame.asCondition().reading(process.Stream{Text: record, IsRecord: true}), in, clause.Cond)
	}
	var ends states
	last := p.forEach(states{p.state}, lines, exact, func(in states, line string) states {
		cond := test(in, line+"\n")
		ends = p.join(ends, cond.fail...)
		return iterate(cond.ok)
	})
	return p.leaveLoop(l, p.join(ends, p.both(test(last, ""))...))
}

func (p point) forClause(clause *syntax.ForClause) flow {
	over, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		return p.countingLoop(clause.Loop.(*syntax.CStyleLoop), clause.Do)
	}
	x := p.expander()
	list := p.parameter("@").List
	if over.InPos.IsValid() || over.Lparen.IsValid() {
		list = process.Texts(x.fields(over.Items...))
	}
	if over.Name == nil {
		return x.forSeveral(over.Names, list, clause.Do)
	}
	for _, item := range list {
		p.trace(item)
	}
	items, exact := p.Values.Each(list...), !clause.Select && value.AllKnown(list)
	l, iterate := p.enterLoop(p.frame, clause.Do)
	return p.leaveLoop(l, p.forEach(states{x.state}, items, exact, func(in states, item string) states {
		var set states
		for _, s := range in {
			set = p.join(set, p.assign(s, over.Name.Value, text(item)))
		}
		return iterate(set)
	}))
}

func (p point) countingLoop(head *syntax.CStyleLoop, body []*syntax.Stmt) flow {
	evaluate := func(in states, expr syntax.ArithmExpr) flow {
		if expr == nil {
			return flow{ok: in}
		}
		var result flow
		for _, s := range in {
			p.add(&result, p.at(s).arithmeticCommand(expr))
		}
		return result
	}
	p.state = p.both(evaluate(states{p.state}, head.Init))[0]
	return p.conditionLoop(body,
		func(_ *frame, in states) flow { return evaluate(in, head.Cond) },
		func(in states) states { return p.both(evaluate(in, head.Post)) })
}
