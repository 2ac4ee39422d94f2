package powershell

import (
	"strings"
	"unicode"
)

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// matchWildcard tests a text against a pattern with *, ? and [a-z], in which a backtick escapes.
func matchWildcard(pattern, subject string, exact bool) bool {
	if !exact {
		pattern, subject = strings.Map(unicode.ToLower, pattern), strings.Map(unicode.ToLower, subject)
	}
	p, t := []rune(pattern), []rune(subject)
	at, star, resume := 0, -1, 0
	for i := 0; i < len(t); {
		if at < len(p) && p[at] == '*' {
			at++
			star, resume = at, i
		} else if width, ok := matchOne(p[at:], t[i]); ok {
			at, i = at+width, i+1
		} else if star < 0 {
			return false
		} else {
			resume++
			at, i = star, resume
		}
	}
	return strings.Trim(string(p[at:]), "*") == ""
}

// matchOne tests a character against the start of a pattern, and returns how much of that it takes.
func matchOne(p []rune, r rune) (width int, ok bool) {
	switch {
	case len(p) == 0:
		return 0, false
	case p[0] == '`' && len(p) > 1:
		return 2, p[1] == r
	case p[0] != '[':
		return 1, p[0] == '?' || p[0] == r
	}
	for i := 1; i < len(p); i++ {
		switch {
		case p[i] == ']' && i > 1:
			return i + 1, ok
		case i+2 < len(p) && p[i+1] == '-' && p[i+2] != ']':
			ok, i = ok || p[i] <= r && r <= p[i+2], i+2
		default:
			ok = ok || p[i] == r
		}
	}
	return 1, r == '['
}
