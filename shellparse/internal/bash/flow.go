package bash

import (
	"slices"

	"mvdan.cc/sh/v3/expand"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A flow holds the branches on which a statement succeeds, and those on which it fails.
type flow struct{ ok, fail states }

func succeed(s *state) flow { return flow{ok: states{s}} }
func fail(s *state) flow    { return flow{fail: states{s}} }

func eitherWay(s *state) flow {
	both := states{s}
	return flow{ok: both, fail: both}
}

// negated swaps success and failure.
func (f flow) negated() flow { return flow{ok: f.fail, fail: f.ok} }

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
func (sh *Interpreter) both(f flow) states { return sh.union(f.ok, f.fail) }

// add joins g into f.
func (sh *Interpreter) add(f *flow, g flow) {
	f.ok, f.fail = sh.union(f.ok, g.ok), sh.union(f.fail, g.fail)
}

// union is join for two sets. A set is never changed, so a single branch needs no copy.
func (sh *Interpreter) union(all, more states) states {
	if len(all) == 0 && len(more) == 1 {
		return more
	}
	return sh.join(all, more...)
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

// states are the branches that reach one point of the line.
type states []*state

// join adds branches to a set. Past a limit it merges them, and keeps those in different folders apart if it can.
func (sh *Interpreter) join(all states, more ...*state) states {
	all = slices.Clip(all)
	for _, s := range more {
		if sh.Budget.Coarse {
			all = sh.joinCoarsely(all, s)
			continue
		}
		if at := slices.IndexFunc(all, s.equal); at >= 0 {
			if all[at].offCourse && !s.offCourse {
				all = slices.Clip(slices.Clone(all))
				all[at] = s
			}
			continue
		}
		if len(all) < limit.States {
			all = append(all, s)
			continue
		}
		var merged states
		for _, t := range append(all, s) {
			at := slices.IndexFunc(merged, func(u *state) bool { return u.dir == t.dir })
			if at < 0 && len(merged) < limit.States/2 {
				merged = append(merged, t)
				continue
			} else if at < 0 {
				at = len(merged) - 1
			}
			merged[at] = sh.merge(merged[at], t, sh.Values.Join)
		}
		all = slices.Clip(merged)
	}
	return all
}

// merge returns one state that covers two. combine joins or widens two values.
func (sh *Interpreter) merge(s, t *state, combine func(s, t string) string) *state {
	text := func(s, t string) string {
		if s == t {
			return s
		}
		return combine(s, t)
	}
	m := *t
	m.dir, m.out, m.name = text(s.dir, t.dir), text(s.out, t.out), text(s.name, t.name)
	m.offCourse = s.offCourse && t.offCourse
	m.options = (s.options|t.options)&^(errExit|noGlob) | s.options&t.options
	if s.has(inZsh) {
		m.doubtful = s.doubtful | t.doubtful | (s.options^t.options)&wordOptions
	}
	if !slices.Equal(s.args, t.args) {
		m.args, m.moreArgs = nil, true
	}
	if !slices.Equal(s.dirs, t.dirs) {
		m.dirs = []string{value.Top}
	}
	for _, trap := range s.traps {
		if !slices.Contains(m.traps, trap) {
			m.traps = append(slices.Clip(m.traps), trap)
		}
	}
	merged := &m
	for name := range s.variables.differences(t.variables) {
		v, w := sh.variable(s, name), sh.variable(t, name)
		both := expand.Variable{Set: true, Exported: v.Exported || w.Exported, Kind: expand.String, Str: value.Top}
		if v.Kind <= expand.String && w.Kind <= expand.String {
			both.Str = text(v.Str, w.Str)
		}
		if !w.Set || w.Kind != both.Kind || w.Str != both.Str || w.Exported != both.Exported || w.ReadOnly || w.Local {
			m.variables = m.variables.with(name, &entry{name, both})
		}
	}
	return mergeFunctions(merged, s)
}

func mergeFunctions(merged, other *state) *state {
	if merged.functions.equal(other.functions) {
		return merged
	}
	for _, from := range []*functions{merged.functions, other.functions} {
		if from == nil {
			continue
		}
		for name := range from.byName {
			var all []*function
			for _, definition := range slices.Concat(other.definitions(name), merged.definitions(name)) {
				if !slices.ContainsFunc(all, definition.equal) {
					all = append(all, definition)
				}
			}
			if !slices.Equal(all, merged.function(name)) {
				merged = merged.define(name, all)
			}
		}
	}
	return merged
}
