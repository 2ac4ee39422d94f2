package bash

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

func newParser(language syntax.LangVariant) *syntax.Parser {
	return syntax.NewParser(syntax.Variant(language))
}

// parsers spares a script that calls eval often the buffers of a new parser each time.
var parsers sync.Pool

// parseStatements returns the statements before the first fault.
func parseStatements(language syntax.LangVariant, code string) (stmts []*syntax.Stmt, fault error) {
	parser, ok := parsers.Get().(*syntax.Parser)
	if !ok {
		parser = newParser(language)
	}
	syntax.Variant(language)(parser)
	defer parsers.Put(parser)
	for stmt, err := range parser.StmtsSeq(strings.NewReader(code)) {
		if fault = cmp.Or(fault, err); fault == nil {
			stmts = append(stmts, stmt)
		}
	}
	return stmts, fault
}

// parseCode parses code that needs no repair.
func parseCode(code string) (*syntax.File, error) {
	stmts, err := parseStatements(syntax.LangBash, maskBytes(code))
	return &syntax.File{Stmts: stmts}, err
}

// A parsed is code as Bash reads it.
type parsed struct {
	// text is the code after masking and repairs. The positions in file refer to it.
	text string
	// file has the statements before the fault, if there is one.
	file  *syntax.File
	fault error
}

// parse parses code, within the limits.
func (sh *Interpreter) parse(code string) parsed {
	sh.Budget.Spend(len(code))
	separators := 0
	for _, separator := range []string{"\n", ";", "&", "|", "(", "`"} {
		separators += strings.Count(code, separator)
	}
	if separators > limit.Separators {
		limit.Exceed("more than %d lines and operators", limit.Separators)
	}
	text := maskBytes(code)
	stmts, fault := parseStatements(sh.language(), text)
	if fault != nil {
		text = repaired(sh.language(), text)
		stmts, fault = parseStatements(sh.language(), text)
	}
	file := &syntax.File{Stmts: stmts}
	if strings.Contains(text, maskPrefix) {
		unmaskTree(file)
	}
	if sh.isZsh && (strings.Contains(text, "&!") || strings.Contains(text, "&|")) {
		markDisowned(file)
	}
	return parsed{text, file, fault}
}

// readings returns code as Bash reads it and, where that differs, as a shell on Windows does.
// It fails if neither gets to the end.
func (sh *Interpreter) readings(code string) ([]parsed, error) {
	exact := sh.parse(code)
	plain := withoutWindowsMarks(code)
	if plain == code {
		return []parsed{exact}, exact.fault
	}
	lenient := sh.parse(plain)
	if exact.fault == nil {
		return []parsed{exact, lenient}, nil
	}
	return []parsed{exact, lenient}, lenient.fault
}

// Quote returns the source text of a word.
func Quote(word string) string {
	// Quote fails on a NUL alone, and a program sees no more of an argument than comes before one.
	word, _, _ = strings.Cut(word, "\x00")
	quoted, _ := syntax.Quote(word, syntax.LangBash)
	return quoted
}

// literalPipeline returns the commands of a pipeline that has only literal words, and no redirection but of its input.
func literalPipeline(stmt *syntax.Stmt) (commands [][]string, ok bool) {
	if slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.RdrIn || r.Word.Lit() == "" }) {
		return nil, false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		left, leftOK := literalPipeline(cmd.X)
		right, rightOK := literalPipeline(cmd.Y)
		return append(left, right...), cmd.Op == syntax.Pipe && leftOK && rightOK
	case *syntax.CallExpr:
		var argv []string
		for _, arg := range cmd.Args {
			literal, ok := plainText(arg)
			if quoted, isQuoted := arg.Parts[0].(*syntax.DblQuoted); isQuoted && len(arg.Parts) == 1 {
				literal = (&syntax.Word{Parts: quoted.Parts}).Lit()
				ok = literal != ""
			}
			if !ok {
				return nil, false
			}
			argv = append(argv, literal)
		}
		return [][]string{argv}, len(argv) > 0
	}
	return nil, false
}
