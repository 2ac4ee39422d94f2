package bash

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"

	"github.com/progent-guard/guard/shellparse/internal/process"
)

// Lookup implements [process.ShellVars].
func (s *state) Lookup(name string) (process.Var, bool) {
	v, ok := s.variables.get(name)
	return process.Var{Value: v.String(), Set: v.Set, Exported: v.Exported}, ok
}

// Names implements [process.ShellVars].
func (s *state) Names() []string { return slices.Collect(maps.Keys(s.variables.all())) }

// inherit returns the state of a new shell that a process starts.
func inherit(p process.Process, name string) *state {
	s := &state{dir: p.Dir, name: name, envCleared: p.Env.Cleared}
	if parent, ok := p.Env.Shell.(*state); ok {
		s.functions = parent.functions // any of them may have been exported
	}
	inherited := map[string]expand.Variable{}
	for _, name := range p.Env.Names() {
		if v, _ := p.Env.Lookup(name); v.Exported || !v.Set {
			inherited[name] = fromVar(v)
		}
	}
	s.variables = &variables{base: inherited}
	return s
}

func fromVar(v process.Var) expand.Variable {
	if !v.Set {
		return expand.Variable{Exported: v.Exported}
	}
	return expand.Variable{Set: true, Exported: v.Exported, Kind: expand.String, Str: v.Value}
}
