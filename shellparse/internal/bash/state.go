package bash

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A state is the abstract state of a shell on one branch. It is never changed, only copied.
type state struct {
	variables *variables
	functions *functions
	// scope is the innermost level of local variables.
	scope *scope
	dir   string
	dirs  []string // pushd's stack
	name  string   // $0
	args  []string
	// moreArgs reports that an unknown number of arguments follows args.
	moreArgs bool
	options  option
	// doubtful are the options of zsh about which merged branches disagree.
	doubtful option
	traps    []trap
	// envCleared is set if the action's starting environment is not inherited.
	envCleared bool
	// offCourse is set on a branch that only the failure of a step leads to.
	offCourse bool
	// out is what has been printed so far, where that is being captured.
	out string
}

type option uint64

const (
	errExit option = 1 << iota
	allExport
	noGlob
	nullGlob
	dotGlob
	globStar
	noCaseGlob
	noCaseMatch
	expandAliases
	lastPipe
	// xTrace prints each command with its expanded words, and verbose each line that is read.
	xTrace
	verbose
	physical
)

// A function is a definition, with the code and the script that it stands in.
type function struct {
	body   *syntax.Stmt
	text   string
	inLine bool
	script string
	// options are those that it runs with in zsh, if it has its own.
	options option
}

// functions has more than one definition for a name where merged branches disagree; nil is "none".
type functions struct{ byName map[string][]*function }

// A scope holds the values that one function's local variables hide.
type scope struct {
	saved map[string]*expand.Variable // nil where the line had not set it
	outer *scope
}

type trap struct {
	code string
	// everywhere is set if it can fire at any command, not only as the shell ends.
	everywhere bool
	// coarse is set if the code that set it was followed coarsely, as the trap then is.
	coarse bool
	// inSubshells is set if it fires as a subshell ends too.
	inSubshells bool
	// owner identifies the shell that set it: a subshell may set the very trap that its parent has.
	owner *flow
}

func (s *state) with(change func(*state)) *state {
	changed := *s
	change(&changed)
	return &changed
}

func (s *state) withOutput(out string) *state { return s.with(func(s *state) { s.out = out }) }

func (s *state) withTrap(t trap) *state {
	if slices.Contains(s.traps, t) {
		return s
	}
	return s.with(func(s *state) { s.traps = append(slices.Clip(s.traps), t) })
}

func (s *state) has(o option) bool { return s.options&o != 0 }

func (s *state) function(name string) []*function {
	if s.functions == nil {
		return nil
	}
	return s.functions.byName[name]
}

// definitions returns all that a name may be, with nil for "no function".
func (s *state) definitions(name string) []*function { return value.OrElse(s.function(name), nil) }

func (s *state) define(name string, definitions []*function) *state {
	byName := map[string][]*function{}
	if s.functions != nil {
		byName = maps.Clone(s.functions.byName)
	}
	byName[name] = definitions
	return s.with(func(s *state) { s.functions = &functions{byName} })
}

func (s *state) changeDir(dir string) *state {
	moved := s.export("PWD", dir)
	moved.dir = dir
	if s.dir != "" {
		return moved.export("OLDPWD", s.dir)
	}
	return moved
}

// withArgs sets the positional parameters.
func (s *state) withArgs(args []process.Word) *state {
	return s.with(func(s *state) { s.args, s.moreArgs = process.Texts(args), process.MaySplit(args) })
}

func (s *state) equal(t *state) bool {
	return s == t || s.dir == t.dir && s.out == t.out && s.options == t.options && s.doubtful == t.doubtful && s.name == t.name &&
		s.envCleared == t.envCleared && s.moreArgs == t.moreArgs &&
		slices.Equal(s.args, t.args) && slices.Equal(s.dirs, t.dirs) &&
		slices.Equal(s.traps, t.traps) && s.functions.equal(t.functions) && s.variables.equal(t.variables)
}

func (f *functions) equal(g *functions) bool {
	return f == g || f != nil && g != nil && maps.EqualFunc(f.byName, g.byName, func(a, b []*function) bool {
		return slices.EqualFunc(a, b, (*function).equal)
	})
}

func (f *function) equal(g *function) bool { return f == g || f != nil && g != nil && *f == *g }

// hides reports whether the innermost scope has a local variable of this name.
func (s *state) hides(name string) bool {
	_, hidden := s.scope.saved[s.tiedTo(name)]
	return hidden
}

// hide makes a variable local to the function that is being run.
func (s *state) hide(name string) *state {
	name = s.tiedTo(name)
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

// Lookup implements [process.ShellVars].
func (s *state) Lookup(name string) (process.Var, bool) {
	v, ok := s.variables.get(name)
	return process.Var{Value: v.String(), Set: v.Set, Exported: v.Exported}, ok
}

// Names implements [process.ShellVars].
func (s *state) Names() []string { return slices.Collect(s.variables.differences(nil)) }

// inherit returns the state of a new shell that a process starts.
func inherit(p process.Process, name string, options option) *state {
	s := &state{dir: p.Dir, name: name, options: options, envCleared: p.Env.Cleared}
	if parent, ok := p.Env.Shell.(*state); ok && !parent.has(inZsh) && !s.has(inZsh) {
		s.functions = parent.inheritedFunctions()
	}
	for _, name := range p.Env.Names() {
		if v, _ := p.Env.Lookup(name); v.Exported || !v.Set {
			s.variables = s.variables.with(name, &entry{name, fromVar(v)})
		}
	}
	return s
}

func fromVar(v process.Var) expand.Variable {
	if !v.Set {
		return expand.Variable{Exported: v.Exported}
	}
	return expand.Variable{Set: true, Exported: v.Exported, Kind: expand.String, Str: v.Value}
}
