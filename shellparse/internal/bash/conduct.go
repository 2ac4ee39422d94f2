package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/process"
)

// isReadingBuiltin reports whether a builtin changes nothing but the shell's own state, whatever its arguments.
// A command that it runs is looked at by itself.
func isReadingBuiltin(name string) bool {
	switch name {
	case "command", "builtin", "exec", "export", "local", "declare", "typeset", "readonly", "read", "set", "unset",
		"print", "noglob", "nocorrect", "setopt", "unsetopt", "whence", "where":
		return true
	}
	return isPlainBuiltin(name)
}

// isPlainBuiltin reports whether a builtin that only reads also runs no command and exports no variable.
func isPlainBuiltin(name string) bool {
	switch name {
	case ":", "true", "false", "echo", "printf", "test", "[", "cd", "pushd", "popd", "dirs", "pwd", "type",
		"shift", "exit", "return", "break", "continue", "wait":
		return true
	}
	return false
}

// noteConduct adds to the analysis what only the text of a piece of code shows. The code has been run.
func (sh *Interpreter) noteConduct(p process.Process, code string, r parsed) {
	file := r.file
	if r.text != code {
		p.NoteIntricate("a construct that had to be repaired")
	}
	if p.Script == "" && sh.Intricate == "" {
		p.NoteIntricate(sh.intricacy(file))
	}
	if sh.startsJobs && !sh.LeavesRunning {
		sh.LeavesRunning = leavesJobs(file.Stmts)
	}
	if !sh.MayChange {
		// The shell itself truncates its history file as soon as HISTFILESIZE is set.
		sh.MayChange = !sh.accountsFor(file) || strings.Contains(code, "HISTFILE")
	}
}

// accountsFor reports whether every command, and every redirection that can write, has been looked at. The
// interpreter skips a branch that the disk rules out now, but the disk may change before the line runs.
func (sh *Interpreter) accountsFor(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		switch n := node.(type) {
		case *syntax.Redirect:
			if !opensNothingToWrite(n) && !slices.Contains(sh.logs, n) {
				return false
			}
		case *syntax.Lit:
			if sh.isZsh && strings.HasPrefix(n.Value, "(") && strings.ContainsAny(n.Value, "e+$`") {
				return false // a glob's qualifier may run code
			}
		case *syntax.CallExpr:
			if len(n.Args) > 0 && !sh.reached[n] && !isPlainBuiltin(n.Args[0].Lit()) {
				return false
			}
		}
	}
	return true
}

func opensNothingToWrite(r *syntax.Redirect) bool {
	switch target := r.Word.Lit(); r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.RdrIn:
		return r.N == nil // /dev/stdout would open a file on another descriptor again, for writing
	case syntax.DplOut:
		return target == "1" || target == "2" || target == "-"
	default:
		return target == "/dev/null" || target == "/dev/stdout" || target == "/dev/stderr"
	}
}

// leavesJobs reports whether a shell's statements start a job that no later `wait` among them is sure to wait for.
func leavesJobs(stmts []*syntax.Stmt) bool {
	const many = 1 << 20 // the jobs of a loop or a branch, which only a bare wait accounts for
	running, escaped := 0, false
	for _, stmt := range stmts {
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && !stmt.Background && len(call.Args) > 0 && call.Args[0].Lit() == "wait" {
			running = stillRunning(running, call.Args[1:])
			continue
		}
		if stmt.Background {
			running++
		}
		syntax.Walk(stmt, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.Subshell:
				escaped = escaped || leavesJobs(n.Stmts)
				return false
			case *syntax.Stmt:
				if n == stmt {
					break
				} else if n.Background && stmt.Background {
					escaped = true
				} else if n.Background {
					running += many
				}
			case *syntax.CmdSubst, *syntax.ProcSubst:
				escaped = escaped || hasJob(n)
			case *syntax.BinaryCmd:
				escaped = escaped || !isAndOr(n) && hasJob(n)
				return isAndOr(n)
			}
			return !escaped
		})
	}
	return escaped || running > 0
}

// stillRunning returns how many jobs are left after a wait with these arguments.
func stillRunning(running int, args []*syntax.Word) int {
	isFlag := func(w *syntax.Word) bool { return w.Lit() != "" && w.Lit()[0] == '-' }
	switch {
	case len(args) == 0:
		return 0
	case slices.ContainsFunc(args, isFlag):
		return running
	}
	return max(0, running-len(args))
}

// hasJob reports whether anything under a node runs in the background.
func hasJob(root syntax.Node) bool {
	for node := range syntax.Preorder(root) {
		if stmt, ok := node.(*syntax.Stmt); ok && stmt.Background {
			return true
		}
	}
	return false
}
