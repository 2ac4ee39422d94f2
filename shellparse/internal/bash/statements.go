package bash

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// shell runs body as a shell process of its own, with the traps that it sets, and returns how it ends.
func (sh *Interpreter) shell(f *frame, start *state, body func(*frame) flow) flow {
	var ends flow
	f = f.with(func(f *frame) { f.exits, f.returns, f.loops = &ends, &ends, nil })
	sh.add(&ends, body(f))
	for _, s := range sh.both(ends) {
		for _, trap := range s.traps[min(len(start.traps), len(s.traps)):] {
			sh.runTrap(f, s, trap)
		}
	}
	return ends
}

func (sh *Interpreter) runTrap(f *frame, s *state, t trap) {
	f = f.with(func(f *frame) { f.exits, f.returns = &flow{}, &flow{} })
	point{sh, f, s.with(func(s *state) { s.traps = nil }), value.Excerpt(t.code)}.eval(t.code)
}

// subshell runs body so that nothing but its output is left of it.
func (sh *Interpreter) subshell(f *frame, s *state, body func(*frame) flow) flow {
	return sh.mapFlow(sh.shell(f, s, body), func(end *state) *state {
		if end.out == s.out {
			return s
		}
		return s.with(func(s *state) { s.out = end.out })
	})
}

func (sh *Interpreter) list(f *frame, in states, stmts []*syntax.Stmt) flow {
	result := flow{ok: in}
	for _, stmt := range stmts {
		result = sh.statement(f, sh.both(result), stmt)
	}
	return result
}

func asCondition(f *frame) *frame { return f.with(func(f *frame) { f.testing = true }) }

func (sh *Interpreter) statement(f *frame, in states, stmt *syntax.Stmt) flow {
	if len(in) == 0 {
		return flow{}
	}
	defer sh.budget.Descend()()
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
		return flow{ok: sh.both(sh.subshell(f, s, func(f *frame) flow { return sh.redirected(f, s, stmt) }))}
	case stmt.Negated:
		result := sh.redirected(asCondition(f), s, stmt)
		return flow{ok: result.fail, fail: result.ok}
	}
	result := sh.redirected(f, s, stmt)
	if _, simple := stmt.Cmd.(*syntax.CallExpr); simple && s.has(errExit) && !f.testing {
		sh.add(f.exits, flow{fail: result.fail})
		result.fail = nil
	}
	return result
}

func isAndOr(c *syntax.BinaryCmd) bool { return c.Op == syntax.AndStmt || c.Op == syntax.OrStmt }

// unchain returns the statements of a left-leaning chain in order, and the operator before each but the first.
func unchain(chain *syntax.BinaryCmd) (stmts []*syntax.Stmt, ops []syntax.BinCmdOperator) {
	var links []*syntax.BinaryCmd
	for link := chain; ; {
		links = append(links, link)
		next, ok := link.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isAndOr(next) != isAndOr(chain) || link.X.Negated || len(link.X.Redirs) > 0 {
			break
		}
		link = next
	}
	stmts = append(stmts, links[len(links)-1].X)
	for i := len(links) - 1; i >= 0; i-- {
		stmts, ops = append(stmts, links[i].Y), append(ops, links[i].Op)
	}
	return stmts, ops
}

func (sh *Interpreter) andOr(f *frame, in states, chain *syntax.BinaryCmd) flow {
	stmts, ops := unchain(chain)
	assumed := sh.assumed
	result := sh.statement(asCondition(f), in, stmts[0])
	for i, stmt := range stmts[1:] {
		g := f
		if i < len(ops)-1 {
			g = asCondition(f)
		}
		next, rest := result.ok, flow{fail: result.fail}
		if ops[i] == syntax.OrStmt {
			next, rest = result.fail, flow{ok: result.ok}
		}
		if len(next) == 0 && sh.assumed != assumed {
			sh.runUnlikely(g, sh.both(rest), []*syntax.Stmt{stmt})
		}
		result = sh.statement(g, next, stmt)
		sh.add(&result, rest)
	}
	return result
}

// runUnlikely records the effects of a branch that only an unlikely failure leads to, and discards its state.
func (sh *Interpreter) runUnlikely(f *frame, in states, stmts []*syntax.Stmt) {
	sh.list(f.with(func(f *frame) { f.exits, f.returns, f.loops = &flow{}, &flow{}, nil }), in, stmts)
}

