package powershell

import (
	"maps"
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A state is a session on one branch. Nothing that it points to is changed, only copied.
type state struct {
	// scopes ends with the innermost.
	scopes []*scope
	// places are where the session may be.
	places []place
	// outputs has what was written so far, for each enclosing statement that captures it.
	outputs     [][]object
	unreachable bool
}

// A scope holds variables by their names in lower case, and functions and aliases after "function:" and "alias:".
type scope struct {
	names    map[string]object
	isScript bool
}

// A place is a folder and an environment. Programs are run in each, so that they need not deal with choices.
type place struct {
	dir string
	// drive is the location on another provider, such as the registry. Programs still start in dir.
	drive string
	// startDir is the process's own folder, which .NET uses and Set-Location does not change.
	startDir string
	// previous is the folder that `cd -` goes to.
	previous string
	stack    *pushed
	env      *environment
	// offCourse is set where a change of folder has failed.
	offCourse bool
}

// A pushed is an entry of the stack of locations.
type pushed struct {
	dir, drive string
	under      *pushed
}

// An environment is the variables that the session has set, over those that it started with.
type environment struct {
	own   map[string]process.Var
	outer process.Env
}

func (e *environment) Lookup(name string) (process.Var, bool) {
	if v, ok := e.own[name]; ok {
		return v, true
	}
	return e.outer.Lookup(name)
}

func (e *environment) Names() []string {
	return append(e.outer.Names(), slices.Sorted(maps.Keys(e.own))...)
}

func (e *environment) with(name string, v process.Var) *environment {
	return &environment{with(e.own, name, v), e.outer}
}

func with[T any](m map[string]T, key string, item T) map[string]T {
	changed := make(map[string]T, len(m)+1)
	maps.Copy(changed, m)
	changed[key] = item
	return changed
}

func replaced[T any](list []T, at int, item T) []T {
	list = slices.Clone(list)
	list[at] = item
	return list
}

func (a place) equal(b place) bool {
	x, y := a.stack, b.stack
	for x != y && x != nil && y != nil && x.dir == y.dir && x.drive == y.drive {
		x, y = x.under, y.under
	}
	return x == y && a.dir == b.dir && a.drive == b.drive && a.startDir == b.startDir && a.previous == b.previous &&
		a.offCourse == b.offCourse && (a.env == b.env || maps.Equal(a.env.own, b.env.own))
}

// merge returns one place that covers several.
func (s *session) merge(places []place) place {
	all := places[0]
	for _, at := range places[1:] {
		all.dir, all.startDir = s.joinText(all.dir, at.dir), s.joinText(all.startDir, at.startDir)
		all.previous, all.offCourse = s.joinText(all.previous, at.previous), all.offCourse && at.offCourse
		if all.drive != at.drive {
			all.drive = s.unknownText(value.Any)
		}
		if lost := s.unknownText(value.Any); all.stack != at.stack {
			all.stack = &pushed{dir: lost}
		}
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(all.env.own)), slices.Sorted(maps.Keys(at.env.own))) {
			a, b := s.variableIn(all.env, name), s.variableIn(at.env, name)
			all.env = all.env.with(name, process.Var{Value: s.joinText(a.Value, b.Value), Set: a.Set || b.Set, Exported: a.Exported || b.Exported})
			s.Budget.Spend(entryCost * len(all.env.own))
		}
	}
	return all
}

func (s *session) variableIn(e *environment, name string) process.Var {
	if v, ok := e.Lookup(name); ok || e.outer.Cleared {
		return v
	}
	return s.Inherited(name)
}

// entryCost is what copying one variable counts for in the budget, in bytes.
const entryCost = 8

// joinStates returns a state that covers two.
func (s *session) joinStates(a, b state) state {
	s.epoch++
	if a.unreachable {
		return b
	} else if b.unreachable {
		return a
	}
	for i, inner := range b.scopes {
		if a.scopes[i] != inner {
			a.scopes = replaced(a.scopes, i, s.joinScopes(a.scopes[:i+1], b.scopes[:i+1]))
		}
	}
	known := len(a.places)
	for _, at := range b.places {
		if !slices.ContainsFunc(a.places, at.equal) {
			a.places = append(slices.Clip(a.places), at)
		}
	}
	if len(a.places) > limit.States || s.widening && len(a.places) > known {
		a.places = []place{s.merge(a.places)}
	}
	for i, written := range b.outputs {
		if !slices.Equal(a.outputs[i], written) {
			a.outputs = replaced(a.outputs, i, s.joinOutputs(a.outputs[i], written))
		}
	}
	return a
}

// joinScopes joins the last of two lists of scopes. Where one lacks a name, that is looked up in those before.
func (s *session) joinScopes(a, b []*scope) *scope {
	first, second := a[len(a)-1], b[len(b)-1]
	joined := &scope{names: make(map[string]object, len(first.names)), isScript: first.isScript}
	s.Budget.Spend(entryCost * (len(first.names) + len(second.names)))
	for _, names := range []map[string]object{first.names, second.names} {
		for name := range names {
			if _, done := joined.names[name]; !done {
				x, _ := lookUp(a, name)
				y, _ := lookUp(b, name)
				joined.names[name] = s.join(x, y)
			}
		}
	}
	return joined
}

