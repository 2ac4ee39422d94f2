// Package othershell stands in for the shells whose language is not known, such as fish.
//
// Plain words mean the same in all of them, so such code runs as it would in Bash. Anything else
// is unknown code. It is still read as Bash where that is possible, which can only add effects.
package othershell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Shell is the [process.Shell] of a dialect that has no front end.
type Shell process.Dialect

// An Unknown is the [process.Shell] for a name that is no known shell's, and may be a misspelt one.
// Not even its plain words can be taken to mean what they do in Bash.
type Unknown struct{ Shell }

// RunLine implements [process.Shell].
func (sh Unknown) RunLine(p process.Process, line string) error {
	p.Source = value.Excerpt(line)
	p.UnknownCode("runs code for "+value.Show(string(sh.Shell))+", which is no shell that guard knows", line)
	return sh.Shell.RunLine(p, line)
}

// RunLine implements [process.Shell].
func (sh Shell) RunLine(p process.Process, line string) error {
	p.NoteIntricate("a dialect that is not read")
	if isPlain(line) {
		return p.Shell.RunLine(p, line)
	}
	p.Source = value.Excerpt(line)
	sh.Run(p, process.Code{Text: line, Name: string(sh)})
	return nil
}

// Run implements [process.Shell].
func (sh Shell) Run(p process.Process, code process.Code) string {
	if isPlain(code.Text) {
		return p.Shell.Run(p, code)
	}
	unread := p.Opaque(effect.UnknownCode, "runs code for "+value.Show(string(sh))+", which guard does not read", code.Text)
	if value.Known(code.Text) {
		unread.Script = "" // it is the whole script that is not read, not one value in it
	}
	if code.Text = withoutPrefixes(code.Text); p.Shell.Parses(code.Text) {
		p.Shell.Run(p, code)
	}
	return p.Unknown(value.Any, p.Stdin.Text)
}

// Main implements [process.Shell], for the options that these shells have in common.
func (sh Shell) Main(p process.Process, words []process.Word) (output string) {
	args, hasCode, onlyParses := words[1:], false, false
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		option, code, joined := strings.Cut(args[0].Text, "=")
		args = args[1:]
		switch {
		case option == "-n" || option == "--no-execute":
			onlyParses = true
		case takesCode(option) && (joined || len(args) > 0):
			if !joined {
				code, args = args[0].Text, args[1:]
			}
			hasCode = true
			output += sh.Run(p, process.Code{Text: code, Name: words[0].Text})
		}
	}
	switch {
	case hasCode || onlyParses:
		return output
	case len(args) > 0:
		return script.RunWith(p, args[0].Text, args[1:], sh.Run)
	case p.Stdin.Inherited:
		p.UnknownCode("starts a shell that runs whatever it is sent", "")
		return p.Unknown(value.Any)
	}
	p, code := p.WithInputAsCode()
	return sh.Run(p, process.Code{Text: code, Name: words[0].Text})
}

func takesCode(option string) bool {
	if name, isLong := strings.CutPrefix(option, "--"); isLong {
		return name == "command" || name == "commands" || name == "init-command" || name == "execute"
	}
	return strings.HasSuffix(option, "c") || option == "-C"
}

// prefixes are the words that run the rest of the command in fish.
var prefixes = []string{"and", "or", "not", "begin"}

// keywords are the other commands that these shells run themselves, and that change what later words mean.
var keywords = []string{
	"abbr", "alias", "do", "each", "emit", "foreach", "function", "functions", "repeat", "run-external", "save",
	"set", "setenv", "use",
}

// withoutPrefixes drops fish's prefixes, so that Bash finds the commands behind them.
func withoutPrefixes(code string) string {
	for _, prefix := range prefixes {
		for _, before := range []string{"; ", ";", "\n"} {
			code = strings.ReplaceAll(before+code, before+prefix+" ", before)[len(before):]
		}
	}
	return code
}

// isPlain reports whether code is only commands of literal words, in lists and pipelines.
func isPlain(code string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil || !value.Known(code) || strings.ContainsAny(code, "\\\r") {
		return false
	}
	for node := range syntax.Preorder(file) {
		plain := false
		switch n := node.(type) {
		case *syntax.File, *syntax.BinaryCmd, *syntax.Word:
			plain = true
		case *syntax.Stmt:
			plain = !n.Background && !n.Negated
		case *syntax.CallExpr:
			plain = len(n.Args) > 0 && !slices.Contains(prefixes, n.Args[0].Lit()) && !slices.Contains(keywords, n.Args[0].Lit())
		case *syntax.Lit:
			plain = !strings.ContainsAny(n.Value, "*?[]{}()$!^%#")
		case *syntax.SglQuoted:
			plain = !n.Dollar
		case *syntax.DblQuoted:
			plain = !n.Dollar
		}
		if !plain {
			return false
		}
	}
	return true
}
