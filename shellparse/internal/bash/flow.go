package bash

import "github.com/progent-guard/guard/shellparse/internal/value"

// A flow holds the branches on which a statement succeeds, and those on which it fails.
type flow struct{ ok, fail states }

func succeed(s *state) flow   { return flow{ok: states{s}} }
func fail(s *state) flow      { return flow{fail: states{s}} }
func eitherWay(s *state) flow { return flow{ok: states{s}, fail: states{s}} }

// branch returns the flow of a test.
func branch(outcome value.Truth, s *state) flow {
	switch outcome {
	case value.Yes:
		return succeed(s)
	case value.No:
		return fail(s)
	}
	return eitherWay(s)
}

// both returns the branches of a flow, whatever their status.
func (sh *Interpreter) both(f flow) states { return sh.join(f.ok, f.fail...) }

// add joins g into f.
func (sh *Interpreter) add(f *flow, g flow) {
	f.ok, f.fail = sh.join(f.ok, g.ok...), sh.join(f.fail, g.fail...)
}

// mapFlow changes each branch, keeping its status.
func (sh *Interpreter) mapFlow(f flow, change func(*state) *state) flow {
	var changed flow
	done := map[*state]*state{}
	once := func(s *state) *state {
		if done[s] == nil {
			done[s] = change(s)
		}
		return done[s]
	}
	for _, s := range f.ok {
		changed.ok = sh.join(changed.ok, once(s))
	}
	for _, s := range f.fail {
		changed.fail = sh.join(changed.fail, once(s))
	}
	return changed
}