func lookUp(scopes []*scope, name string) (object, bool) {
	for _, in := range slices.Backward(scopes) {
		if o, ok := in.names[name]; ok {
			return o, true
		}
	}
	return object{}, false
}

func (s *session) joinOutputs(a, b []object) []object {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	s.Budget.Spend(same)
	return append(a[:same:same], s.join(s.collect(a[same:]), s.collect(b[same:])))
}

// sameState reports whether two states have the same variables and places.
func (s *session) sameState(a, b state) bool {
	return a.unreachable == b.unreachable && slices.EqualFunc(a.places, b.places, place.equal) &&
		slices.EqualFunc(a.scopes, b.scopes, func(x, y *scope) bool { return x == y || maps.EqualFunc(x.names, y.names, s.equal) })
}

// branches runs each of some alternatives from the present state, and joins the results.
func (s *session) branches(count int, run func(i int)) {
	if count == 1 {
		run(0)
		return
	}
	before, after := s.now, s.now
	after.unreachable = after.unreachable || count > 0
	for i := range count {
		s.now = before
		s.epoch++
		run(i)
		s.settle()
		after = s.joinStates(after, s.now)
	}
	s.now = after
}

// maybe runs something that may not happen.
func (s *session) maybe(run func()) {
	s.branches(2, func(i int) {
		if i == 1 {
			run()
		}
	})
}

// eachPlace runs a command in each place that the session may be in. Those in which it fails stay apart.
func (s *session) eachPlace(run func()) {
	if len(s.now.places) == 1 {
		run()
		return
	}
	before, sure := s.now, true
	after, failed := before, before
	after.unreachable, failed.unreachable = true, true
	for _, at := range before.places {
		s.now, s.sure = before, false
		s.now.places = []place{at}
		s.epoch++
		run()
		sure = sure && s.sure
		after, failed = s.joinStates(after, s.now), s.joinStates(failed, s.failure())
	}
	s.now, s.failed, s.sure = after, &failed, sure
}

// move changes every place that the session may be in.
func (s *session) move(change func(*place)) {
	s.now.places = slices.Clone(s.now.places)
	for i := range s.now.places {
		change(&s.now.places[i])
	}
	s.writes++
}

// failure takes the state in which the latest command has failed.
func (s *session) failure() state {
	failed := s.now
	if s.failed != nil {
		failed = *s.failed
	} else if s.sure {
		failed.unreachable = true
	}
	s.failed, s.sure = nil, false
	return failed
}

// settle goes on after a command whether it has failed or not, as the next statement does.
func (s *session) settle() {
	if s.failed != nil {
		s.now = s.joinStates(s.now, *s.failed)
	}
	s.failed, s.sure = nil, false
}

// emit writes an object to the output.
func (s *session) emit(o object) {
	switch {
	case s.now.unreachable, o.kind == nothing:
	case s.proc.Stdout == process.Captured:
		last := len(s.now.outputs) - 1
		s.Budget.Spend(len(s.now.outputs[last]))
		s.now.outputs = replaced(s.now.outputs, last, append(slices.Clip(s.now.outputs[last]), o))
	case s.proc.Stdout == process.Shown && !o.isNull():
		s.show(o)
	}
}

// show records that objects are shown to whoever runs the action.
func (s *session) show(objects ...object) {
	s.Log.NoteEscape()
	if t := s.trace(objects...); t != "" {
		s.process().Disclose(t)
	}
}

// capture returns what some statements write.
func (s *session) capture(run func()) object {
	before := s.proc.Stdout
	s.proc.Stdout = process.Captured
	written := s.divert(run)
	s.proc.Stdout = before
	return s.collect(written)
}

// divert returns what some statements add to a captured output, and leaves that as it was.
func (s *session) divert(run func()) []object {
	depth := len(s.now.outputs)
	s.now.outputs = append(slices.Clip(s.now.outputs), nil)
	run()
	s.settle()
	written := s.now.outputs[depth]
	s.now.outputs = s.now.outputs[:depth]
	return written
}

// A target is a point to which statements jump. It gathers their states.
type target struct {
	scopes, outputs, streams int
	arrived                  state
}

func (s *session) newTarget() *target {
	t := &target{len(s.now.scopes), len(s.now.outputs), s.streams, s.now}
	t.arrived.unreachable = true
	return t
}

// mayJump adds the present state to those that reach a target.
func (s *session) mayJump(t *target) {
	from := s.now
	if from.scopes = from.scopes[:t.scopes]; len(from.outputs) > t.outputs {
		from.outputs = append(slices.Clip(from.outputs[:t.outputs-1]), slices.Concat(from.outputs[t.outputs-1:]...))
	}
	t.arrived = s.joinStates(t.arrived, from)
}

// jump ends the present branch at a target. In a pipeline, later stages have already had what this one wrote.
func (s *session) jump(t *target) {
	if s.mayJump(t); t.streams == s.streams {
		s.now.unreachable = true
	}
}

// land goes on from a target too.
func (s *session) land(t *target) {
	if s.settle(); !t.arrived.unreachable {
		s.now = s.joinStates(s.now, t.arrived)
	}
}

// mayThrow notes that what has just run may have ended in an error.
func (s *session) mayThrow() {
	if s.throws != nil {
		s.mayJump(s.throws)
	}
}
