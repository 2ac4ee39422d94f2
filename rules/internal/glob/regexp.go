package glob

import (
	"regexp"
	"strings"
	"sync"
)

// token matches a run of stars, a question mark, a class, an escaped character or a run of plain characters.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\*+|\?|\[(?:\\.|[^\]])*\]|\\.|[^*?\[\\]+`)
})

// Regexp returns a regular expression that matches all that g does, with anyChar for a single character.
// It treats a class as any character, so it may match more: see [Glob.RegexpIsExact].
func (g Glob) Regexp(anyChar string) string {
	if g.Literal {
		return regexp.QuoteMeta(g.Text)
	}
	return token().ReplaceAllStringFunc(g.String(), func(part string) string {
		switch part[0] {
		case '*':
			return anyChar + "*"
		case '?', '[':
			return anyChar
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	})
}

// RegexpIsExact reports whether [Glob.Regexp] matches no more than g does.
func (g Glob) RegexpIsExact() bool { return g.Literal || !strings.ContainsAny(g.Text, `[\`) }

// Sample returns a string that g is likely to match, with filler in place of each star.
func (g Glob) Sample(filler string) string {
	if g.Literal {
		return g.Text
	}
	return token().ReplaceAllStringFunc(g.String(), func(part string) string {
		switch part[0] {
		case '*':
			return filler
		case '?', '[':
			for _, c := range "xa0X_" {
				if New(part).Match(string(c)) {
					return string(c)
				}
			}
			return string([]rune(part)[1])
		}
		return strings.TrimPrefix(part, `\`)
	})
}
