package bash

import (
	"maps"

	"mvdan.cc/sh/v3/expand"
)

// hide makes a variable local to the function that is being run.
func (s *state) hide(name string) *state {
	saved := maps.Clone(s.scope.saved)
	saved[name] = nil
	if v, ok := s.variables.get(name); ok {
		saved[name] = &v
	}
	return s.with(func(s *state) { s.scope = &scope{saved, s.scope.outer} })
}

// enterScope starts a level of local variables, and leaveScope ends it.
func (s *state) enterScope() *state {
	return s.with(func(s *state) { s.scope = &scope{map[string]*expand.Variable{}, s.scope} })
}

func (s *state) leaveScope() *state {
	ending := s.scope
	for name, v := range ending.saved {
		if v == nil {
			s = s.forget(name)
		} else {
			s = s.bind(name, *v)
		}
	}
	return s.with(func(s *state) { s.scope = ending.outer })
}

func (h *scope) depth() int {
	if h == nil {
		return 0
	}
	return 1 + h.outer.depth()
}
