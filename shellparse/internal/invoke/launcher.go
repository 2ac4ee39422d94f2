// Package invoke turns one run of a program into effects.
//
// The [Launcher] parses the arguments by the program's description, and applies the role of each:
// it reads a file, connects to a host, runs another command. Where the description names a [Handler],
// that then gets the [Call], to deal with a grammar that data cannot express. Nothing here knows a
// shell: code that a program hands to one goes through [process.Shell].
package invoke

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/target"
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
	Handler  func(name string) Handler
	Targets  *programs.Targets
	Packages *programs.Packages

	memory target.Memory
	// launched counts the programs so far.
	launched int
}

// Launch runs a program.
func (l *Launcher) Launch(p process.Process, words []process.Word) process.Result {
	defer p.Budget.Descend()()
	if len(words) == 0 {
		return process.Result{}
	}
	if names := p.Values.Alternatives(words[0].Text); len(names) > 1 && len(names) <= limit.Unrolled {
		return process.Result{Output: p.Values.Map(names, func(name string) string {
			return p.Exec(append(process.Words(strings.Fields(name)...), words[1:]...))
		})}
	}
	if name := l.spellCommand(p, words[0].Text); name != words[0].Text && !words[0].Builtin {
		words = slices.Clone(words)
		words[0].Text = name
	}
	if output, ok := p.Shell.RunUtility(p, words); ok {
		p.MayChange = p.MayChange || !runsAsUsual(p, words[0].Text)
		p.AddStep(&process.Step{Reader: true, Inspect: func() (process.Named, error) { return p.NamedBy(process.Texts(words[1:])) }})
		return process.Result{Output: output}
	}
	p.IsWindowsProgram = p.IsWindowsProgram || wellknown.BareProgram(words[0].Text) != words[0].Text
	c := l.NewCall(p.WithArguments(words[1:]))
	c.Args, c.Words = l.parse(p, words), words
	defer beginStep(c, changesNothing(c))()
	start(c)
	args := c.Args
	l.launched++
	launched := l.launched
	findTargets(c)
	if !args.Harmless {
		p.LeavesRunning = p.LeavesRunning || args.Detaches
		applyDescription(c)
		applyConventions(c)
		applyRoutine(c, c.Catalog.NameOf(c.Paths.Base(words[0].Text)))
		writePackageFiles(c)
	}
	c.run.onSuccess = append(c.run.onSuccess, c.run.targets.Conclude(c.run.effect, l.launched > launched)...)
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
	name, argv := p.Paths.Base(words[0].Text), process.Texts(words)
	if words[0].Builtin {
		name = programs.BuiltinPrefix + name
	} else if call := l.Catalog.ParseAsWindows(name, argv, p, words[0].Raw != ""); call != nil {
		return call
	}
	return l.Catalog.Parse(name, argv, p)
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
		e := p.Opaque(effect.UnknownCode, "runs a program that cannot be determined", first.Text)
		if !first.Splits || len(c.Words) > 1 { // alone, it may be a whole command
			p.NoteNamer(e, first.Text, value.Toolchain)
		}
	} else if !value.Known(first.Text) && !c.Args.Described {
		cause := c.Values.New(value.Unknown{Shape: value.Any, Downloaded: downloaded})
		p.InScript(first.Text).UnknownCode("runs a program in a folder that cannot be determined", cause)
	}
	if command.File != "" {
		followFile(c, command.File)
	}
}

// findTargets works out what the program acts on, from the folder that its arguments send it to.
func findTargets(c *Call) {
	p, l := c.Proc, c.launcher
	specs := l.Targets.For(c.Catalog.NameOf(c.Paths.Base(c.Words[0].Text)))
	if len(specs) > 0 {
		for _, arg := range c.Args.Arguments() {
			if arg.Role == programs.Dir {
				p = p.InDir(p.ExpandHome(arg.Text))
			}
		}
	}
	c.run.targets = l.memory.Find(p, specs, c.Args, c.Words)
}

// TargetsOf returns what a command would act on. It records nothing.
func (c *Call) TargetsOf(argv ...string) []effect.Target {
	other := c.launcher.NewCall(c.Proc)
	other.Words = process.Words(argv...)
	other.Args = c.launcher.parse(c.Proc, other.Words)
	findTargets(other)
	return other.run.targets.Targets()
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
	built.Shape, built.FromLine, built.Namer = value.Any, false, 0
	for _, path := range r.written {
		p.Store(path, c.Values.New(built), false)
	}
	c.Files.FilledDirs = append(c.Files.FilledDirs, r.filled...)
	if built.Downloaded {
		c.Files.DownloadDirs = append(c.Files.DownloadDirs, r.filled...)
	}
	if !c.printed {
		c.Print(withNamer(c, describedOutput(c, sources), sources))
	}
	return process.Result{Output: c.output, Succeeds: r.succeeds, OnSuccess: r.onSuccess}
}

