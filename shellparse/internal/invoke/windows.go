package invoke

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/wildcard"
)

// fileNames returns the files that a program takes an argument for. A Windows program expands wildcards itself.
func fileNames(c *Call, ac process.Access, text string) []string {
	if !c.Args.Windows {
		return []string{text}
	}
	return slices.DeleteFunc(wildcard.Expand(c.Proc, process.WindowsName(c.Proc, text)), func(name string) bool {
		// cmd's for /r tries a name in every folder, whether it is there or not.
		path, isLocal := c.Proc.Local(name, false)
		return c.Proc.Listed && ac.Kind == effect.Delete && isLocal && c.Files.Mode(path) == overlay.Missing
	})
}

// wordsForRules returns the operands. A policy names a Windows program's switches among them, as in "schtasks /create".
func wordsForRules(c *Call) (words []programs.Arg) {
	if !c.Args.Windows {
		return c.Args.Operands
	}
	for i := 1; i < len(c.Words); i++ {
		if !slices.ContainsFunc(c.Args.Subcommands, func(sub programs.Subcommand) bool { return sub.Index == i }) {
			words = append(words, programs.Arg{Index: i})
		}
	}
	return words
}

// interpreterFor is [interpreterOf] for a file, whose name says on Windows what runs it.
func interpreterFor(c *Call, file, content string) (program, language string) {
	if match.Any("*.bat|*.cmd", file) {
		return string(process.Cmd), programs.ShellLanguage
	}
	return interpreterOf(c.Catalog, content)
}

// alsoInCmd adds the reading of a line that a program hands to the system's shell, which on Windows is cmd.
func alsoInCmd(p process.Process, line string) {
	if p.Paths.OnWindows() && p.Remote == nil {
		p.Deliver(p.ShellFor(process.Cmd).Run(p, process.Code{Text: line}))
	}
}
