package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// statements runs each in turn, whether or not the one before has failed.
func (s *session) statements(list []syntax.Node) {
	var traps [][]syntax.Node
	for _, n := range list {
		if trap, ok := n.(*syntax.Trap); ok {
			traps, s.resumes = append(traps, trap.Body), true
		}
	}
	for _, n := range list {
		if s.now.unreachable {
			return
		}
		s.statement(n)
		s.settle()
		for _, trap := range traps {
			s.maybe(func() { s.handle(trap) })
		}
	}
}

func (s *session) statement(n syntax.Node) {
	defer s.Budget.Descend()()
	switch n := n.(type) {
	case *syntax.Pipeline:
		s.pipeline(n)
	case *syntax.Assign:
		s.assignment(n)
	case *syntax.Chain:
		s.chain(n)
	case *syntax.Background:
		s.job(func() { s.statement(n.Job) })
	case *syntax.If:
		s.ifStatement(n.Clauses, n.Else)
	case *syntax.Loop:
		s.loop(n)
	case *syntax.ForEach:
		s.forEach(n)
	case *syntax.Switch:
		s.switchStatement(n)
	case *syntax.Try:
		s.try(n)
	case *syntax.Jump:
		s.jumpStatement(n)
	case *syntax.Function:
		s.define("function", n.Name, object{kind: block, block: s.closure(n.Body)})
	case *syntax.Class:
		s.class(n)
	case *syntax.Using:
		s.using(n)
	case *syntax.Trap:
	default:
		s.emit(s.eval(n))
	}
}

// result returns the value of a statement, as the right of an assignment or in parentheses.
func (s *session) result(n syntax.Node) object {
	switch n := n.(type) {
	case *syntax.Assign:
		defer s.Budget.Descend()()
		return s.assignment(n)
	case *syntax.Pipeline:
		first := n.Stages[0]
		if _, isCommand := first.Node.(*syntax.Command); !isCommand && len(n.Stages) == 1 && first.Redirects == nil {
			return s.eval(first.Node)
		}
	}
	return s.capture(func() { s.statement(n) })
}

func (s *session) assignment(n *syntax.Assign) object {
	s.at(n.Span)
	start, writes := s.Log.Position(), s.writes
	o := s.result(n.Value)
	if s.writes == writes {
		// A secret that a program has printed has gone nowhere but here.
		if taints := secrets.Defer(s.proc, s.Log.Contained(start)); taints != nil {
			o = s.unknown(s.trace(o), s.Values.New(value.Unknown{Shape: value.Any, Taints: taints}))
		}
	}
	if n.Operator != "" {
		old := s.eval(n.Target)
		if old.kind == choice && old.cell.items[0].kind == null && s.Values.Shape(old.cell.items[1].text) == value.Variable {
			old = object{} // a variable that is set nowhere
		}
		o = s.operate(n.Operator, old, o)
	}
	s.at(n.Span)
	s.assign(n.Target, o)
	return o
}

func (s *session) chain(n *syntax.Chain) {
	s.statement(n.First)
	failed := s.failure()
	succeeded := s.now
	for i, next := range n.Rest {
		taken := &succeeded
		if !n.OnSuccess[i] {
			taken = &failed
		}
		if taken.unreachable {
			s.MayChange = true
			continue
		}
		s.now, taken.unreachable = *taken, true
		s.epoch++
		s.statement(next)
		failed = s.joinStates(failed, s.failure())
		succeeded = s.joinStates(succeeded, s.now)
	}
	s.now, s.failed = succeeded, &failed
}

// decide runs one of two branches, or both if the test is not decided.
func (s *session) decide(test value.Truth, then, otherwise func()) {
	switch test {
	case value.Maybe:
		s.branches(2, func(i int) { []func(){then, otherwise}[i]() })
		return
	case value.Yes:
		then()
	case value.No:
		otherwise()
	}
	s.MayChange = true // the test may rest on what is on disk now, and the other branch was not looked at
}

func (s *session) ifStatement(clauses []syntax.Clause, otherwise []syntax.Node) {
	if len(clauses) == 0 {
		s.statements(otherwise)
		return
	}
	defer s.descend()()
	first := clauses[0]
	s.decide(s.truth(s.result(first.Test)), func() {
		s.assume(first.Test, value.Yes)
		s.statements(first.Body)
	}, func() {
		s.assume(first.Test, value.No)
		s.ifStatement(clauses[1:], otherwise)
	})
}

// assume drops the empty options of a variable, where a test's outcome rules them out.
func (s *session) assume(test syntax.Node, outcome value.Truth) {
	defer s.descend()()
	switch n := test.(type) {
	case *syntax.Pipeline:
		if len(n.Stages) == 1 {
			s.assume(n.Stages[0].Node, outcome)
		}
	case *syntax.Paren:
		s.assume(n.Inner, outcome)
	case *syntax.Unary:
		if n.Operator == "not" {
			s.assume(n.Operand, outcome.Not())
		}
	case *syntax.Binary:
		switch isNull := outcome == value.Yes == (n.Operator == "eq"); {
		case n.Operator == "and" && outcome == value.Yes, n.Operator == "or" && outcome == value.No:
			s.assume(n.Left, outcome)
			s.assume(n.Right, outcome)
		case n.Operator != "eq" && n.Operator != "ne", isNull:
		case isNullVariable(n.Left):
			s.drop(n.Right, object.isNull)
		case isNullVariable(n.Right):
			s.drop(n.Left, object.isNull)
		}
	case *syntax.Member:
		if name, ok := n.Name.(*syntax.String); ok && len(n.Args) == 1 && match.Any("IsNullOr*", name.Text) && outcome == value.No {
			s.assume(n.Args[0], value.Yes)
		}
	case *syntax.Variable:
		if outcome == value.Yes {
			s.drop(n, func(o object) bool { return s.truth(o) == value.No })
		}
	}
}

