package ticket

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse"
)

// A Step is one pipeline at the top level of a line.
type Step struct {
	// Operator joins it to the step before: "&&", "||" or ";", which the first step has too.
	Operator string
	Text     string
	// Dir is set if the step is a cd to a folder that it spells out. It is quoted for the shell.
	Dir string
	// LeavesState is set if a later step may depend on running in the same shell, as after an assignment.
	LeavesState bool
	// LooksBack is set if it uses more of the step before than $?, which a stage can be given.
	LooksBack bool
}

// statefulCommands change the shell that runs them, or end it.
const statefulCommands = ". : alias autoload bg builtin bye cd chdir command declare disable disown emulate enable eval exec exit export fg " +
	"float getopts hash integer let local logout mapfile noglob popd print pushd read readarray readonly return set setopt shift shopt " +
	"source trap typeset ulimit umask unalias unset unsetopt wait zmodload"

// Steps takes a line apart. It returns nil if that would lose anything but comments, such as a here-document.
func Steps(line string, shell shellparse.Dialect) (steps []Step) {
	file, err := parse(line, shell)
	if err != nil {
		return nil
	}
	separable := true
	var add func(operator string, stmt *syntax.Stmt)
	add = func(operator string, stmt *syntax.Stmt) {
		separable = separable && !stmt.Background && !stmt.Coprocess && !stmt.Disown
		if list, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (list.Op == syntax.AndStmt || list.Op == syntax.OrStmt) {
			add(operator, list.X)
			add(list.Op.String(), list.Y)
			return
		}
		end := stmt.End()
		if stmt.Semicolon.IsValid() {
			end = stmt.Semicolon
		}
		step := Step{Operator: operator, Text: line[stmt.Pos().Offset():min(end.Offset(), uint(len(line)))], Dir: literalDir(stmt)}
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if redirect, ok := node.(*syntax.Redirect); ok && (redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc) {
				separable = separable && redirect.Hdoc != nil && end.After(redirect.Hdoc.End())
			}
			return true
		})
		step.LeavesState = step.Dir == "" && leavesState(stmt)
		step.LooksBack = slices.ContainsFunc([]string{"${?", "$_", "$status", "PIPESTATUS", "pipestatus"}, func(name string) bool {
			return strings.Contains(step.Text, name)
		})
		steps = append(steps, step)
	}
	for _, stmt := range file.Stmts {
		add(";", stmt)
	}
	if !separable {
		return nil
	}
	return steps
}

// leavesState errs on the side of yes.
func leavesState(stmt *syntax.Stmt) (leaves bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			return false
		case *syntax.BinaryCmd:
		case *syntax.CallExpr:
			leaves = leaves || len(node.Args) == 0 || node.Args[0].Lit() == "" || strings.Contains(node.Args[0].Lit(), `\`) ||
				wellknown.ListHas(statefulCommands, node.Args[0].Lit()) ||
				node.Args[0].Lit() == "printf" && len(node.Args) > 1 && strings.HasPrefix(node.Args[1].Lit(), "-v")
		case *syntax.ParamExp:
			leaves = leaves || node.Exp != nil || node.Index != nil || node.Slice != nil
		case *syntax.Redirect:
			leaves = leaves || node.N != nil && strings.HasPrefix(node.N.Value, "{")
		case *syntax.ArithmExp, syntax.Command:
			leaves = true
		}
		return true
	})
	return leaves
}

// literalDir returns the folder of a lone cd, quoted so that neither an expansion nor CDPATH applies but for a leading ~/.
func literalDir(stmt *syntax.Stmt) string {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || stmt.Negated || len(stmt.Redirs)+len(call.Assigns) > 0 || len(call.Args) != 2 || call.Args[0].Lit() != "cd" {
		return ""
	}
	word := call.Args[1]
	dir, inHome := strings.CutPrefix(word.Lit(), "~/")
	if len(word.Parts) == 1 {
		switch part := word.Parts[0].(type) {
		case *syntax.SglQuoted:
			dir = part.Value
		case *syntax.DblQuoted:
			dir = (&syntax.Word{Parts: part.Parts}).Lit()
		}
	}
	switch {
	case dir == "" || strings.ContainsAny(dir, `\*?[{~^#`) || strings.ContainsAny(dir[:1], "-+="):
		return ""
	case inHome:
		return "~/" + shellparse.Quote([]string{dir})
	case !strings.HasPrefix(dir, "/"):
		dir = "./" + dir
	}
	return shellparse.Quote([]string{dir})
}
