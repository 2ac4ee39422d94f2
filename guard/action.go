package guard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// An Action is what an agent proposes. It has the effects of all the parts that are set, so a
// tool call can also say which command, files and URLs it stands for.
type Action struct {
	// Command is a line for a shell.
	Command string
	// Shells are the dialects of the shells that may run Command, which must pass as each would read it.
	// The default is Bash.
	Shells []shellparse.Dialect
	// Argv is a program and its arguments, run with no shell. It excludes Command.
	Argv []string
	// Files are operations on files.
	Files []shellparse.FileOp
	// URLs are fetched.
	URLs []string
	// Tool is the name of a tool to call, and Args the JSON object of its arguments.
	Tool string
	Args json.RawMessage
	// Input is the JSON of all that the agent wrote for the call, such as a file's new content. It defaults to Args,
	// or to the command.
	Input json.RawMessage
	// Effects are those that the caller has worked out itself, such as a commit's.
	Effects []shellparse.Effect
	// Git names the git command, such as "git commit", whose hook submits Effects.
	// The changes are made already: none needs a checkpoint, none triggers a rule's `after`, and a
	// person may approve changes to guard's own files.
	Git string

	// Dir is the working directory, where it is not the engine's.
	Dir string
	// Session is the agent's session id. Without one, the session is the one that the
	// environment names, or else the project.
	Session string
	// ID tells this proposal from others of the same action. Where one is admitted more than once, as by
	// the hooks of both a user and a project, one approval covers it.
	ID string
	// NoRewrite says that the caller cannot run a substitute, which is then a denial that names it.
	NoRewrite bool
	// NoCheckpoint says that the caller itself saves what the action destroys.
	NoCheckpoint bool
	// NoPoint says that the timeline needs no point before the action, as for a tool on another machine.
	NoPoint bool
	// Key is set by a caller that reports the end of the action to [Engine.Observe], and ties the two together.
	Key string
	// Background says that the action may still be running when its end is reported.
	Background bool
	// Obstacle, if set, is asked by [Engine.Admit] about a verdict that could let the action run, before anything is
	// asked, saved or logged. An error says why the caller could not run it, and becomes a denial.
	Obstacle func(Verdict) error `json:"-"`

	// revives lists the removed work trees that the action brings back, which count as part of the project.
	revives []workspace.Repo
}

// String returns the command line, or else the tool, files and URLs in words.
func (a Action) String() string {
	if line := cmp.Or(a.line(), a.Git); line != "" {
		return line
	}
	parts := []string{a.Tool}
	for _, file := range a.Files {
		parts = append(parts, fmt.Sprint(file.Op), file.Path, file.To)
	}
	parts = append(parts, a.URLs...)
	for _, effect := range a.Effects {
		parts = append(parts, effect.Source)
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(part string) bool { return part == "" })), " ")
}

func (a Action) line() string {
	if len(a.Argv) > 0 {
		return shellparse.Quote(a.Argv)
	}
	return a.Command
}

// dialects returns those in which [Action.line] is read.
func (a Action) dialects() []shellparse.Dialect {
	if len(a.Argv) > 0 {
		return nil
	}
	return a.Shells
}

func (a Action) validate() error {
	switch {
	case a.Command != "" && len(a.Argv) > 0:
		return errors.New("the action has both a command line and an argv")
	case a.Git != "" && (a.line() != "" || a.Tool != "" || len(a.Files)+len(a.URLs) > 0):
		return errors.New("the action of a git hook can have nothing but effects")
	case len(a.Args) > 0 && !json.Valid(a.Args):
		return errors.New("the tool's arguments are not JSON")
	}
	return nil
}

// otherEffects returns the effects of all but the command.
func (a Action) otherEffects(in *scope.Scope, dir string) []shellparse.Effect {
	world := in.World
	var effects []shellparse.Effect
	if a.Tool != "" {
		effects = shellparse.ToolCallWith(world, dir, a.Tool, a.Args, in.Stack.ToolArguments(a.Tool))
	}
	if len(a.Files) > 0 {
		effects = append(effects, shellparse.Files(world, dir, a.Files...)...)
	}
	for _, url := range a.URLs {
		effects = append(effects, shellparse.Fetch(world, dir, url)...)
	}
	return append(effects, a.Effects...)
}
