package bash

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// In `f() { a; } && b`, the parser takes `&& b` for a part of the function's body. To the shell, b runs at once.

// regrouped returns a statement in which each function's body ends where the shell ends it.
func regrouped(stmt *syntax.Stmt) *syntax.Stmt {
	for decl := overlongDefinition(stmt); decl != nil; decl = overlongDefinition(stmt) {
		var links []*syntax.BinaryCmd
		short := *decl
		for link, ok := short.Body.Cmd.(*syntax.BinaryCmd); ok; link, ok = short.Body.Cmd.(*syntax.BinaryCmd) {
			links, short.Body = append(links, link), link.X
		}
		background, disown := stmt.Background, stmt.Disown
		stmt = withLastCommand(stmt, &short)
		stmt.Background, stmt.Disown = false, false
		for _, link := range slices.Backward(links) {
			stmt = extended(stmt, link)
		}
		stmt.Background, stmt.Disown = background, disown
	}
	return stmt
}

// overlongDefinition returns the definition that ends a chain, if its body has taken in more of the chain.
func overlongDefinition(stmt *syntax.Stmt) *syntax.FuncDecl {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return overlongDefinition(cmd.Y)
	case *syntax.FuncDecl:
		if _, isChain := cmd.Body.Cmd.(*syntax.BinaryCmd); isChain {
			return cmd
		}
	}
	return nil
}

func withLastCommand(stmt *syntax.Stmt, last syntax.Command) *syntax.Stmt {
	changed := *stmt
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok {
		last = &syntax.BinaryCmd{Op: chain.Op, X: chain.X, Y: withLastCommand(chain.Y, last)}
	}
	changed.Cmd = last
	return &changed
}

// extended adds a link's operator and right side to a chain. A pipe binds more tightly than && and ||.
func extended(stmt *syntax.Stmt, link *syntax.BinaryCmd) *syntax.Stmt {
	longer := &syntax.BinaryCmd{Op: link.Op, X: stmt, Y: link.Y}
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isAndOr(chain) && !isAndOr(link) {
		longer = &syntax.BinaryCmd{Op: chain.Op, X: chain.X, Y: extended(chain.Y, link)}
	}
	return &syntax.Stmt{Position: stmt.Position, Cmd: longer}
}

// exportedPrefix starts the name of the unset variable by which a state remembers `export -f`.
const exportedPrefix = "exported "

// inheritedFunctions returns the functions that a new Bash gets from this one. Any of them may have been
// exported in a way that is not followed, and otherwise its name runs a program.
func (s *state) inheritedFunctions() *functions {
	if s.functions == nil {
		return nil
	}
	byName := make(map[string][]*function, len(s.functions.byName))
	for name, definitions := range s.functions.byName {
		if _, exported := s.variables.get(exportedPrefix + name); !exported && !slices.Contains(definitions, nil) {
			definitions = append(slices.Clip(definitions), nil)
		}
		byName[name] = definitions
	}
	return &functions{byName}
}
