// Package inline finds the file, process, network and database calls in Python, JavaScript, Ruby, Perl,
// PHP and awk programs, without running them.
//
// It is a small abstract interpreter, shared by all six languages. A lexer (lexer.go, string_literals.go)
// builds a tree of tokens nested by brackets. The scanner (statements.go, expressions.go, postfix.go) evaluates
// that tree once, taking every branch and skipping syntax that it does not know. Each abstract value (value.go)
// is the set of strings that it may hold, with taint that records where it came from. A table (library.go) maps
// library functions to actions, and calls.go turns those into [Call] values. Fixed limits keep the work linear
// in the input.
package inline

import (
	"cmp"
	"path"
	"slices"
	"strings"

	abstract "github.com/progent-guard/guard/shellparse/internal/value"
)

// unknown is the placeholder for a part of a value that cannot be determined.
const unknown = abstract.Top

// Limits that keep the work linear in the input.
const (
	maxDepth      = 200
	maxTokens     = 300_000
	maxCandidates = 64
	maxItems      = 256
	maxValueLen   = 1 << 16
	baseBudget    = 1 << 20
)

// limitExceeded is the panic value with which the lexer gives up. Scan recovers from it.
type limitExceeded struct{}

// Context is the environment in which a program runs.
type Context struct {
	Args   []string // without the script's name
	Getenv func(string) string
	Dir    string
	File   string // the absolute path of its source file; empty for inline code
}

// A Call is one effect of a program.
type Call struct {
	// Role is read, load, write, edit, create, delete, delete-tree,
	// delete-glob, copy, move, link, shell, command, url, send-url,
	// delete-url, sql, destroy-database, destroy-cloud, dir, set-env, print-env, eval-unknown or eval-download.
	Role  string
	Value string
	To    string   // the destination of copy, move and link, or the value of set-env
	Argv  []string // of command
	Env   []string // NAME=value, for command and shell
}

// The languages that Scan reads.
const (
	python     = "python"
	javascript = "javascript"
	ruby       = "ruby"
	perl       = "perl"
	php        = "php"
	awk        = "awk"
)

// A scanner holds the interpreter's state for one program.
type scanner struct {
	language    string
	known       map[string]string // library names and their actions
	ctx         Context
	calls       []Call
	vars        map[string]value
	nesting     map[string]int  // the block depth at which each variable was assigned
	read        map[string]bool // files read so far: a later write to one is an edit
	starImports []string        // modules imported with *
	functions   []*function
	callbackArg value // the argument that the next callback receives
	returned    value
	movesHome   bool
	depth       int
	budget      int // bytes and tokens left for building values and scanning code again
}

// Scan lists what code does, in order, except that a callback comes before the call that takes it. An unknown
// language yields nothing. If the code is too long or too deeply nested, the last call is eval-unknown.
func Scan(language, code string, ctx Context) (calls []Call) {
	known := knownNames(language)
	if known == nil {
		return nil
	}
	s := &scanner{
		language: language, known: known, ctx: ctx, budget: baseBudget + 16*len(code),
		vars: map[string]value{}, nesting: map[string]int{}, read: map[string]bool{},
	}
	defer func() {
		if cause := recover(); cause == (limitExceeded{}) {
			calls = append(s.calls, Call{Role: "eval-unknown"})
		} else if cause != nil {
			panic(cause)
		}
	}()
	s.movesHome = ctx.File != "" && setsHome(code)
	tokens := tokenize(language, code)
	s.hoist(tokens)
	s.block(tokens)
	// A function with no visible caller may still run as a callback.
	for i := 0; i < len(s.functions); i++ {
		if r := s.functions[i]; !r.entered && !s.isUnused(r, code) || r.skipped {
			s.enter(r, nil)
		}
	}
	return s.calls
}

func (s *scanner) isLanguage(languages ...string) bool {
	return slices.Contains(languages, s.language)
}

// spend charges cost to the budget, and reports whether any is left.
func (s *scanner) spend(cost int) bool {
	s.budget -= cost
	return s.budget > 0
}

func (s *scanner) add(call Call) {
	s.spend(len(call.Value) + len(call.To) + 16*len(call.Argv) + 16)
	s.calls = append(s.calls, call)
}

// emit records a call for each string that target may hold. Once the budget is spent, it records only the first
// string and an unknown one.
func (s *scanner) emit(role string, target value) {
	if s.budget <= 0 {
		s.add(Call{Role: role, Value: target.first()})
		if len(target.items) > 1 || len(target.texts) > 1 {
			s.add(Call{Role: role, Value: unknown})
		}
		return
	}
	if target.kind == listKind {
		for _, item := range target.items {
			s.emit(role, item)
		}
		return
	}
	for _, text := range target.candidates() {
		call := Call{Role: role, Value: text}
		switch {
		case target.glob && (role == "delete" || role == "delete-tree"):
			call.Role = "delete-glob"
		case role != "shell":
			call.Value = target.plain(text)
		}
		switch {
		case role == "read":
			s.read[s.absolute(call.Value)] = true
		case role == "write" && s.read[s.absolute(call.Value)]:
			call.Role = "edit"
		case role == "dir":
			s.ctx.Dir = s.absolute(call.Value)
		}
		s.add(call)
	}
}

// transfer records a copy, move or link. Sets of equal size are paired in order; otherwise every pair is recorded.
func (s *scanner) transfer(role string, from, to value) {
	if from.kind == listKind {
		from = from.element()
	}
	sources, targets := from.candidates(), to.candidates()
	for i, source := range sources {
		paired := targets
		if len(sources) == len(targets) || s.budget <= 0 {
			paired = targets[i%len(targets):][:1]
		}
		source = from.plain(source)
		for _, target := range paired {
			s.add(Call{Role: role, Value: source, To: to.plain(target)})
		}
	}
}

func (s *scanner) absolute(name string) string {
	switch {
	case path.IsAbs(name):
		return path.Clean(name)
	case abstract.StartsUnknown(name) || len(name)+len(s.ctx.Dir) > maxValueLen:
		return name
	}
	return path.Join(s.workingDir(), name)
}

func (s *scanner) workingDir() string { return cmp.Or(s.ctx.Dir, ".") }

func (s *scanner) getenv(name string) string {
	if s.ctx.Getenv == nil || !abstract.Known(name) || name == "HOME" && s.movesHome {
		return unknown
	}
	return s.ctx.Getenv(name)
}

// oneOf reports whether word is in a list of words separated by spaces.
func oneOf(word, list string) bool {
	for candidate := range strings.SplitSeq(list, " ") {
		if candidate == word {
			return true
		}
	}
	return false
}
