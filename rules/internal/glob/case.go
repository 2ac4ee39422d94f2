package glob

import "github.com/progent-guard/guard/internal/spelling"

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

// MatchFolded reports whether g matches a name if case and Unicode form are ignored.
func (g Glob) MatchFolded(name string) bool { return g.Folded().Match(spelling.Fold(name)) }