// newCommand presents a call to the rules.
func newCommand(c *Call) *effect.Command {
	command := &effect.Command{
		Program: c.Paths.Base(c.Words[0].Text), Argv: make([]string, len(c.Words)), Site: siteOf(c.Words),
		Described: c.Args.Described, KeepsLines: c.Args.KeepsLines(),
	}
	if !value.Known(command.Program) {
		command.Program = effect.Unknown
	}
	for i, w := range c.Words {
		command.Argv[i] = value.Show(w.Text)
	}
	if c.Words[0].Builtin {
		command.Aliases = c.Catalog.BuiltinNames(command.Program)
	}
	command.Direct = c.Proc.IsNamedByLine(c.Words[0].Text)
	command.ReadOnly = onlyReadsItsPaths(c)
	command.File, command.OnPath = lookup.Program(c.Proc, c.Words[0].Text)
	for _, sub := range c.Args.Subcommands {
		word := effect.Word{Text: command.Argv[sub.Index], Aliases: sub.Names, Narrower: sub.Narrower, Index: sub.Index}
		command.Words = append(command.Words, word)
	}
	for _, operand := range wordsForRules(c) {
		w := c.Words[operand.Index]
		command.Words = append(command.Words, effect.Word{
			Text: command.Argv[operand.Index], Index: operand.Index, MaybeValue: operand.MaybeValue,
			Unknown: !value.Known(w.Text),
			Wild:    w.Splits || value.StartsUnknown(w.Text) && c.Values.Shape(w.Text) > value.Subpath,
		})
	}
	for _, flag := range c.Args.Flags {
		use := effect.Flag{Names: flagNames(flag.Spellings), Value: value.Show(flag.Text), Unknown: !value.Known(flag.Text)}
		command.Flags = append(command.Flags, use)
		if !value.Known(flag.Spellings[0]) || flag.Detached && c.Words[flag.Index+1].Splits {
			anyWord := effect.Word{Text: effect.Unknown, Unknown: true, Wild: true, MaybeValue: true, Index: -1}
			command.Words = append(command.Words, anyWord)
		}
	}
	for _, spellings := range c.Args.ImpliedFlags() {
		command.Flags = append(command.Flags, effect.Flag{Names: flagNames(spellings), Implied: true})
	}
	return command
}

func flagNames(spellings []string) (names []string) {
	for _, spelling := range spellings {
		names = append(names, strings.TrimLeft(value.Show(spelling), "-/"))
	}
	return names
}

// siteOf returns nil for words that were not written in the line.
func siteOf(words []process.Word) *effect.Site {
	site := &effect.Site{Written: make([]string, len(words))}
	for i, w := range words {
		if site.Written[i] = w.Written; w.Written == "" {
			return nil
		}
	}
	if first, last := words[0], words[len(words)-1]; first.Start >= 0 {
		site.Start, site.End = first.Start, last.End
	}
	return site
}

// describedOutput returns what the description says that a program prints. sources is all that it read or downloaded.
func describedOutput(c *Call, sources string) string {
	p, prints := c.Proc, c.Args.Prints
	switch {
	case c.Args.Harmless || len(c.Args.Subcommands) > 0 && prints == "":
		return secrets.Untainted(p, sources) // such programs use a secret, and do not echo it
	case prints == programs.PrintsNothing, prints == programs.PrintsSetup && !c.Values.Summary(sources).Downloaded:
		return ""
	case prints == programs.PrintsName:
		return p.Unknown(value.Name) + "\n"
	case prints == programs.PrintsCache:
		return p.Home() + "/.cache/" + effect.Unknown + "\n"
	case prints == programs.PrintsTool && len(c.Args.Operands) > 0:
		return p.Home() + "/.cache/" + effect.Unknown + "/bin/" + c.Args.Operand(len(c.Args.Operands)-1) + "\n"
	case prints == programs.PrintsInput && len(c.Args.Flags) == 0:
		return c.Input()
	case prints == programs.PrintsLines:
		input := c.Input()
		return p.Lazy(input, func() string {
			lines, _ := c.Values.Records(input)
			return c.Values.SomeLines(lines)
		})
	}
	return p.Unknown(value.Any, sources)
}
