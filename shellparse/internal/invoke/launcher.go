// Package invoke turns one run of a program into effects.
//
// The [Launcher] parses the arguments by the program's description, and applies the role of each:
// it reads a file, connects to a host, runs another command. Where the description names a [Handler],
// that then gets the [Call], to deal with a grammar that data cannot express. Nothing here knows a
// shell: code that a program hands to one goes through [process.Shell].
package invoke

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Handler works out the effects of a program that has a grammar of its own. It runs after the
// roles have been applied, except that operands with no role are left to it.
type Handler func(*Call)

// A Named is a handler with the name by which descriptions ask for it.
type Named struct {
	Name   string
	Handle Handler
}

// A Launcher runs the programs of one action.
type Launcher struct {
	Catalog *programs.Catalog
	// Handler returns the handler of a name that a description gives.
	Handler func(name string) Handler
}

// Launch runs a program.
func (l *Launcher) Launch(p process.Process, words []process.Word) process.Result {
	defer p.Budget.Descend()()
	if len(words) == 0 {
		return process.Result{}
	}
	if names := p.Values.Alternatives(words[0].Text); len(names) > 1 && len(names) <= limit.Unrolled {
		var outputs []string
		for _, name := range names {
			outputs = append(outputs, p.Exec(append(process.Words(strings.Fields(name)...), words[1:]...)))
		}
		return process.Result{Output: p.Values.OneOf(outputs)}
	}
	if output, ok := p.Shell.RunUtility(p, words); ok {
		return process.Result{Output: output}
	}
	c, args := l.NewCall(p), l.parse(p, words)
	c.Args, c.Words = args, words
	start(c)
	if !args.Harmless {
		applyDescription(c)
	}
	result := finish(c)
	if other := l.hiddenCommand(p, args, words); other != nil {
		return process.Result{Output: p.Values.OneOf([]string{result.Output, p.Exec(other)})}
	}
	return result
}

// NewCall returns a call with no program and no arguments, for the effects of an agent's own tools.
func (l *Launcher) NewCall(p process.Process) *Call {
	return &Call{
		Proc: p, Args: &programs.Call{}, Values: p.Values, Files: p.Files, Paths: p.Paths, Catalog: l.Catalog,
		launcher: l, run: &run{},
	}
}

func (l *Launcher) parse(p process.Process, words []process.Word) *programs.Call {
	return l.Catalog.Parse(p.Paths.Base(words[0].Text), process.Texts(words), p.Getenv)
}

// start emits the effect of running the program, and follows it into its file if that is a script.
func start(c *Call) {
	p, first, command := c.Proc, c.Words[0], newCommand(c)
	if !c.Args.Transparent || !command.OnPath && !lookup.IsSystemFile(p, command.File) {
		c.run.effect = p.Emit(effect.Effect{Kind: effect.Run, Command: command})
		if p.Remote != nil && p.Remote.Fresh {
			c.run.effect.Facts.Add(effect.FreshContainer)
		}
	}
	downloaded := c.Values.Summary(first.Text).Downloaded
	if !value.Known(c.Paths.Base(first.Text)) || first.Splits && downloaded {
		p.Opaque(effect.UnknownCode, "runs a program that cannot be determined", first.Text)
	} else if !value.Known(first.Text) && !c.Args.Described {
		cause := c.Values.New(value.Unknown{Shape: value.Any, Downloaded: downloaded})
		p.InScript(first.Text).Opaque(effect.UnknownCode, "runs a program in a folder that cannot be determined", cause)
	}
	if command.File != "" {
		followFile(c, command.File)
	}
}

// finish records what the program wrote and sent.
func finish(c *Call) process.Result {
	p, r := c.Proc, c.run
	sources := p.Stdin.Text + strings.Join(r.inputs, "")
	if r.downloads {
		sources += p.Downloaded()
	}
	if r.sends && len(r.connects) == 0 && r.effect != nil {
		r.connects = append(r.connects, p.Emit(effect.Effect{Kind: effect.Connect, Host: effect.Unknown}))
	}
	for _, connect := range r.connects {
		connect.Sends = connect.Sends || r.sends
	}
	// What a program builds is the project's own, so that its being unknown is not put down to the line.
	built := c.Values.Summary(sources)
	built.Shape, built.FromLine = value.Any, false
	for _, path := range r.written {
		p.Store(path, c.Values.New(built), false)
	}
	if built.Downloaded {
		c.Files.DownloadDirs = append(c.Files.DownloadDirs, r.filled...)
	}
	if !c.printed {
		c.Print(describedOutput(c, sources))
	}
	return process.Result{Output: c.output, Succeeds: r.succeeds, OnSuccess: r.onSuccess}
}
