package bash

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A body is what a shell runs, from the state that it starts in.
type body func(*frame, *state) flow

func (sh *Interpreter) statements(stmts ...*syntax.Stmt) body {
	return func(f *frame, s *state) flow { return sh.list(f, states{s}, stmts) }
}

// shell runs a shell process of its own, with the traps that it sets, and returns how it ends.
func (sh *Interpreter) shell(f *frame, start *state, run body) flow {
	var ends flow
	f = f.with(func(f *frame) { f.exits, f.returns, f.loops = &ends, &ends, nil })
	sh.add(&ends, run(f, start))
	for _, s := range sh.both(ends) {
		for i, trap := range s.traps {
			if i >= len(start.traps) || trap.inSubshells {
				sh.runTrap(f, s, trap)
			}
		}
	}
	return ends
}

func (sh *Interpreter) runTrap(f *frame, s *state, t trap) {
	f = f.with(func(f *frame) { f.exits, f.returns = &flow{}, &flow{} })
	defer func(was bool) { sh.Budget.Coarse = was }(sh.Budget.Coarse)
	sh.Budget.Coarse = sh.Budget.Coarse || t.coarse
	point{sh, f, s.with(func(s *state) { s.traps = nil }), value.Excerpt(t.code)}.eval(t.code)
}

// subshell is a shell of which nothing but its output is left.
func (sh *Interpreter) subshell(f *frame, s *state, run body) flow {
	return sh.mapFlow(sh.shell(f, s, run), func(end *state) *state {
		if end.out == s.out {
			return s
		}
		return s.withOutput(end.out)
	})
}

// coprocess runs statements beside the command, which feeds them.
func (sh *Interpreter) coprocess(f *frame, s *state, input string, stmts ...*syntax.Stmt) {
	f = f.reading(process.Stream{Text: input})
	f.proc.Stdout = process.Shown
	sh.shell(f, s, sh.statements(stmts...))
}

func (sh *Interpreter) list(f *frame, in states, stmts []*syntax.Stmt) flow {
	result := flow{ok: in}
	for i, stmt := range stmts {
		if i > 0 {
			in = sh.ignoringStatus(stmts[i-1], result)
		}
		result = sh.statement(f, in, stmt)
	}
	return result
}

func (sh *Interpreter) statement(f *frame, in states, stmt *syntax.Stmt) flow {
	if len(in) == 0 {
		return flow{}
	}
	defer sh.Budget.Descend()()
	sh.countStatement(f, len(in))
	stmt = regrouped(stmt)
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isAndOr(chain) && !stmt.Background && !stmt.Negated {
		return sh.andOr(f, in, chain)
	}
	var result flow
	for _, s := range in {
		sh.add(&result, sh.onBranch(f, s, stmt))
	}
	return result
}

func (sh *Interpreter) onBranch(f *frame, s *state, stmt *syntax.Stmt) flow {
	switch {
	case stmt.Background:
		sh.startsJobs, sh.LeavesRunning = true, sh.LeavesRunning || stmt.Disown
		sh.SetInJobs = append(sh.SetInJobs, madeUpNames(stmt)...)
		return flow{ok: sh.both(sh.subshell(f, s, func(f *frame, s *state) flow { return sh.redirected(f, s, stmt) }))}
	case stmt.Negated:
		return sh.redirected(f.asCondition(), s, stmt).negated()
	}
	result := sh.redirected(f, s, stmt)
	if _, simple := stmt.Cmd.(*syntax.CallExpr); simple && s.has(errExit) && !f.testing {
		sh.forgetExits(f.exits, s)
		sh.add(f.exits, flow{fail: result.fail})
		result.fail = nil
	}
	return result
}

