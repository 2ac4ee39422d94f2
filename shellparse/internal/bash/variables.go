package bash

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

func (s *state) bind(name string, val expand.Variable) *state {
	if s.has(inZsh) {
		if bound := s.bindSpecial(name, val); bound != nil {
			return bound
		}
	}
	e := entry{name, val}
	if e.equal(s.variables.lookup(name)) {
		return s.with(func(*state) {}) // the trie stays shared, which spares merges the comparison
	}
	return s.with(func(s *state) { s.variables = s.variables.with(name, new(e)) })
}

// forget makes a variable what it was before the line set it.
func (s *state) forget(name string) *state {
	return s.with(func(s *state) { s.variables = s.variables.with(name, nil) })
}

func (s *state) export(name, val string) *state {
	v := text(val)
	v.Exported = true
	return s.bind(name, v)
}

func text(val string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: val}
}

// array returns an indexed array. The library takes a nil list for no array.
func array(elements []string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, elements...)}
}

// assign sets a variable as `name=value` does.
func (sh *Interpreter) assign(s *state, name string, val expand.Variable) *state {
	old := sh.variable(s, name)
	for hops := 0; old.Kind == expand.NameRef && old.Str != "" && hops < 10; hops++ {
		name, old = old.Str, sh.variable(s, old.Str)
	}
	if old.ReadOnly {
		return s
	}
	if old.Local && val.Kind == expand.String {
		// Local stands for the attributes that transform what is assigned: -i, -l and -u.
		val.Str = sh.Values.Widen(val.Str, val.Str)
	}
	val.Exported, val.Local = old.Exported || s.has(allExport), old.Local
	return s.bind(name, val)
}

// variable returns a variable of the shell or of the environment.
func (sh *Interpreter) variable(s *state, name string) expand.Variable {
	if sh.isZsh {
		if v, ok := sh.specialArray(s, name); ok {
			return v
		}
	}
	if v, ok := s.variables.get(name); ok || s.envCleared || name == "IFS" {
		return v
	}
	return fromVar(sh.Inherited(name))
}

// parameter returns what `$name` gives.
func (p point) parameter(name string) expand.Variable {
	s := p.state
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		n, _ := strconv.Atoi(name) // one that is too large gives the largest
		return p.positional(n)
	}
	if p.isZsh {
		if v, ok := p.zshParameter(name); ok {
			return v
		}
	}
	switch name {
	case "@", "*":
		list := s.args
		if s.moreArgs && len(list) == 0 {
			list = []string{p.unknown(value.Any)}
		}
		return array(list)
	case "#":
		if s.moreArgs {
			return text(p.unknown(value.Name))
		}
		return text(strconv.Itoa(len(s.args)))
	case "?", "$", "!", "-", "RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "EPOCHREALTIME", "BASHPID",
		"PPID", "UID", "EUID", "PIPESTATUS", "OSTYPE", "HOSTNAME", "BASH_VERSION", "BASH_VERSINFO", "FUNCNAME":
		return text(p.unknown(value.Name))
	case "_", "BASH_REMATCH", "BASH_COMMAND", "DIRSTACK":
		return text(p.unknown(value.Any))
	}
	v := p.variable(s, name)
	_, set := s.variables.get(name)
	if name == "IFS" && !set {
		return text(blanks) // Bash does not inherit it
	}
	if set || v.Set || strings.Contains(name, " ") { // the library asks for "HOME user" to expand ~user
		return v
	}
	return text(p.proc().Variable(name))
}

func (p point) positional(n int) expand.Variable {
	s := p.state
	firstUnknown := slices.IndexFunc(s.args, func(arg string) bool { return !value.Known(arg) })
	switch {
	case n == 0:
		return text(s.name)
	case s.moreArgs && n > firstUnknown+1:
		return text(p.unknown(value.Any, s.args...))
	case n <= len(s.args):
		return text(s.args[n-1])
	}
	return expand.Variable{}
}