func isNullVariable(n syntax.Node) bool {
	v, ok := n.(*syntax.Variable)
	return ok && strings.EqualFold(v.Name, "null")
}

func (s *session) drop(n syntax.Node, isRuledOut func(object) bool) {
	v, ok := n.(*syntax.Variable)
	if !ok || v.Scope != "" {
		return
	}
	name := strings.ToLower(v.Name)
	held, ok := s.now.scopes[len(s.now.scopes)-1].names[name]
	if !ok {
		return
	}
	var options []object
	for _, o := range held.options() {
		if choices := s.Values.First(o.text).Choices; o.kind == text && len(o.text) == len(value.Top) && choices != nil {
			options = append(options, strs(choices)...)
		} else {
			options = append(options, o)
		}
	}
	if kept := slices.DeleteFunc(slices.Clone(options), isRuledOut); len(kept) > 0 && len(kept) < len(options) {
		s.set("", name, s.oneOf(kept))
	}
}

func (s *session) jumpStatement(n *syntax.Jump) {
	switch n.Keyword {
	case "return":
		if n.Value != nil {
			s.statement(n.Value)
			s.settle()
		}
		s.jump(s.returns)
	case "exit", "throw":
		if n.Value != nil {
			s.show(s.result(n.Value))
		}
		if n.Keyword == "exit" {
			s.jump(s.exits)
		} else {
			s.throw()
		}
	default:
		s.leaveLoop(n)
	}
}

func (s *session) throw() {
	to := s.throws
	if to == nil {
		to = s.exits
	}
	if s.resumes {
		s.mayJump(to)
	} else {
		s.jump(to)
	}
}

// try runs each catch from wherever the body may fail, and the final block wherever any of them ends.
func (s *session) try(n *syntax.Try) {
	outer, start := s.frame, s.now
	// Jumps out of the statement pass through the final block first.
	var exits, returns, throws *target
	if n.Finally != nil {
		exits, returns, throws = s.newTarget(), s.newTarget(), s.newTarget()
		s.exits, s.returns, s.throws = exits, returns, throws
		s.loops = s.detour(outer.loops)
	}
	inner, caught := s.frame, s.newTarget()
	if n.Catches != nil {
		s.throws = caught
	}
	s.statements(n.Body)
	ended := s.now
	if s.frame = inner; caught.arrived.unreachable {
		caught.arrived = ended
		if ended.unreachable {
			caught.arrived = start
		}
	}
	for _, catch := range n.Catches {
		s.now = caught.arrived
		s.epoch++
		s.handle(catch)
		ended = s.joinStates(ended, s.now)
	}
	if s.frame = outer; n.Finally != nil {
		s.finally(n.Finally, exits, outer.exits)
		s.finally(n.Finally, returns, outer.returns)
		s.finally(n.Finally, throws, outer.throws)
		for i, l := range inner.loops {
			s.finally(n.Finally, l.breaks, outer.loops[i].breaks)
			s.finally(n.Finally, l.continues, outer.loops[i].continues)
		}
	}
	s.now = ended
	s.statements(n.Finally)
}

// finally runs a final block for the jumps that have reached a target, and sends them on. next may be nil.
func (s *session) finally(body []syntax.Node, reached, next *target) {
	s.now = reached.arrived
	s.epoch++
	if s.statements(body); next != nil {
		s.mayJump(next)
	}
}

// handle runs a catch or a trap, in which $_ is the error.
func (s *session) handle(body []syntax.Node) {
	defer s.keepFrame()()
	s.item = s.unknown()
	s.statements(body)
}

// job runs code in another process, which may outlive the action. What it writes may be shown later.
func (s *session) job(run func()) {
	s.LeavesRunning = true
	s.show(s.apart(run))
}

// apart runs code whose changes to the session do not last, and returns what it writes.
func (s *session) apart(run func()) object {
	defer s.keepFrame()()
	before := s.now
	s.epoch++
	written := s.capture(func() {
		s.exits, s.throws, s.loops = s.newTarget(), nil, nil
		s.returns = s.exits
		run()
		s.land(s.exits)
	})
	s.now = before
	return written
}

// class looks at every method once, with unknown arguments. A later call of one then has nothing to add.
func (s *session) class(n *syntax.Class) {
	for _, base := range n.Bases {
		if name := strings.ToLower(base); !s.classes[name] && !match.Any("*exception|*attribute|i*able*|int|byte|long", name) {
			s.unknownCode("defines a class on top of "+value.Show(base), "")
		}
	}
	s.classes = with(s.classes, strings.ToLower(n.Name), true)
	for _, method := range n.Methods {
		s.classes["*::"+strings.ToLower(method.Name)] = true
	}
	for _, initial := range n.Values {
		s.show(s.eval(initial))
	}
	for _, method := range n.Methods {
		s.show(s.apart(func() { s.call(s.closure(method.Body), []argument{s.unknownArguments("")}, nil, false) }))
	}
}

func (s *session) using(n *syntax.Using) {
	switch name := s.eval(n.Name); n.Kind {
	case "namespace":
		s.namespaces = append(s.namespaces, strings.ToLower(s.text(name))+".")
	case "module":
		s.cmdletNamed("Import-Module", named("Name", name))
	}
}
