package bash

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// This file says which of the shell's own features a line may use and still be no more than its steps.
// It lists what is allowed. Arithmetic and subscripts are not, since they run code that a value holds. Nor is
// what could alter a later line, since some agents keep one shell for the whole session.

// shellVariables are those on which Bash or zsh acts, or that hold numbers, whose assignment is arithmetic.
const shellVariables = "*PATH|*path|IFS|ENV|HOME|PWD|OLDPWD|SHELL*|BASH*|ZSH*|zsh*|ZDOTDIR|PS[0-9]|*PROMPT*|prompt|RPS*|psvar|HIST*|hist*|SAVEHIST|" +
	"GLOB*|EXECIGNORE|FIGNORE|fignore|POSIX*|TMP*|TMOUT|MAIL*|*NULLCMD|OPT*|*RANDOM|*SECONDS|LINENO|SHLVL|COLUMNS|LINES|*UID|*GID|USERNAME|" +
	"ARGV0|argv|STTY|TERM*|FUNCNEST|*TIME*|*SIZE|LISTMAX|ERRNO|TRY_*|LOGCHECK|WATCH|watch|status|auto_resume|" +
	"options|commands|functions*|*aliases|nameddirs|dirstack|LD_*|DYLD_*|GIT_*"

// intricacy names the first construct of a piece of code that is not allowed, or returns "".
func (sh *Interpreter) intricacy(file *syntax.File) string {
	for node := range syntax.Preorder(file) {
		if !sh.isPlain(node) || sh.isZsh && hasZshExpansion(node) {
			var text strings.Builder
			if syntax.NewPrinter().Print(&text, node) != nil {
				return "a construct of the shell"
			}
			return "`" + value.Excerpt(unmask(text.String())) + "`"
		}
	}
	if !sh.accountsFor(file) {
		return "a redirection to a file, or a branch that was not followed"
	}
	return ""
}

func (sh *Interpreter) isPlain(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.File, *syntax.Comment, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted,
		*syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.CaseClause, *syntax.CaseItem,
		*syntax.TimeClause, *syntax.ProcSubst, *syntax.CmdSubst:
		return true
	case *syntax.Stmt:
		return !n.Background && !n.Coprocess && !n.Disown && n.Cmd != nil
	case *syntax.Redirect:
		return n.N == nil || n.N.Value == "1" || n.N.Value == "2"
	case *syntax.CallExpr:
		isUnsafe := func(as *syntax.Assign) bool { return as.Name == nil || !sh.isOwnVariable(as.Name.Value) }
		if len(n.Args) > 0 && builtin(n.Args[0].Lit()) != nil {
			isUnsafe = func(as *syntax.Assign) bool {
				return as.Name == nil || as.Name.Value != "IFS" || n.Args[0].Lit() != "read"
			}
		} else if len(n.Args) > 0 {
			// What a program is given is checked at its step, but zsh itself takes these two for arithmetic.
			isUnsafe = func(as *syntax.Assign) bool {
				return as.Name == nil || n.Args[0].Lit() == "" || sh.isZsh && match.Any("COLUMNS|LINES", as.Name.Value)
			}
		}
		return !slices.ContainsFunc(n.Assigns, isUnsafe) && (len(n.Args) == 0 || sh.reached[n] || isInert(n.Args[0].Lit()))
	case *syntax.Assign:
		return n.Index == nil && n.Array == nil
	case *syntax.ForClause:
		return !n.Select
	case *syntax.WordIter:
		return n.Name != nil && sh.isOwnVariable(n.Name.Value) // zsh's loop over several names has none
	case *syntax.ParamExp:
		return isPlainExpansion(n)
	}
	return false
}

// hasZshExpansion finds those of zsh's own expansions that the parser leaves as text: $[x], $=x, $x[i], $x:h and a glob's qualifiers.
func hasZshExpansion(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CallExpr:
		return slices.ContainsFunc(n.Args, hasQualifier)
	case *syntax.WordIter:
		return slices.ContainsFunc(n.Items, hasQualifier)
	case *syntax.Redirect:
		return hasQualifier(n.Word)
	case *syntax.Word:
		return extendsDollar(n.Parts)
	case *syntax.DblQuoted:
		return extendsDollar(n.Parts)
	}
	return false
}

func hasQualifier(word *syntax.Word) bool { return strings.Contains(outline(word.Parts), "(") }

func extendsDollar(parts []syntax.WordPart) bool {
	return slices.ContainsFunc(strings.Split(outline(parts), "$")[1:], func(after string) bool {
		return after != "" && strings.Contains("[:+=~^#{(", after[:1])
	})
}

// outline returns the text of a word's literal parts without what is escaped, $ for a bare variable and _ for any other part.
func outline(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text.WriteString(strings.NewReplacer(`\\`, "_", `\$`, "_", `\(`, "_").Replace(lit.Value))
		} else if param, ok := part.(*syntax.ParamExp); ok && param.Short {
			text.WriteByte('$')
		} else {
			text.WriteByte('_')
		}
	}
	return text.String()
}

