package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
)

// isPlainScript reports whether a script has only pipelines of commands with constant arguments. Anything
// else can call a method, set a variable or reach a drive that holds no files, with no step to show for it.
func isPlainScript(script *syntax.Block) bool {
	return len(script.Params)+len(script.Begin)+len(script.Process) == 0 && allPlain(script.End, isPlainStatement)
}

func allPlain[T any](items []T, isPlain func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !isPlain(item) })
}

func isPlainStatement(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Chain:
		return isPlainStatement(n.First) && allPlain(n.Rest, isPlainStatement)
	case *syntax.Pipeline:
		return allPlain(n.Stages, func(stage syntax.Stage) bool {
			return isPlainStatement(stage.Node) && allPlain(stage.Redirects, writesNoFile)
		})
	case *syntax.Command:
		return !n.Dotted && isPlainArgument(n.Name) && allPlain(n.Args, isPlainArgument)
	}
	return false
}

func writesNoFile(r syntax.Redirect) bool {
	v, isVariable := r.Target.(*syntax.Variable)
	return r.Target == nil || isVariable && v.Scope == "" && strings.EqualFold(v.Name, "null")
}

func isPlainArgument(arg syntax.Argument) bool {
	return !arg.Splat && !arg.Verbatim && (arg.Value == nil || isConstant(arg.Value))
}

func isConstant(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Number:
		return true
	case *syntax.String:
		// Windows PowerShell passes a quote on unescaped, and cmd reads the arguments of a batch file again.
		return !strings.ContainsAny(n.Text, "\"&%") && n.Text != "" && !mayNameDrive(n.Text)
	case *syntax.Array:
		return allPlain(n.Items, isConstant)
	}
	return false
}

// mayNameDrive reports text such as Env:HOME, which names a drive other than a disk's.
func mayNameDrive(text string) bool {
	drive, rest, hasColon := strings.Cut(text, ":")
	return hasColon && len(drive) != 1 && !strings.Contains(drive, " ") && !strings.HasPrefix(rest, " ")
}

// isPlain reports whether a cmdlet's call has only described parameters, sets no variable and stays in a known folder.
func (c *cmdletCall) isPlain(words []string) bool {
	if len(words) == 1 && c.name == "Set-Location" || c.name == "Pop-Location" {
		return false
	}
	setsVariable := func(arg argument) bool { return strings.HasSuffix(arg.name, "Variable") }
	return len(c.extra) == 0 && !slices.ContainsFunc(c.bound, setsVariable) && !slices.Contains(words, "-") && !slices.Contains(words, "+")
}
