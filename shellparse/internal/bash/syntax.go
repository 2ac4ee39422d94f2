package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func newParser() *syntax.Parser { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }

func parseCode(code string) (*syntax.File, error) {
	return newParser().Parse(strings.NewReader(code), "")
}

// parse parses a frame's text, within the limits. With an error it returns the statements before that.
func (sh *Interpreter) parse(f *frame, s *state) (*syntax.File, error) {
	sh.Budget.Spend(len(f.text))
	separators := 0
	for _, separator := range []string{"\n", ";", "&", "|", "(", "`"} {
		separators += strings.Count(f.text, separator)
	}
	if separators > limit.Separators {
		limit.Exceed("more than %d lines and operators", limit.Separators)
	}
	if strings.Contains(f.text, "\r#") || strings.Contains(f.text, "\\\r\n") {
		// Bash takes the carriage return for a letter, and then runs what the parser skips.
		point{sh, f, s, value.Excerpt(f.text)}.unknownCode("a carriage return may hide a command", "")
	}
	return parseCode(f.text)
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

// PlainPrograms returns the programs that a line runs, if it has only pipelines and lists of simple commands
// whose words hold no expansion but globs, and no builtin but those that only print.
func PlainPrograms(line string) (names []string, ok bool) {
	file, err := parseCode(line)
	if err != nil {
		return nil, false
	}
	for node := range syntax.Preorder(file) {
		plain := false
		switch n := node.(type) {
		case *syntax.File, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
			plain = true
		case *syntax.Stmt:
			plain = !n.Background && !n.Coprocess
		case *syntax.Redirect:
			plain = n.Op == syntax.RdrOut && n.Word.Lit() == "/dev/null" || n.Op == syntax.DplOut && n.Word.Lit() == "1"
		case *syntax.CallExpr:
			if plain = len(n.Args) > 0; plain && n.Args[0].Lit() != "echo" && n.Args[0].Lit() != "pwd" {
				names = append(names, n.Args[0].Lit())
			}
		}
		if !plain {
			return nil, false
		}
	}
	return names, true
}
