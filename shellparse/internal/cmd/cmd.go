// Package cmd is an abstract interpreter for cmd.exe and its batch files.
//
// cmd has no grammar for a whole script. It replaces the variables in a line, parses what results, runs
// that, and only then looks at the next line. So each state reads the text for itself (script.go). A
// condition that cannot be decided splits a state in two, and a loop is followed until its states repeat.
//
// The interpreter runs the builtins that change the shell itself. It hands those that work on files to the
// [process.Launcher], which has descriptions of them, as it does every program.
package cmd

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/cmdline"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Shell is the front end for cmd.
type Shell struct{}

// RunLine implements [process.Shell].
func (Shell) RunLine(p process.Process, line string) error {
	_, err := begin(p).runText(line)
	return err
}

// Run implements [process.Shell]. A file is a batch file, and other code is read as if it were typed.
func (Shell) Run(p process.Process, code process.Code) string {
	if c, isCalled := p.Env.Shell.(*caller); isCalled && code.IsFile {
		p.Env = c.inherited
		ends := point{frame{proc: p}, c.state}.runBatch(code, c.arguments)
		c.ends = append(c.ends, ends...)
		return ""
	}
	at := begin(p)
	if !code.IsFile {
		return at.output(at.eval(code.Text))
	}
	// Windows starts cmd with the whole command line, so what the arguments hold is read as code too.
	at.opened = &code
	return at.output(at.eval(`"` + code.Name + `" ` + cmdline.Join(code.Args)))
}

// Main implements [process.Shell]. The code follows /c or /k, or comes from the standard input.
func (Shell) Main(p process.Process, words []process.Word) string {
	at, line := begin(p), cmdline.Join(cmdline.FromGitBash(p, words[1:]))
	var alwaysStrips bool
	for {
		before, after, found := strings.Cut(line, "/")
		if !value.Known(before) || value.StartsUnknown(after) {
			p.UnknownCode("gives cmd arguments that cannot be determined", line)
		}
		if line = after; !found || line == "" {
			return at.output(at.runInput())
		}
		switch line[0] | ' ' {
		case 'c', 'r':
			return at.output(at.eval(at.withoutOuterQuotes(line[1:], alwaysStrips)))
		case 'k':
			ends := at.eval(at.withoutOuterQuotes(line[1:], alwaysStrips))
			return at.output(at.then(ends, point.runPiped))
		case 's':
			alwaysStrips = true
		case 'v':
			at.delayed = !match.Any("v:off*", line)
		case '?':
			return p.Unknown(value.Any)
		}
	}
}

// withoutOuterQuotes drops the first and the last quote of a line that starts with one,
// unless they are the only two, and stand around the name of a program.
func (p point) withoutOuterQuotes(line string, always bool) string {
	line = strings.TrimLeft(line, " \t")
	inner, isQuoted := strings.CutPrefix(line, `"`)
	last := strings.LastIndexByte(inner, '"')
	switch {
	case !isQuoted || last < 0:
		return inner
	case !always && !strings.ContainsAny(inner[:last], `"&<>()@^|`) && p.namesProgram(inner[:last]):
		return line
	}
	return inner[:last] + inner[last+1:]
}

func (p point) namesProgram(name string) bool {
	// A drive cannot be seen from every machine.
	return strings.Contains(name, " ") && (p.findProgram(name) != "" || driveOf(name) != "" && hasProgramExtension(name))
}

// runInput runs the commands that cmd reads from its standard input.
func (p point) runInput() []state {
	if p.proc.Stdin.Inherited {
		p.proc.UnknownCode("starts a shell that runs whatever it is sent", "")
	}
	return p.runPiped()
}

func (p point) runPiped() []state {
	if p.proc.Stdin.Inherited {
		return p.done()
	}
	var code string
	p.proc, code = p.proc.WithInputAsCode()
	return p.eval(code)
}

// A frame is the context of a statement, which the statement cannot change.
type frame struct {
	// proc has the streams, the machine and the script. The state has the folder and the variables.
	proc process.Process
	// batch is nil for a command line.
	batch *batch
	// items holds the values of the loops' variables.
	items map[byte]string
	// opened is the batch file that cmd was started for.
	opened *process.Code
}

// A point is one statement on one branch.
type point struct {
	frame
	state
}

// begin returns the start of a new shell.
func begin(p process.Process) point {
	p.MayChange, p.InLine = true, false
	return point{frame{proc: p}, state{dir: p.Dir, inherited: p.Env, ranProgram: len(p.Log.All()) > 1}}
}

// at returns the same statement in another state.
func (p point) at(s state) point {
	p.state = s
	return p
}

// process returns the process that the shell is at this point, and that its commands start as.
func (p point) process() process.Process {
	proc := p.proc
	proc.Dir, proc.Env = p.dir, process.Env{Shell: p.state, Cleared: p.inherited.Cleared}
	return proc
}

// path returns a name as the rest of the analysis spells it.
func (p point) path(name string) string { return process.WindowsName(p.process(), name) }

// done ends a statement that has succeeded.
func (p point) done() []state { return p.ending(value.Yes) }

func (p point) ending(succeeded value.Truth) []state {
	p.succeeded = succeeded
	return []state{p.state}
}

// printing sends a command's output to its sink, and returns the point after it.
func (p point) printing(output string) point {
	if p.process().Deliver(output) {
		p.out += output
		p.proc.Budget.Spend(len(p.out))
	}
	return p
}

// output returns what the branches have printed.
func (p point) output(ends []state) string {
	if len(ends) == 0 {
		return p.proc.Unknown(value.Any)
	}
	outputs := make([]string, len(ends))
	for i, end := range ends {
		outputs[i] = end.out
	}
	return p.proc.Values.OneOf(outputs)
}

// capture runs something in a copy of the shell, and returns what it prints.
func (p point) capture(run func(point) []state) string {
	p.out, p.proc.Stdout = "", process.Captured
	return p.output(run(p))
}
