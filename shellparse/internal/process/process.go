// Package process models a running command, whichever shell or program starts it.
//
// A [Process] has what an operating system would give it: a working directory, an environment and
// standard streams. Through it, interpreters and program handlers emit effects, touch paths and
// start other processes. It knows no shell and no program: those plug in as a [Shell] and a
// [Launcher], and call each other only through these interfaces.
package process

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// World is the read-only view of the machine. Package shellparse documents its methods.
type World interface {
	overlay.Disk
	Environ() []string
	ReadFile(path string, limit int64) ([]byte, error)
	Confidential(path string) bool
	Git(dir string, args ...string) (string, error)
}

// An Analysis is the state that all processes of one action share, on all branches.
type Analysis struct {
	World World
	// Environ is the environment that the action starts with.
	Environ map[string]string
	// Paths is the style of this machine's paths.
	Paths  fspath.Style
	Values *value.Table
	Files  *overlay.FS
	Log    *effect.Log
	Budget *limit.Budget

	// RanOther is set once a log is opened, or a program runs that is not known to only read, and MayChange while that runs.
	// MayChange stays set once a shell's own code may have changed something. Effects say what is known to
	// happen, so the lack of one proves nothing.
	RanOther, MayChange bool
	// Steps are the commands that the line itself names, and Intricate is its first construct that may do more.
	Steps     []*Step
	Intricate string
	// LeavesRunning is set once anything starts that may outlive the action.
	LeavesRunning bool

	// NewWorktrees are the work trees that the action adds to the project's repository.
	NewWorktrees []string
	// SetInJobs names the variables that a background job assigns. Their values are the action's own.
	SetInJobs []string

	// Origins has an entry for each effect of the log.
	Origins []Origin

	// The caller of [NewAnalysis] sets the rest.

	// Shell runs the code that programs hand to a shell.
	Shell POSIXShell
	// NewShell makes the front end of a dialect, for [Analysis.ShellFor].
	NewShell func(Dialect) Shell
	Launcher Launcher
	// Project returns the resolved root of the project.
	Project func() string
	// Withheld returns the test for files that the user's own rules keep from being shown, or nil.
	Withheld func() func(path string) bool
	// OnDestroy returns the consequences of removing or replacing a resolved path.
	OnDestroy func(p Process, path string) effect.Set[effect.Consequence]
	// CheckedOut returns the branches that may be checked out for an effect, which may be on a resolved path.
	CheckedOut func(o Origin, path string) []string

	// moves are the deletes that lose nothing as long as their destination stands.
	moves []*effect.Effect
	// confidential caches [Analysis.IsConfidential].
	confidential map[string]bool
	// shells are the front ends that the action has used.
	shells map[Dialect]Shell
}

// NewAnalysis starts the analysis of one action.
func NewAnalysis(world World, paths fspath.Style) *Analysis {
	a := &Analysis{
		World: world, Environ: map[string]string{}, Paths: paths,
		Files: overlay.New(world, paths), Log: &effect.Log{}, Budget: &limit.Budget{},
	}
	a.Values = value.NewTable(a.Budget)
	for _, entry := range world.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		a.Environ[name] = value
	}
	return a
}

// IsConfidential is [World.Confidential], which a long script asks about the same few paths again and again.
func (a *Analysis) IsConfidential(path string) bool {
	is, asked := a.confidential[path]
	if !asked {
		if a.confidential == nil {
			a.confidential = map[string]bool{}
		}
		is = a.World.Confidential(path)
		a.confidential[path] = is
	}
	return is
}

// Start returns the action's first process.
func Start(a *Analysis, dir string) Process {
	return Process{Analysis: a, Stdin: &Stream{Inherited: true}}.WithDir(a.Paths.Clean(dir))
}