// madeUpNames returns the variables that a list sets in its own shell, from no other variable.
func madeUpNames(stmt *syntax.Stmt) (names []string) {
	var assigns []*syntax.Assign
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return append(madeUpNames(cmd.X), madeUpNames(cmd.Y)...)
	case *syntax.Subshell:
		for _, inner := range cmd.Stmts {
			names = append(names, madeUpNames(inner)...)
		}
	case *syntax.DeclClause:
		assigns = cmd.Args
	case *syntax.CallExpr:
		if len(cmd.Args) == 0 {
			assigns = cmd.Assigns
		}
	}
	for _, assign := range assigns {
		madeUp := assign.Name != nil && assign.Value != nil
		syntax.Walk(assign, func(node syntax.Node) bool {
			_, expands := node.(*syntax.ParamExp)
			madeUp = madeUp && !expands
			return madeUp
		})
		if madeUp {
			names = append(names, assign.Name.Value)
		}
	}
	return names
}

func isAndOr(c *syntax.BinaryCmd) bool { return c.Op == syntax.AndStmt || c.Op == syntax.OrStmt }

// unchain returns the statements of a left-leaning chain in order, and the operator before each but the first.
func unchain(chain *syntax.BinaryCmd) (stmts []*syntax.Stmt, ops []syntax.BinCmdOperator) {
	for link := chain; ; {
		stmts, ops = append(stmts, link.Y), append(ops, link.Op)
		next, ok := link.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isAndOr(next) != isAndOr(chain) || link.X.Negated || len(link.X.Redirs) > 0 {
			stmts = append(stmts, link.X)
			slices.Reverse(stmts)
			slices.Reverse(ops)
			return stmts, ops
		}
		link = next
	}
}

func (sh *Interpreter) andOr(f *frame, in states, chain *syntax.BinaryCmd) flow {
	stmts, ops := unchain(chain)
	assumed := sh.assumed
	result := sh.statement(f.asCondition(), in, stmts[0])
	for i, stmt := range stmts[1:] {
		g := f
		if i < len(ops)-1 {
			g = f.asCondition()
		}
		result = sh.doubted(result)
		next, rest := result.ok, flow{fail: result.fail}
		if ops[i] == syntax.OrStmt {
			next, rest = result.fail, flow{ok: result.ok}
		}
		if len(next) == 0 && sh.assumed != assumed {
			sh.runUnlikely(g, sh.both(rest), stmt)
		}
		result = sh.statement(g, next, stmt)
		sh.add(&result, rest)
	}
	return result
}

// runUnlikely records the effects of a branch that only an unlikely failure leads to, and discards its state.
func (sh *Interpreter) runUnlikely(f *frame, in states, stmts ...*syntax.Stmt) {
	sh.list(f.with(func(f *frame) { f.exits, f.returns, f.loops = &flow{}, &flow{}, nil }), in, stmts)
}

func (p point) command(cmd syntax.Command) flow {
	f, s := p.frame, p.state
	switch cmd := cmd.(type) {
	case nil:
		return eitherWay(s)
	case *syntax.Block:
		return p.list(f, states{s}, cmd.Stmts)
	case *syntax.Subshell:
		return p.subshell(f, s, p.statements(cmd.Stmts...))
	case *syntax.BinaryCmd:
		if isAndOr(cmd) {
			return p.andOr(f, states{s}, cmd)
		}
		stmts, _ := unchain(cmd)
		return p.pipeline(f, s, stmts)
	case *syntax.IfClause:
		return p.ifClause(f, states{s}, cmd)
	case *syntax.WhileClause:
		return p.whileClause(cmd)
	case *syntax.ForClause:
		return p.forClause(cmd)
	case *syntax.CaseClause:
		return p.caseClause(cmd)
	case *syntax.FuncDecl:
		return p.defineFunction(cmd)
	case *syntax.RepeatClause:
		return p.repeatClause(cmd)
	case *syntax.TryClause:
		return p.tryClause(cmd)
	case *syntax.DeclClause:
		return p.declare(cmd)
	case *syntax.TestClause:
		x := p.expander()
		outcome := x.test(cmd.X)
		return branch(outcome, x.state)
	case *syntax.ArithmCmd:
		return p.arithmeticCommand(cmd.X)
	case *syntax.LetClause:
		return p.arithmeticCommand(cmd.Exprs...)
	case *syntax.TimeClause:
		if cmd.Stmt == nil {
			return succeed(s)
		}
		return p.statement(f, states{s}, cmd.Stmt)
	case *syntax.CoprocClause:
		p.LeavesRunning = true
		p.coprocess(f, s, p.unknown(value.Any), cmd.Stmt)
		return succeed(s)
	}
	p.unknownCode("a construct that the shell does not have", "")
	return eitherWay(s)
}

