package glob

import (
	"unicode/utf8"

	"github.com/progent-guard/guard/internal/spelling"
)

// Folded returns the glob for names that have passed through [spelling.Fold].
func (g Glob) Folded() Glob {
	switch folded := spelling.Fold(g.Text); {
	case folded == g.Text:
		return g
	case g.Literal:
		return Literal(folded)
	}
	return New(spelling.Fold(g.String()))
}

// MayMatchFolded rules out most folded names by their last letter. Unlike [Glob.Folded], it allocates nothing.
func (g Glob) MayMatchFolded(folded string) bool {
	end := g.Suffix
	if g.Literal {
		end = g.Text
	}
	if end == "" || folded == "" {
		return true
	}
	a, b := end[len(end)-1], folded[len(folded)-1]
	return a|b >= utf8.RuneSelf || a|0x20 == b|0x20
}

// MatchFolded reports whether g matches a name if case and Unicode form are ignored.
func (g Glob) MatchFolded(name string) bool { return g.Folded().Match(spelling.Fold(name)) }
