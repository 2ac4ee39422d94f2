package ticket

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse"
)

// deadCode returns the line inside an `if false` branch. An agent checks the rewritten line against
// its own permission rules, which must still see the original commands.
func deadCode(line string) string {
	wrap := func(body string) string { return "if false; then\n" + body + "\n\nfi; " }
	// A line without these words cannot end the branch, however a shell parses it.
	joined := strings.ReplaceAll(line, "\\\n", "")
	words := strings.FieldsFunc(joined, func(r rune) bool { return !unicode.IsLetter(r) })
	closes := slices.Contains(words, "fi") || slices.Contains(words, "else") || slices.Contains(words, "elif")
	if file, err := parse(line); err == nil && len(file.Stmts) > 0 && !closes {
		if _, err := parse(wrap(line)); err == nil {
			return wrap(line)
		}
	}
	// Otherwise list only the simple commands. The agent's deny rules still match them, and the made-up
	// first command keeps its allow rules from approving the line.
	outline := []string{"outline-of-the-line"}
	walkCalls(line, true, func(call *syntax.CallExpr) {
		argv := make([]string, len(call.Args))
		for i, word := range call.Args {
			if argv[i] = word.Lit(); argv[i] == "" {
				argv[i] = "_"
			}
		}
		outline = append(outline, shellparse.Quote(argv))
	})
	return wrap(strings.Join(outline, "\n"))
}

// mayChangeDir reports whether a line could run `cd`. Only such a line needs the script of
// [Ticket.FollowDir], which an agent may ask its user about.
func mayChangeDir(line string) (found bool) {
	walkCalls(line, false, func(call *syntax.CallExpr) {
		switch call.Args[0].Lit() {
		case "cd", "pushd", "popd", "builtin", "command", "eval", "source", ".":
			found = true
		}
	})
	return found
}

// walkCalls visits the simple commands of a line, if it parses.
func walkCalls(line string, inSubshells bool, visit func(*syntax.CallExpr)) {
	file, err := parse(line)
	if err != nil {
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				visit(node)
			}
		case *syntax.Subshell, *syntax.CmdSubst:
			return inSubshells
		}
		return true
	})
}

func parse(line string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(line), "")
}
