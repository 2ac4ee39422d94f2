package invoke

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/target"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Call is one run of a program, and all that its handler sees.
type Call struct {
	// Proc is the program's process, in the folder that its arguments send it to.
	Proc process.Process
	// Words are the program's name and arguments, and Args the same as its description reads them.
	Words []process.Word
	Args  *programs.Call

	Values  *value.Table
	Files   *overlay.FS
	Paths   fspath.Style
	Catalog *programs.Catalog

	launcher *Launcher
	run      *run
	output   string
	printed  bool
}

// A run is what a program has done so far. The copies of a call share it.
type run struct {
	// effect is that of running the program, or nil for a transparent wrapper.
	effect *effect.Effect
	// inputs is the content of the files that it shows, in order.
	inputs   []string
	written  []string // resolved paths whose content it made
	filled   []string // resolved folders that it unpacks into
	connects []*effect.Effect
	sent     []string

	// targets is nil for a program that has none.
	targets *target.Use

	sends, downloads bool
	succeeds         bool
	ownProgram       bool // it runs a source file that the line did not write
	onSuccess        []process.Binding
}

// In returns the same call in another process, such as one in another folder. It has printed nothing yet.
func (c *Call) In(p process.Process) *Call {
	other := *c
	other.Proc, other.output, other.printed = p, "", false
	return &other
}

// Effect returns the effect of running the program, or nil for a transparent wrapper.
func (c *Call) Effect() *effect.Effect { return c.run.effect }

// Does records a consequence of running the program.
func (c *Call) Does(what effect.Consequence, detail string) {
	if e := c.run.effect; e != nil {
		e.Does.Add(what)
		e.Detail = cmp.Or(e.Detail, value.Excerpt(detail))
		if what == effect.DestroyDatabase {
			e.Facts.Remove(effect.ScratchDatabase)
		}
	}
}

// Suggest records a safer form of the command, which build makes from its words as they were written.
func (c *Call) Suggest(build func(written []string) []string) {
	command := c.run.effect.Command
	if command.Site == nil {
		command.Site = &effect.Site{}
		for _, arg := range command.Argv {
			command.Site.Written = append(command.Site.Written, c.Proc.Shell.Quote(arg))
		}
	}
	command.Site.Safer = build(slices.Clone(command.Site.Written))
}

// Print adds to the output. Without a call to it, the output is what the description says.
func (c *Call) Print(text string) { c.output, c.printed = c.output+text, true }

// Output returns what has been printed, and whether Print was called.
func (c *Call) Output() (string, bool) { return c.output, c.printed }

// Input returns what a filter reads: its files, or else its standard input.
func (c *Call) Input() string {
	if len(c.run.inputs) == 0 {
		return c.Proc.Input()
	}
	return strings.Join(c.run.inputs, "")
}

// AddInput records content that the program reads other than through a role.
func (c *Call) AddInput(content string) { c.run.inputs = append(c.run.inputs, content) }

// InputReads returns the effects that produced [Call.Input], if nothing else can have seen what they read.
func (c *Call) InputReads() []*effect.Effect {
	switch {
	case c.run.effect == nil:
		return nil
	case len(c.run.inputs) == 0:
		return feeders(c)
	}
	return c.Proc.Log.Contained(c.Proc.Log.PositionOf(c.run.effect))
}

// feeders returns the effects that feed the standard input, if the program is the first to run after them.
func feeders(c *Call) []*effect.Effect {
	in := c.Proc.Stdin
	if c.run.effect != nil && in.From != nil && c.Proc.Log.All()[in.Next] == c.run.effect && c.Proc.InLine {
		return in.From
	}
	return nil
}

// Wrote records resolved paths whose content the program makes from what it reads or downloads.
func (c *Call) Wrote(paths ...string) { c.run.written = append(c.run.written, paths...) }

// Filled records resolved folders into which the program unpacks what it reads or downloads.
func (c *Call) Filled(dirs ...string) { c.run.filled = append(c.run.filled, dirs...) }

// AssumeSuccess tells the shell that the program will not fail.
func (c *Call) AssumeSuccess() { c.run.succeeds = true }

// OnSuccess has the shell remember a value on the branch where the program succeeds.
func (c *Call) OnSuccess(name, text string) {
	c.run.onSuccess = append(c.run.onSuccess, process.Binding{Name: name, Var: process.Var{Value: text, Set: true}})
}

// Become runs another command, whose output and outcome are the program's own.
func (c *Call) Become(p process.Process, words []process.Word) {
	result := c.launcher.Launch(p, words)
	c.Print(result.Output)
	c.run.succeeds, c.run.onSuccess = result.Succeeds, result.OnSuccess
}

// Reparse goes on with other words that mean the same.
func (c *Call) Reparse(words []process.Word) {
	defer c.Proc.Budget.Descend()()
	if c.Args, c.Words = c.launcher.parse(c.Proc, words), words; !c.Args.Harmless {
		applyDescription(c)
	}
}

// OperandWords returns the operands, with their positions in the line.
func (c *Call) OperandWords() []process.Word {
	words := make([]process.Word, len(c.Args.Operands))
	for i, operand := range c.Args.Operands {
		words[i] = c.Words[operand.Index]
	}
	return words
}

// WordsFrom returns an argument and the operands after it.
func (c *Call) WordsFrom(arg programs.Arg) []process.Word {
	words := process.Words(arg.Text)
	if arg.Index > 0 && c.Words[arg.Index].Text == arg.Text {
		words[0] = c.Words[arg.Index]
	}
	for _, operand := range c.Args.Operands {
		if operand.Index > arg.Index {
			words = append(words, c.Words[operand.Index])
		}
	}
	return words
}
