package bash

import (
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// In `make && cd out; touch ../done`, the last command also runs if make fails, and then in a folder that the
// line did not mean. Such a branch is followed like any other, and its effects say that they are off course.

// ignoringStatus returns the branches that go on after a statement whose status nothing tests.
func (sh *Interpreter) ignoringStatus(stmt *syntax.Stmt, result flow) states {
	if len(result.ok) == 0 || sh.Budget.Coarse || !isStep(stmt) {
		return sh.both(result)
	}
	all := result.ok
	for _, s := range result.fail {
		if meant := result.ok[0]; !slices.ContainsFunc(result.ok, s.equal) {
			for name := range s.variables.differences(meant.variables) {
				if _, set := s.variables.get(name); !set && sh.variable(meant, name).Set && !sh.variable(s, name).Set {
					s = s.bind(name, expand.Variable{}) // the line meant to set it, so it has no other value
				}
			}
			s = s.with(func(s *state) { s.offCourse = true })
		}
		all = sh.join(all, s)
	}
	return all
}

// isStep reports a command, or a chain of them with &&, that is meant to succeed. A test is not.
func isStep(stmt *syntax.Stmt) bool {
	for !stmt.Negated {
		switch cmd := stmt.Cmd.(type) {
		case *syntax.CallExpr:
			return len(cmd.Args) == 0 || !slices.Contains([]string{"[", "test", "grep", "command", "which", "type"}, cmd.Args[0].Lit())
		case *syntax.DeclClause, *syntax.Subshell:
			return true
		case *syntax.BinaryCmd:
			if cmd.Op != syntax.AndStmt {
				return cmd.Op == syntax.Pipe
			}
			if _, isChain := cmd.Y.Cmd.(*syntax.BinaryCmd); !isChain && !isStep(cmd.Y) {
				return false
			}
			stmt = cmd.X
		default:
			return false
		}
	}
	return false
}
