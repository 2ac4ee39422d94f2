package invoke

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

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
	command.ReadOnly = c.Catalog.Spec(command.Program).ReadOnly.Holds(command.Argv)
	command.File, command.OnPath = lookup.Program(c.Proc, c.Words[0].Text)
	for _, sub := range c.Args.Subcommands {
		command.Words = append(command.Words, effect.Word{Text: command.Argv[sub.Index], Aliases: sub.Names, Index: sub.Index})
	}
	for _, operand := range c.Args.Operands {
		w := c.Words[operand.Index]
		command.Words = append(command.Words, effect.Word{
			Text: command.Argv[operand.Index], Index: operand.Index, MaybeValue: operand.MaybeValue,
			Unknown: !value.Known(w.Text),
			Wild:    w.Splits || value.StartsUnknown(w.Text) && c.Values.Shape(w.Text) > value.Subpath,
		})
	}
	for _, flag := range c.Args.Flags {
		use := effect.Flag{Value: value.Show(flag.Text), Unknown: !value.Known(flag.Text)}
		for _, spelling := range flag.Spellings {
			use.Names = append(use.Names, strings.TrimLeft(value.Show(spelling), "-"))
		}
		command.Flags = append(command.Flags, use)
		if !value.Known(flag.Spellings[0]) || flag.Detached && c.Words[flag.Index+1].Splits {
			anyWord := effect.Word{Text: effect.Unknown, Unknown: true, Wild: true, MaybeValue: true, Index: -1}
			command.Words = append(command.Words, anyWord)
		}
	}
	return command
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
