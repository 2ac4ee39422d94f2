package bash

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/process"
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
	traps    []trap
	// envCleared is set if the action's starting environment is not inherited.
	envCleared bool
	// out is what has been printed so far, where that is being captured.
	out string
}

type option int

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
	physical
)

// A function is a definition, with the code and the script that it stands in.
type function struct {
	body   *syntax.Stmt
	text   string
	inLine bool
	script string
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
	// owner identifies the shell that set it: a subshell may set the very trap that its parent has.
	owner *flow
}

func (s *state) with(change func(*state)) *state {
	changed := *s
	change(&changed)
	return &changed
}

func (s *state) has(o option) bool { return s.options&o != 0 }

func (s *state) function(name string) []*function {
	if s.functions == nil {
		return nil
	}
	return s.functions.byName[name]
}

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

// withArgs sets the positional parameters, up to the first word that may be several.
func (s *state) withArgs(args []process.Word) *state {
	return s.with(func(s *state) {
		s.args, s.moreArgs = nil, false
		for _, arg := range args {
			s.args = append(s.args, arg.Text)
			if s.moreArgs = arg.Splits; s.moreArgs {
				break
			}
		}
		s.args = append(s.args, process.Texts(args[len(s.args):])...)
	})
}

func (s *state) equal(t *state) bool {
	return s == t || s.dir == t.dir && s.out == t.out && s.options == t.options && s.name == t.name &&
		s.envCleared == t.envCleared && s.moreArgs == t.moreArgs && slices.Equal(s.args, t.args) && slices.Equal(s.dirs, t.dirs) &&
		slices.Equal(s.traps, t.traps) && s.functions.equal(t.functions) && s.variables.equal(t.variables)
}

func (f *functions) equal(g *functions) bool {
	return f == g || f != nil && g != nil && maps.EqualFunc(f.byName, g.byName, func(a, b []*function) bool {
		return slices.EqualFunc(a, b, (*function).equal)
	})
}

func (f *function) equal(g *function) bool { return f == g || f != nil && g != nil && *f == *g }
