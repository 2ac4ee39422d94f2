package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	// preciseRounds of a loop that is not decided keep the values that they find. Later ones widen them.
	preciseRounds = 2
	maxRounds     = 12
	// maxIterations is how many bodies of loops are run for one item each. After that, one run stands for all items.
	maxIterations = 20_000
)

// A loop is a statement that break and continue can name.
type loop struct {
	label             string
	breaks, continues *target
}

// detour returns loops with the same labels, whose jumps end here.
func (s *session) detour(loops []*loop) (stand []*loop) {
	for _, l := range loops {
		stand = append(stand, &loop{l.label, s.newTarget(), s.newTarget()})
	}
	return stand
}

// leaveLoop runs break or continue. With no loop around it, also in the callers, that ends the script.
func (s *session) leaveLoop(n *syntax.Jump) {
	var label string
	if n.Value != nil {
		label = strings.ToLower(s.text(s.eval(n.Value)))
	}
	for _, l := range slices.Backward(s.loops) {
		to := l.breaks
		if n.Keyword == "continue" {
			to = l.continues
		}
		if !value.Known(label) {
			s.mayJump(to)
		} else if label == "" || label == l.label {
			s.jump(to)
			return
		}
	}
	s.jump(s.exits)
}

// inLoop runs a loop. run calls pass for each of its iterations.
func (s *session) inLoop(label string, run func(l *loop, pass func(body func()))) {
	defer s.keepFrame()()
	l := &loop{label: label, breaks: s.newTarget()}
	s.loops = append(slices.Clip(s.loops), l)
	run(l, func(body func()) {
		l.continues = s.newTarget()
		body()
		s.land(l.continues)
	})
	s.land(l.breaks)
}

// repeat runs something any number of times, by running it until the state covers all that it leads to.
func (s *session) repeat(run func()) {
	wasWidening := s.widening
	var written []object
	for round := 0; !s.now.unreachable; round++ {
		if round == maxRounds {
			s.process().Opaque(effect.PastLimit, "a loop whose values keep changing", "")
			break
		}
		s.epoch++
		before, start, oldest := s.now, s.epoch, s.oldestChanged
		s.oldestChanged = start
		written = append(written, s.divert(run)...)
		s.widening = wasWidening || round >= preciseRounds
		s.now = s.joinStates(before, s.now)
		s.widening = wasWidening || round > preciseRounds
		// A cell that the round has made counts only through the variables that hold it.
		keptCells := s.oldestChanged == start
		if s.oldestChanged = min(s.oldestChanged, oldest); keptCells && s.sameState(before, s.now) {
			break
		}
	}
	if s.widening = wasWidening; len(written) > 0 {
		s.emit(s.some(written...))
	}
}

// some returns any number of the items of some objects, in any order.
func (s *session) some(objects ...object) object {
	if len(objects) == 1 && objects[0].kind == list && objects[0].cell.compute != nil {
		return objects[0]
	}
	items, _ := s.flatten(objects)
	return s.output(s.distinct(items), false)
}

func (s *session) loop(n *syntax.Loop) {
	if n.Init != nil {
		s.result(n.Init)
	}
	s.inLoop(n.Label, func(l *loop, pass func(func())) {
		iterate := func() {
			s.iterations++
			if pass(func() { s.statements(n.Body) }); n.Step != nil && !s.now.unreachable {
				s.result(n.Step)
			}
		}
		test := func() value.Truth {
			if n.Test == nil {
				return value.Yes
			}
			return s.truth(s.result(n.Test))
		}
		if n.BodyFirst {
			iterate()
		}
		// Unrolling stops at the first way out that is not decided.
		holds := test()
		for count := 0; holds == value.Yes && l.breaks.arrived.unreachable && count < limit.Unrolled && s.iterations < maxIterations; count++ {
			before := s.now
			if iterate(); s.now.unreachable {
				return
			}
			if holds = test(); s.sameState(before, s.now) && count > preciseRounds {
				break
			}
		}
		if holds == value.No {
			s.MayChange = true
			return
		}
		ends := holds == value.Maybe
		s.repeat(func() {
			iterate()
			ends = !s.now.unreachable && test() != value.Yes || ends
		})
		s.now.unreachable = s.now.unreachable || !ends && !l.breaks.arrived.unreachable
	})
}

