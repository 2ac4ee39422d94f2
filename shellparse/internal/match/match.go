// Package match tests text against the two kinds of pattern that the analysis uses: its own lists
// of words with wildcards, and the globs that users write.
package match

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Any reports whether text matches one of the patterns, which "|" separates.
// A star matches any run of characters, and case is ignored.
func Any(patterns, text string) bool {
	text = strings.ToLower(text)
	for pattern := range strings.SplitSeq(strings.ToLower(patterns), "|") {
		if matchStars(strings.Split(pattern, "*"), text) {
			return true
		}
	}
	return false
}

func matchStars(pieces []string, text string) bool {
	text, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[len(pieces)-1])
}

// Options for reading a glob.
const (
	IgnoreCase = pattern.NoGlobCase
	Extended   = pattern.ExtendedOperators
)

// Glob tests a subject against a glob in which a star also matches slashes.
func Glob(glob, subject string, options pattern.Mode) value.Truth {
	if options&IgnoreCase == 0 && !strings.ContainsAny(glob, `?[\(`) && value.Known(glob) {
		return value.Decide(true, matchStars(strings.Split(glob, "*"), subject))
	}
	expr := GlobRegexp(glob, options)
	return value.Decide(expr != nil, expr != nil && expr.MatchString(subject))
}

// GlobRegexp compiles a glob. It returns nil for one that is partly unknown or cannot be translated.
func GlobRegexp(glob string, options pattern.Mode) *regexp.Regexp {
	source, err := pattern.Regexp(glob, options|pattern.EntireString)
	if err != nil || !value.Known(glob) {
		return nil
	}
	expr, _ := regexp.Compile(source)
	return expr
}

// Excludes are the --exclude patterns of a program such as rsync or tar.
type Excludes []*regexp.Regexp

// NewExcludes compiles the patterns, and leaves out those that it cannot.
func NewExcludes(globs []string) (excludes Excludes) {
	for _, glob := range globs {
		if expr := GlobRegexp(strings.Trim(strings.TrimPrefix(glob, "./"), "/"), 0); expr != nil {
			excludes = append(excludes, expr)
		}
	}
	return excludes
}

// Match reports whether a relative name, or its last element, is excluded.
func (e Excludes) Match(name string) bool {
	return slices.ContainsFunc(e, func(expr *regexp.Regexp) bool {
		return expr.MatchString(name) || expr.MatchString(path.Base(name))
	})
}
