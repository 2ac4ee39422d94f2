// Package glob compiles and matches the wildcard patterns of a policy.
//
// [Expand] validates a pattern and multiplies out its braces, so a [Glob] has only stars, question marks,
// classes and escapes. A Glob matches one path element, or a whole text such as a host name. A path pattern
// is a slice of them, one for each element, which [MatchPath] matches.
package glob

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/progent-guard/guard/internal/lazy"
)

// MaxPatterns limits the number of globs that the braces in one policy can expand to.
const MaxPatterns = 100_000

const (
	maxPatternSize  = 4096
	maxAlternatives = 256
)

// A Glob is a pattern without braces. Its fields are exported for the generated built-in rules.
type Glob struct {
	Text    string
	Literal bool
	// Prefix and Suffix are the literal ends of Text. Checking them first rejects most names cheaply.
	Prefix, Suffix string
}

// slash replaces "/" in a glob and in the text that it is matched with, so that a star can match a slash.
const slash = "\x00"

// New compiles a valid pattern that has no braces.
func New(text string) Glob {
	first := strings.IndexAny(text, `*?[\`)
	if first < 0 {
		return Literal(text)
	}
	last := strings.LastIndexAny(text, `*?]\`)
	return Glob{Text: strings.ReplaceAll(text, "/", slash), Prefix: text[:first], Suffix: text[last+1:]}
}

// Literal returns a glob that matches only text, even if that has wildcard characters.
func Literal(text string) Glob { return Glob{Text: text, Literal: true} }

// Literals returns a [Literal] for each element of a relative path with slashes.
func Literals(rel string) (globs []Glob) {
	for name := range strings.FieldsFuncSeq(rel, func(c rune) bool { return c == '/' }) {
		globs = append(globs, Literal(name))
	}
	return globs
}

// IsDoubleStar reports whether g is **, which in a path pattern matches any number of elements.
func (g Glob) IsDoubleStar() bool { return !g.Literal && g.Text == "**" }

// HasSlash reports whether the pattern contains a slash.
func (g Glob) HasSlash() bool { return strings.ContainsAny(g.Text, "/"+slash) }

// String returns the pattern as it was written.
func (g Glob) String() string { return strings.ReplaceAll(g.Text, slash, "/") }

// Match reports whether g matches all of text.
func (g Glob) Match(text string) bool {
	if g.Literal {
		return g.Text == text
	}
	return strings.HasSuffix(text, g.Suffix) && strings.HasPrefix(text, g.Prefix) &&
		doublestar.MatchUnvalidated(g.Text, strings.ReplaceAll(text, "/", slash))
}

// MatchPath reports whether globs match the elements of rel, a relative path with slashes.
// If contents is set, it is enough that they match a folder above rel.
func MatchPath(globs []Glob, rel string, contents bool) bool {
	// Most patterns end in a name, and checking that first rejects most paths.
	if n := len(globs); !contents && n > 0 && !globs[n-1].IsDoubleStar() && !globs[n-1].Match(path.Base(rel)) {
		return false
	}
	return MatchPathBy(globs, rel, contents, func(g Glob, _, name string) bool { return g.Match(name) })
}

// MatchPathBy is [MatchPath] with another test for an element, which also gets the part of rel before it.
func MatchPathBy(globs []Glob, rel string, contents bool, match func(g Glob, dir, name string) bool) bool {
	// After a mismatch, backtrack to the last ** and let it take one more element.
	whole, next, retryNext, retryRel := rel, 0, -1, ""
	for {
		if next == len(globs) && (rel == "" || contents) {
			return true
		}
		if next < len(globs) && globs[next].IsDoubleStar() {
			next++
			retryNext, retryRel = next, rel
			continue
		}
		name, after, _ := strings.Cut(rel, "/")
		if rel != "" && next < len(globs) && match(globs[next], whole[:len(whole)-len(rel)], name) {
			next, rel = next+1, after
			continue
		}
		if retryRel == "" {
			return false
		}
		_, retryRel, _ = strings.Cut(retryRel, "/")
		next, rel = retryNext, retryRel
	}
}

// A List holds alternative patterns for a text that is not a path.
type List struct {
	Written []string
	Globs   []Glob // Written, with the braces expanded
}

// Add validates a pattern and appends it to the list.
func (l *List) Add(pattern string) error {
	alternatives, err := Expand(pattern)
	l.Written = append(l.Written, pattern)
	for _, text := range alternatives {
		l.Globs = append(l.Globs, New(text))
	}
	if len(l.Globs) > MaxPatterns {
		return fmt.Errorf("more than %d patterns", MaxPatterns)
	}
	return err
}

// Empty reports whether the list has no patterns.
func (l List) Empty() bool { return len(l.Globs) == 0 }

// Match reports whether any of the patterns matches text.
func (l List) Match(text string) bool {
	return slices.ContainsFunc(l.Globs, func(g Glob) bool { return g.Match(text) })
}

// Expand validates a pattern and multiplies out its braces. Matching braces directly can take exponential
// time, and only a pattern without them shows which folder it starts in.
func Expand(pattern string) ([]string, error) {
	if len(pattern) > maxPatternSize {
		return nil, fmt.Errorf("a pattern may have at most %d bytes", maxPatternSize)
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf(`%q is not a valid glob; a literal [, { or \ needs a \ before it`, pattern)
	}
	done := []string{pattern}
	for i := 0; i < len(done); {
		alternatives := splitBraces(done[i])
		if alternatives == nil {
			i++
			continue
		}
		done[i] = alternatives[0]
		if done = append(done, alternatives[1:]...); len(done) > maxAlternatives {
			return nil, fmt.Errorf("the braces of %q give more than %d alternatives", pattern, maxAlternatives)
		}
	}
	return done, nil
}

// splitBraces expands the first braces of a pattern, or returns nil if it has none.
func splitBraces(pattern string) []string {
	var cuts []int
	depth, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			alternatives := make([]string, len(cuts)-1)
			for n := range alternatives {
				alternatives[n] = pattern[:cuts[0]] + pattern[cuts[n]+1:cuts[n+1]] + pattern[i+1:]
			}
			return alternatives
		}
	}
	return nil
}

// token matches a run of stars, a question mark, a class, an escaped character or a run of plain characters.
var token = lazy.Regexp{Expression: `(?s)\*+|\?|\[(?:\\.|[^\]])*\]|\\.|[^*?\[\\]+`}

// Regexp returns a regular expression that matches all that g does, with anyChar for a single character.
// It treats a class as any character, so it may match more: see [Glob.RegexpIsExact].
func (g Glob) Regexp(anyChar string) string {
	if g.Literal {
		return regexp.QuoteMeta(g.Text)
	}
	return token.Get().ReplaceAllStringFunc(g.String(), func(part string) string {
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
	return token.Get().ReplaceAllStringFunc(g.String(), func(part string) string {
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