// A Process is one command on one branch of the analysis. It is a value: methods that change it return a copy.
type Process struct {
	*Analysis

	// Dir is the working directory, which may be partly unknown.
	Dir    string
	Env    Env
	Stdin  *Stream
	Stdout Sink
	// Remote is nil on this machine.
	Remote *Remote
	// Targets are those of the commands that started this one, such as the cluster in which it runs.
	Targets []effect.Target

	// Source is the command as it was written, and Script names the script that holds it.
	Source, Script string
	// Given are the arguments that the line gives to the program or script which has led here.
	// OwnScript is a Script whose text the line itself spells out, as it does for `make -f -`.
	Given     []Word
	OwnScript string
	// InLine is set if the command stands in the action's own line, where its words can be replaced.
	InLine bool
	// InLoop is set if the command may run again in the same shell.
	InLoop bool
	// Listed is set if another program found the operands, as find and xargs do.
	Listed bool
	// IsWindowsProgram is set for an .exe that Linux starts, as under WSL, and for what that starts in turn.
	IsWindowsProgram bool
	// Circumstance is stated on each change to a path where nothing is.
	Circumstance effect.Fact
	// Callers identifies the scripts, functions and tasks that led here, to detect recursion.
	Callers []string
}

// Emit records an effect of the process, and returns it for later changes.
func (p Process) Emit(e effect.Effect) *effect.Effect {
	e.Source, e.Script = p.Source, p.Script
	if e.Dir == "" && value.Known(p.Dir) {
		e.Dir = p.Dir
	}
	if p.Remote != nil {
		e.Remote = p.Remote.Name
	}
	added := p.Log.Add(e)
	p.Origins = append(p.Origins, Origin{Process: p, At: len(p.Origins)})
	return added
}

// Opaque records something that cannot be determined. cause is the unknown value behind it, if there is one.
func (p Process) Opaque(why effect.Consequence, detail, cause string) *effect.Effect {
	unknown := p.Values.Summary(cause)
	if why == effect.UnknownCode && unknown.Downloaded {
		why, detail = effect.DownloadedCode, fromNetwork
	}
	e := p.Emit(effect.Effect{Kind: effect.Opaque, Does: effect.SetOf(why), Detail: detail, Facts: p.Remote.Facts()})
	if unknown.FromLine {
		e.Script = ""
	}
	return e
}

// NoteNamer states on the effect of an unknown name that a local program of at least this kind has printed it.
func (p Process) NoteNamer(e *effect.Effect, name string, kind value.Namer) {
	isOneName := value.StartsUnknown(name) && value.Known(name[len(value.Top):]) && !p.Paths.HasSeparator(name)
	if u := p.Values.Summary(name); isOneName && u.Namer >= kind && !u.Downloaded && !p.InLoop && !p.Listed {
		e.Facts.Add(effect.ToolNamed)
	}
}

// UnknownCode records that code runs which cannot be followed.
func (p Process) UnknownCode(detail, cause string) { p.Opaque(effect.UnknownCode, detail, cause) }

// DownloadedCode records that code from the network runs.
func (p Process) DownloadedCode() { p.Opaque(effect.DownloadedCode, fromNetwork, "") }

const fromNetwork = "runs code from the network"

// InScript attributes later effects and unknown values to the named script.
func (p Process) InScript(name string) Process {
	p.Script = value.Show(name)
	return p
}

// CalledBy adds a script, a function or a task to the callers.
func (p Process) CalledBy(caller string) Process {
	p.Callers = append(slices.Clip(p.Callers), caller)
	return p
}

// Unknown returns an unknown value of the given shape. It keeps the taint and origin of those that it is made from.
func (p Process) Unknown(shape value.Shape, from ...string) string {
	u := p.Values.Summary(from...)
	u.Shape, u.FromLine = shape, u.FromLine || p.Script == ""
	return p.Values.New(u)
}

// Lazy returns a value, made from another, that is computed only if it is needed.
func (p Process) Lazy(from string, compute func() string) string {
	u := p.Values.Summary(from)
	u.Shape, u.FromLine = value.Any, u.FromLine || p.Script == ""
	return p.Values.Lazy(u, compute)
}

// Exec runs a program, and returns its output.
func (p Process) Exec(words []Word) string { return p.Launcher.Launch(p, words).Output }

// RunShell runs code as `sh -c` does, and returns its output.
func (p Process) RunShell(code string, args ...Word) string {
	return p.Shell.Run(p, Code{Text: code, Name: "sh", Args: args})
}

// WithInputAsCode consumes the standard input, and returns it with the process that is to run it.
func (p Process) WithInputAsCode() (Process, string) {
	code := p.Input()
	p.Stdin = &Stream{Inherited: true}
	return p, code
}