func (s *session) forEach(n *syntax.ForEach) {
	in := s.result(n.In)
	if in.kind == choice {
		in = s.oneOf(slices.DeleteFunc(slices.Clone(in.cell.items), object.isNull))
	}
	if in.isNull() {
		in = object{kind: nothing}
	}
	s.inLoop(n.Label, func(_ *loop, pass func(func())) {
		s.eachItem(in, limit.Unrolled, func(item object) {
			s.write(n.Variable, item)
			pass(func() { s.statements(n.Body) })
		})
	})
}

// eachItem runs something for each item of an object. Past a number of items, one run stands for all.
func (s *session) eachItem(o object, most int, run func(item object)) {
	items, exact := s.items(o)
	if len(items) > 1 && (len(items) > most || s.iterations+len(items) > maxIterations) {
		items, exact = []object{s.oneOf(items)}, false
	}
	if len(items) == 0 && !exact {
		// The line may yet make files that match, so what the body does by itself still counts.
		items = []object{s.standIn(s.process().Dir, "*")}
	}
	s.MayChange = s.MayChange || len(items) == 0
	wasInLoop := s.proc.InLoop
	s.proc.InLoop = true
	if exact {
		s.inOrder(items, run)
	} else {
		s.repeat(func() {
			for _, item := range items {
				s.iterations++
				s.maybe(func() { run(item) })
			}
		})
	}
	s.proc.InLoop = wasInLoop
}

// inOrder runs something for each item. A later stage of a pipeline runs in between, and so may see any of the states.
func (s *session) inOrder(items []object, run func(item object)) {
	var seen state
	for i, item := range items {
		if s.now.unreachable {
			return
		}
		s.iterations++
		run(item)
		if s.settle(); s.streams > 0 && i == 0 {
			seen = s.now
		} else if s.streams > 0 {
			seen.outputs = s.now.outputs
			seen = s.joinStates(seen, s.now)
		}
	}
	if s.streams > 0 && len(items) > 1 {
		s.now = seen
	}
}

func (s *session) switchStatement(n *syntax.Switch) {
	subject, operator := s.eval(n.Subject), "eq"
	switch {
	case strings.Contains(n.Flags, "r"):
		operator = "match"
	case strings.Contains(n.Flags, "w"):
		operator = "like"
	}
	if strings.Contains(n.Flags, "f") {
		subject = s.capture(func() { s.cmdletNamed("Get-Content", named("Path", subject)) })
	} else if subject.kind == nothing {
		subject = object{}
	}
	s.inLoop(n.Label, func(_ *loop, pass func(func())) {
		s.eachItem(subject, limit.Unrolled, func(item object) {
			s.item = item
			pass(func() { s.clauses(n, operator) })
		})
	})
}

// clauses runs each clause of a switch that $_ matches. The default runs only where none has.
func (s *session) clauses(n *syntax.Switch, operator string) {
	unmatched, matched := s.now, s.now
	matched.unreachable = true
	for _, clause := range n.Clauses {
		if s.now = s.joinStates(unmatched, matched); s.now.unreachable {
			return
		}
		var holds value.Truth
		if pattern := s.eval(clause.Test); pattern.kind == block {
			holds = s.truth(s.apply(pattern.block, s.item))
		} else {
			holds = s.compare(operator, strings.Contains(n.Flags, "c"), str(s.text(s.item)), pattern)
		}
		if s.MayChange = s.MayChange || holds != value.Maybe; holds == value.No {
			continue
		}
		s.statements(clause.Body)
		if holds == value.Yes {
			unmatched.unreachable, matched.unreachable = true, true
		}
		matched = s.joinStates(matched, s.now)
	}
	s.now = unmatched
	s.statements(n.Default)
	s.now = s.joinStates(matched, s.now)
}