// isInert reports a builtin that is harmless whatever its words, so that it may stand in a branch that is not followed.
func isInert(name string) bool {
	return name == "echo" || name == "true" || name == "false" || name == ":"
}

// isPlainExpansion allows a pipe's status, a variable, its length, a default and the removal of a prefix or a suffix.
func isPlainExpansion(n *syntax.ParamExp) bool {
	bare := syntax.ParamExp{Dollar: n.Dollar, Rbrace: n.Rbrace, Short: n.Short, Length: n.Length, Param: n.Param, Exp: n.Exp}
	if slices.Contains([]string{"${PIPESTATUS[0]}", "${PIPESTATUS[1]}", "${PIPESTATUS[@]}"}, printed(n)) {
		return true
	}
	if n.Param == nil || printed(n) != printed(&bare) {
		return false
	}
	return n.Exp == nil || slices.Contains([]syntax.ParExpOperator{
		syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix,
	}, n.Exp.Op)
}

func printed(part syntax.WordPart) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, part) // a word's part can be printed, and a builder takes it
	return text.String()
}

// isOwnVariable reports whether setting a variable means nothing to the shell, and reaches no program.
func (sh *Interpreter) isOwnVariable(name string) bool {
	_, exported := sh.Environ[name]
	return syntax.ValidName(name) && !exported && !match.Any(shellVariables, name)
}

// builtinStep records a builtin as a step of the line.
func (p point) builtinStep(words []process.Word) {
	if p.frame.proc.Script != "" {
		return
	}
	proc := p.proc()
	proc.AddStep(&process.Step{Reader: true, Inspect: func() (process.Named, error) {
		name, args := words[0].Text, p.Values.Each(process.Texts(words[1:])...)
		if isInert(name) {
			return proc.NamedBy(nil)
		}
		if !p.isPlainCall(name, args) {
			return process.Named{}, errors.New("the builtin " + name + " may do more than read")
		}
		named, err := proc.NamedBy(args)
		if name == "cd" {
			named.Dirs = append(named.Dirs, named.Paths...)
		}
		return named, err
	}})
}

// isPlainCall reports whether a builtin only prints, tests, reads a line or changes the folder.
func (p point) isPlainCall(name string, args []string) bool {
	all := func(holds func(string) bool) bool {
		return !slices.ContainsFunc(args, func(arg string) bool { return !holds(arg) })
	}
	switch name {
	case "pwd", "type":
		return true
	case "cd":
		return len(args) == 1 && args[0] != "" && !strings.ContainsAny(args[0][:1], "-+") && p.Environ["CDPATH"] == ""
	case "exit", "break", "continue":
		return all(func(arg string) bool { return strings.Trim(arg, "0123456789") == "" })
	case "test", "[":
		return all(func(arg string) bool { return arg != "-v" && arg != "-R" && arg != "-t" && !strings.Contains(arg, "[") })
	case "printf":
		// zsh takes the argument of %d for arithmetic, and %n assigns.
		return len(args) > 0 && !strings.HasPrefix(args[0], "-") &&
			!strings.Contains(strings.NewReplacer("%%", "", "%s", "").Replace(args[0]), "%")
	case "command":
		return len(args) > 0 && (args[0] == "-v" || args[0] == "-V")
	case "read":
		return all(func(arg string) bool { return arg == "-r" || p.isOwnVariable(arg) })
	case "set":
		return len(args) > 0 && all(func(arg string) bool {
			return arg == "pipefail" || len(arg) > 1 && arg[0] == '-' && strings.Trim(arg[1:], "euo") == ""
		})
	}
	return false
}

// outputStep records that the line redirects output to a file, if that may be a new log. It reports whether it has.
func (p point) outputStep(r *syntax.Redirect) bool {
	name, proc := r.Word.Lit(), p.proc()
	if proc.Script != "" || !match.Any("*.log|*.out|*.err|*.txt|*.diff|*.patch", name) || strings.ContainsAny(name, `*?[{~\(=`) ||
		!slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, r.Op) {
		return false
	}
	file, local := proc.Local(name, true)
	isNew := local && !p.Files.WasThere(file)
	proc.AddStep(&process.Step{Reader: true, Inspect: func() (process.Named, error) {
		// In the project, a .txt or a .patch may be an input of the build.
		isLog := match.Any("*.log", file) && p.Paths.Within(file, proc.Project())
		if !isNew || p.Paths.Base(file) != p.Paths.Base(name) || !isLog && !process.IsSpare(proc, p.Paths.Dir(file)) {
			return process.Named{}, errors.New("the line redirects to " + name + ", which is no new log")
		}
		return process.Named{Logs: []string{file}}, nil
	}})
	return true
}

// globStep records that the line lists a folder.
func (p point) globStep(dir string) {
	if p.frame.proc.Script == "" {
		proc := p.proc()
		proc.AddStep(&process.Step{Reader: true, Inspect: func() (process.Named, error) {
			path, _ := proc.Local(dir, true)
			if path == "" {
				return process.Named{}, process.ErrUnknownWord
			}
			return process.Named{Paths: []string{path}}, nil
		}})
	}
}
