package inline

import (
	"slices"

	abstract "github.com/progent-guard/guard/shellparse/internal/value"
)

// A source file often has several modes, and its arguments choose one. These are the only conditions that are decided.

// argumentList returns the program's arguments after some words that come before them.
func (s *scanner) argumentList(before ...string) value {
	list := literals(append(before, s.ctx.Args[:min(len(s.ctx.Args), maxItems)]...))
	if list.given = s.ctx.File != "" && abstract.AllKnown(s.ctx.Args) && len(s.ctx.Args) < maxItems; list.given {
		for i := len(before); i < len(list.items); i++ {
			list.items[i].given = true
		}
	}
	return list
}

// from returns a list without its first n items.
func (v value) from(n int) value {
	rest := listOf(v.items[min(n, len(v.items)):]...)
	rest.given = v.given
	return rest
}

// lacks reports that v is an argument, or a list of them, and that the literal word is not among the program's.
func (s *scanner) lacks(v, word value) bool {
	return v.given && len(word.texts) == 1 && abstract.Known(word.first()) && !word.given &&
		!slices.Contains(s.ctx.Args, word.first())
}

// isFalse reports whether an operator is known to give false.
func (s *scanner) isFalse(operator string, left, right value) bool {
	switch operator {
	case "==", "===":
		return left.kind != listKind && s.lacks(left, right) || right.kind != listKind && s.lacks(right, left)
	case "in":
		return right.kind == listKind && s.lacks(right, left)
	case "&&", "and":
		return left.kind == falseKind
	}
	return false
}

// ifStatement evaluates a condition, and skips the body if that is false.
func (s *scanner) ifStatement(c *cursor) {
	keyword := c.next()
	s.narrow(c)
	switch {
	case s.ctx.File == "":
	case s.isLanguage(python, ruby) && keyword.first:
		if s.binary(c, logicLevel).kind == falseKind && (c.peek(0).is(":") || c.peek(0).first) {
			c.until(func(t token) bool { return t.first && t.column <= keyword.column })
		}
	case s.isLanguage(javascript, php) && c.peek(0).is("(") && c.peek(1).is("{"):
		if s.block(c.next().children).kind == falseKind {
			c.next()
		}
	}
}
