package wrappers

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runEnv(c *invoke.Call) {
	p, words := c.Proc, c.OperandWords()
	if line := c.Args.Value("--split-string"); line != "" {
		var fields []string
		ok := !strings.Contains(line, `\`)
		if ok {
			fields, ok = p.Shell.Fields(p, line)
		}
		if !ok {
			p.UnknownCode("env splits a string in its own way", line)
		}
		c.Print(p.Exec(slices.Concat(process.Words("env"), process.Words(fields...), words)))
		return
	}
	if len(words) > 0 && words[0].Text == "-" {
		p, words = p.WithoutEnv(), words[1:]
	} else if c.Args.Has("--ignore-environment") {
		p = p.WithoutEnv()
	}
	for _, name := range c.Args.Values("--unset") {
		p.Env = p.Env.Unset(name)
	}
	for ; len(words) > 0; words = words[1:] {
		if name, text, assigns := strings.Cut(words[0].Text, "="); assigns {
			p.Env = p.Env.Export(name, text)
		} else if settings := settingsFrom(c, words[0].Origin); len(settings) > 0 && len(words) > 1 {
			secrets.Defer(p, words[0].Origin.Effects)
			for _, s := range settings {
				p.Env = p.Env.Export(s.Name, s.Value)
			}
		} else {
			break
		}
	}
	if len(words) > 0 {
		c.Print(p.Exec(words))
	} else if !p.Env.Cleared || p.Remote != nil {
		c.Print(secrets.DumpEnvironment(p))
	}
}

// settingsFrom returns the variables that a word such as `$(grep -v '^#' .env | xargs)` sets, where that
// is nothing but the lines of confidential files. It returns none if a line would fall into several
// words, since env would run or print the second.
func settingsFrom(c *invoke.Call, origin *process.Pipeline) (settings []process.Binding) {
	if origin == nil || slices.ContainsFunc(origin.Commands, func(argv []string) bool {
		program := c.SpellProgram(argv[0])
		joinsLines := program == "xargs" && len(argv) == 1
		return !joinsLines && !c.Catalog.Parse(program, argv, c.Proc).KeepsLines()
	}) {
		return nil
	}
	for _, e := range origin.Effects {
		if e.Kind != effect.Read {
			continue
		}
		file := secrets.ReadDotenv(c.Proc, e.Resolved)
		if !file.OneWord || c.Files.Made(e.Resolved) != nil || !c.Proc.World.Confidential(e.Resolved) {
			return nil
		}
		for _, name := range file.Names {
			secret := process.Var{Value: secrets.ValueFrom(c.Proc, e.Resolved, name, file)}
			settings = append(settings, process.Binding{Name: name, Var: secret})
		}
	}
	return settings
}

func runPrintenv(c *invoke.Call) {
	if len(c.Args.Operands) == 0 {
		c.Print(secrets.DumpEnvironment(c.Proc))
	}
	for _, name := range c.Args.Texts() {
		if value.Known(name) {
			c.Print(c.Proc.Variable(name) + "\n")
		} else {
			c.Print(secrets.DumpEnvironment(c.Proc))
		}
	}
}