func (sh *Interpreter) command(p point, cmd syntax.Command) flow {
	f, s := p.frame, p.state
	switch cmd := cmd.(type) {
	case nil:
		return eitherWay(s)
	case *syntax.Block:
		return sh.list(f, states{s}, cmd.Stmts)
	case *syntax.Subshell:
		return sh.subshell(f, s, func(f *frame) flow { return sh.list(f, states{s}, cmd.Stmts) })
	case *syntax.BinaryCmd:
		if isAndOr(cmd) {
			return sh.andOr(f, states{s}, cmd)
		}
		stmts, _ := unchain(cmd)
		return sh.pipeline(f, s, stmts)
	case *syntax.IfClause:
		return sh.ifClause(f, states{s}, cmd)
	case *syntax.WhileClause:
		return sh.whileClause(p, cmd)
	case *syntax.ForClause:
		return sh.forClause(p, cmd)
	case *syntax.CaseClause:
		return sh.caseClause(p, cmd)
	case *syntax.FuncDecl:
		if cmd.Name == nil { // Bash rejects a function without a name, and zsh runs it
			return sh.statement(f, states{s}, cmd.Body)
		}
		return succeed(s.define(cmd.Name.Value, []*function{{cmd.Body, f.text, f.proc.InLine, f.proc.Script}}))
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
		return sh.statement(f, states{s}, cmd.Stmt)
	case *syntax.CoprocClause:
		f = f.with(func(f *frame) {
			f.proc.Stdin, f.proc.Stdout = &process.Stream{Text: p.unknown(value.Any)}, process.Shown
		})
		sh.shell(f, s, func(f *frame) flow { return sh.statement(f, states{s}, cmd.Stmt) })
		return succeed(s)
	}
	p.unknownCode("a construct that Bash does not have", "")
	return eitherWay(s)
}

func (sh *Interpreter) pipeline(f *frame, s *state, stmts []*syntax.Stmt) flow {
	last, start := len(stmts)-1, sh.log.Position()
	for _, stmt := range stmts[:last] {
		output := sh.capture(f, s, []*syntax.Stmt{stmt})
		f = f.with(func(f *frame) { f.proc.Stdin = &process.Stream{Text: sh.values.OneOf(output)} })
		f.proc.Stdin.From, f.proc.Stdin.Next = sh.log.Contained(start), len(sh.log.All())
	}
	body := func(f *frame) flow { return sh.statement(f, states{s}, stmts[last]) }
	var ends states
	if s.has(lastPipe) {
		ends = sh.both(body(f))
	} else if ends = sh.both(sh.subshell(f, s, body)); len(ends) == 0 {
		ends = states{s} // an endless loop ends with its input
	}
	return flow{ok: ends, fail: ends} // any stage may fail it, under pipefail
}

// capture runs statements in a subshell and returns each output that they may have.
func (sh *Interpreter) capture(f *frame, s *state, stmts []*syntax.Stmt) []string {
	f = f.with(func(f *frame) { f.proc.Stdout = process.Captured })
	s = s.with(func(s *state) { s.out, s.options = "", s.options&^errExit })
	ends := sh.both(sh.shell(f, s, func(f *frame) flow { return sh.list(f, states{s}, stmts) }))
	if len(ends) == 0 {
		return []string{f.proc.Unknown(value.Any)}
	}
	outputs := make([]string, len(ends))
	for i, end := range ends {
		outputs[i] = end.out
	}
	return outputs
}

func (sh *Interpreter) ifClause(f *frame, in states, clause *syntax.IfClause) flow {
	var result flow
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 { // else
			sh.add(&result, sh.list(f, in, clause.Then))
			return result
		}
		assumed := sh.assumed
		cond := sh.list(asCondition(f), in, clause.Cond)
		if sh.assumed != assumed && len(cond.ok) == 0 {
			sh.runUnlikely(f, cond.fail, clause.Then)
		} else if sh.assumed != assumed && len(cond.fail) == 0 && clause.Else != nil {
			sh.runUnlikely(f, cond.ok, []*syntax.Stmt{{Cmd: clause.Else}})
		}
		sh.add(&result, sh.list(f, cond.ok, clause.Then))
		in = cond.fail
	}
	sh.add(&result, flow{ok: in})
	return result
}

func (sh *Interpreter) caseClause(p point, clause *syntax.CaseClause) flow {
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
		if matches != value.No {
			fallen = sh.join(fallen, untested...)
		}
		if matches == value.Yes {
			untested = nil
		}
		ends := sh.list(p.frame, fallen, item.Stmts)
		switch fallen = nil; item.Op {
		case syntax.Fallthrough:
			fallen = sh.both(ends)
		case syntax.Resume:
			untested = sh.join(untested, sh.both(ends)...)
		default:
			sh.add(&result, ends)
		}
	}
	sh.add(&result, flow{ok: sh.join(untested, fallen...), fail: fallen})
	return result
}
