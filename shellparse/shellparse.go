// Package shellparse works out what a shell line would do, without running any of it.
//
// [Line] runs a line of Bash by abstract interpretation: it follows variables, folders and pipes
// through every branch, looks through wrappers and into local scripts, and returns the [Effect] of
// each program that it has a description of. What cannot be determined is an [Opaque] effect, or
// [Unknown] in an effect's text. [Argv], [Files], [Fetch] and [ToolCall] do the same for actions that
// involve no shell. [AnalyseLine] also tells whether a line is known to change nothing, and
// [AnalyseLineAs] reads the lines of other shells.
//
// The package knows no policy. Where there is a reason to think an effect harmless, it says so
// with a [Fact], and leaves the decision to the rules.
//
// Later releases may add kinds, consequences, facts and fields, and will describe more programs.
package shellparse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/bash"
	"github.com/progent-guard/guard/shellparse/internal/handlers"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Line returns the effects of running a line of Bash in dir, which must be absolute.
// A line that does not parse is an error. One that is past a limit has an Opaque effect.
func Line(w World, dir, line string) ([]Effect, error) {
	result, err := AnalyseLine(w, dir, line)
	return result.Effects, err
}

// Argv returns the effects of running a program in dir with no shell.
func Argv(w World, dir string, argv []string) ([]Effect, error) {
	result, err := AnalyseArgv(w, dir, argv)
	return result.Effects, err
}

// A Result is all that the analysis finds out about a command.
type Result struct {
	Effects []Effect
	// ChangesNothing reports that the command is known to change no file and no git state, but for its
	// programs' own caches. That takes more than a lack of effects: the description of each program must say
	// so. Programs that the user's settings add, such as git's pager, are taken to only read too.
	ChangesNothing bool
	// LeavesRunning reports that it is seen to start something that may outlive it: a job that it does
	// not wait for, or a program such as setsid. Any program that is not described may do so unseen.
	LeavesRunning bool

	// analyses has one for each reading of the line, or nil for one that was cut short.
	analyses []*process.Analysis
}

// AnalyseLine is [Line] with the whole result.
func AnalyseLine(w World, dir, line string) (Result, error) { return AnalyseLineAs(w, dir, line, Bash) }

// AnalyseArgv is [Argv] with the whole result.
func AnalyseArgv(w World, dir string, argv []string) (Result, error) {
	if len(argv) == 0 {
		return Result{}, errors.New("no program to run")
	}
	return analyse(w, dir, func(a analysis) error {
		words, at := make([]process.Word, len(argv)), 0
		for i, text := range argv {
			written := bash.Quote(text)
			words[i] = process.Word{Text: text, Written: written, Start: at, End: at + len(written)}
			at += len(written) + 1
		}
		p := a.call(Quote(argv)).Proc
		p.Deliver(p.Exec(words))
		return nil
	})
}

// Fetch returns the effects of an agent's tool fetching a URL.
func Fetch(w World, dir, url string) []Effect {
	result, _ := analyse(w, dir, func(a analysis) error {
		a.call("fetch "+url).Apply(programs.URL, url)
		return nil
	})
	return result.Effects
}

// An analysis is the parts that work on one action, wired together.
type analysis struct {
	first    process.Process
	launcher *invoke.Launcher
}

// call returns a call with no program, whose effects have the given source.
func (a analysis) call(source string) *invoke.Call {
	a.first.Source = value.Excerpt(source)
	return a.launcher.NewCall(a.first)
}

// analyse returns the effects that run records. It turns a limit, or a bug, into an Opaque effect.
func analyse(w World, dir string, run func(analysis) error) (result Result, err error) {
	shared := newAnalysis(w, dir)
	a := analysis{first: process.Start(shared, dir), launcher: handlers.Install(shared)}
	posix := bash.New(shared)
	shared.NewShell = func(dialect process.Dialect) process.Shell { return newShell(dialect, posix) }
	shared.Shell, shared.Project = posix, sync.OnceValue(func() string { return findProject(w, a.first) })
	shared.Withheld = func() func(string) bool { return findWithheld(w, shared.Paths) }
	defer func() {
		stopped := Effect{Kind: Opaque, Dir: dir, Does: []Consequence{PastLimit}}
		switch cause := recover().(type) {
		case nil:
		case limit.Exceeded:
			stopped.Detail = string(cause)
			result = Result{Effects: append(export(a.first), stopped), LeavesRunning: shared.LeavesRunning, analyses: []*process.Analysis{nil}}
		default:
			err = fmt.Errorf("the analysis failed: %v", cause)
			stopped.Detail = err.Error()
			result = Result{Effects: []Effect{stopped}}
		}
	}()
	if err := run(a); err != nil {
		return Result{}, err
	}
	effects := export(a.first)
	return Result{
		Effects:        effects,
		ChangesNothing: !shared.MayChange && !shared.RanOther && !slices.ContainsFunc(effects, mayChange),
		LeavesRunning:  shared.LeavesRunning || slices.ContainsFunc(effects, persists),
		analyses:       []*process.Analysis{shared},
	}, nil
}

// mayChange counts a request to a server on this machine, which may work on the same files.
func mayChange(e Effect) bool {
	if e.Kind == Connect {
		return e.Sends || strings.Contains(e.Host, Unknown) || wellknown.IsLoopback(e.Host)
	}
	return e.Kind != Run && e.Kind != Read
}

func persists(e Effect) bool { return slices.Contains(e.Does, Persistence) }