func (sh *Interpreter) pipeline(f *frame, s *state, stmts []*syntax.Stmt) flow {
	last, start := len(stmts)-1, sh.Log.Position()
	for i, stmt := range stmts[:last] {
		if sh.isZsh {
			f = f.with(func(f *frame) { f.writesPipe = stmt })
		}
		output := sh.Values.OneOf(sh.capture(f, s, stmt))
		f = f.reading(process.Stream{Text: output, From: sh.Log.Contained(start), Next: len(sh.Log.All())})
		f.readsPipe = stmts[i+1]
	}
	run := sh.statements(stmts[last])
	var ends states
	if s.has(lastPipe) {
		ends = sh.both(run(f, s))
	} else if ends = sh.both(sh.subshell(f, s, run)); len(ends) == 0 {
		ends = states{s} // an endless loop ends with its input
	}
	return flow{ok: ends, fail: ends} // any stage may fail it, under pipefail
}

// capture runs statements in a subshell and returns each output that they may have.
func (sh *Interpreter) capture(f *frame, s *state, stmts ...*syntax.Stmt) []string {
	f = f.with(func(f *frame) { f.proc.Stdout = process.Captured })
	s = s.with(func(s *state) { s.out, s.options = "", s.options&^errExit })
	return sh.outputs(f.proc, sh.shell(f, s, sh.statements(stmts...)))
}

func (sh *Interpreter) ifClause(f *frame, in states, clause *syntax.IfClause) flow {
	var result flow
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 { // else
			sh.add(&result, sh.list(f, in, clause.Then))
			return result
		}
		assumed := sh.assumed
		cond := sh.doubted(sh.list(f.asCondition(), in, clause.Cond))
		if sh.assumed != assumed && len(cond.ok) == 0 {
			sh.runUnlikely(f, cond.fail, clause.Then...)
		} else if sh.assumed != assumed && len(cond.fail) == 0 && clause.Else != nil {
			sh.runUnlikely(f, cond.ok, &syntax.Stmt{Cmd: clause.Else})
		}
		sh.add(&result, sh.list(f, cond.ok, clause.Then))
		in = cond.fail
	}
	sh.add(&result, flow{ok: in})
	return result
}

func (p point) caseClause(clause *syntax.CaseClause) flow {
	x := p.expander()
	subject := x.literal(clause.Word)
	var result flow
	untested, fallen := states{x.state}, states(nil)
	for _, item := range clause.Items {
		matches := value.No
		for _, pattern := range item.Patterns {
			if len(untested) > 0 {
				matches = max(matches, p.at(untested[0]).expander().matches(subject, pattern))
			}
		}
		if p.undecided {
			matches = value.Maybe
		}
		if matches != value.No {
			fallen = p.join(fallen, untested...)
		}
		if matches == value.Yes {
			untested = nil
		}
		ends := p.list(p.frame, fallen, item.Stmts)
		switch fallen = nil; item.Op {
		case syntax.Fallthrough:
			fallen = p.both(ends)
		case syntax.Resume, syntax.ResumeKorn:
			untested = p.join(untested, p.both(ends)...)
		default:
			p.add(&result, ends)
		}
	}
	p.add(&result, flow{ok: p.join(untested, fallen...), fail: fallen})
	return result
}
