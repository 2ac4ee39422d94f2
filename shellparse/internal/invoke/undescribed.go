package invoke

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/guess"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// applyConventions records what the words of a call say where no description does.
func applyConventions(c *Call) {
	program := c.Paths.Base(c.Words[0].Text)
	if !c.Args.Described && (len(c.Words) == 1 && !strings.ContainsAny(program, "-_") || !value.Known(program) || isProjectsOwn(c, program)) {
		return
	}
	at := guess.Wrapped(c.Catalog, spelledArgv(c), c.Args)
	wraps := at > 0 && (c.Args.Described || !removesByName(c, at))
	if wraps {
		c.AddInput(c.Proc.Exec(c.Words[at:]))
	}
	if c.Args.Described {
		fillInDescription(c)
		return
	}
	own := c.Args
	if wraps {
		own = c.Catalog.Parse("", process.Texts(c.Words[:at]), c.Proc)
	}
	for _, line := range guess.ShellLines(c.Catalog, own) {
		if c.Proc.Shell.Parses(line) {
			c.AddInput(c.Proc.RunShell(line))
		}
	}
	switch said := guess.Verb(program, own); {
	case guess.RemovesCredential(own):
		c.Does(effect.RemoveCredential, "")
	case said.Does == "" || c.Proc.Mode(said.Word, true).IsRegular():
	case match.Any("rm|del|delete|erase|shred|wipe", said.Word) && namesLocalFiles(c, said.Objects):
		c.Apply(programs.DeleteTree, said.Objects...)
	default:
		c.Does(said.Does, "guard does not know "+program+", and goes by the word `"+said.Word+"`")
	}
}

// fillInDescription records what the verbs of a described program say where its description is silent.
func fillInDescription(c *Call) {
	if c.Args.TakesSubcommands() && guess.RemovesCredential(c.Args) {
		c.Does(effect.RemoveCredential, "")
	}
	if c.Args.IsPartial() && strings.TrimSpace(c.Args.Does) == "" {
		if said := guess.Verb("", c.Args.Flat()); said.Does != "" {
			c.Does(said.Does, "guard goes by the word `"+said.Word+"`")
		}
	}
}

// spelledArgv returns the words, with each operand that names a program spelled as its description is.
func spelledArgv(c *Call) []string {
	argv := process.Texts(c.Words)
	for _, operand := range c.Args.Operands {
		argv[operand.Index] = c.SpellProgram(argv[operand.Index])
	}
	return argv
}

// isProjectsOwn reports a program that is being worked on. Trying out its subcommands is ordinary work.
func isProjectsOwn(c *Call, program string) bool {
	if c.Proc.Remote != nil {
		return false
	}
	if first := c.Words[0].Text; c.Paths.HasSeparator(first) {
		file, known := c.Proc.Local(first, false)
		return !known || !lookup.IsInstalled(c.Proc, file)
	}
	module, _, _ := strings.Cut(strings.ReplaceAll(program, "-", "_"), ".")
	sources := []string{module + ".py", module + "/__init__.py", module + "/__main__.py", "src/" + module, "cmd/" + program}
	return slices.ContainsFunc(sources, func(source string) bool { return c.Proc.Mode(source, true) != overlay.Missing })
}

// removesByName tells a program's own `rm NAME` from the rm that a wrapper runs on paths.
func removesByName(c *Call, at int) bool {
	return c.Words[at].Text == "rm" && !slices.ContainsFunc(c.Words[at+1:], func(w process.Word) bool {
		// A name such as pool/image is a path only where its first folder exists.
		first, _, isNested := strings.Cut(w.Text, "/")
		isPath := isNested && (first == "" || !value.Known(first) || c.Proc.IsDir(first)) || !isNested && strings.Contains(first, ".")
		return match.Any("-rf|-fr", w.Text) || isPath && !strings.Contains(w.Text, ":") || c.Proc.Mode(w.Text, false) != overlay.Missing
	})
}

// namesLocalFiles reports operands that are all files here, and none a manifest of things elsewhere.
func namesLocalFiles(c *Call, names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return !c.Proc.Mode(name, false).IsRegular() || match.Any("*.yaml|*.yml|*.json|*.toml|*.hcl", name)
	})
}
