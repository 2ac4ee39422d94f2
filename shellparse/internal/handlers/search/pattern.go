package search

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Syntax is a dialect of patterns.
type Syntax int

// The dialects.
const (
	Basic Syntax = iota
	Extended
	Fixed
)

// A Search is what grep, rg or an agent's search tool looks for.
type Search struct {
	Patterns              []string
	Syntax                Syntax
	IgnoreCase, Recursive bool
	// Quiet is set if the search prints no line.
	Quiet bool
	// Include limits a recursive search to the files that match these globs.
	Include []string
	// LinesOnly is set if the search prints no line but those that it picks.
	LinesOnly bool

	exclude                      []string
	invert, wholeLine, wholeWord bool
	skipHidden                   bool
	// unsure is set if the lines that it prints cannot be worked out.
	unsure bool
	// loose is set if expr matches more lines than the patterns do.
	loose bool

	once sync.Once
	expr *regexp.Regexp
}

// maxSearchBytes is the size past which a file is taken to match.
const maxSearchBytes = 1 << 20

// selects reports whether the search picks a line.
func (s *Search) selects(line string) value.Truth {
	s.once.Do(s.compile)
	if s.expr == nil || !value.Known(line) {
		return value.Maybe
	}
	matches := s.expr.MatchString(line)
	return value.Decide(!s.loose || !matches, matches != s.invert)
}

func (s *Search) compile() {
	var sources []string
	for pattern := range strings.SplitSeq(strings.Join(s.Patterns, "\n"), "\n") {
		switch s.Syntax {
		case Fixed:
			pattern = regexp.QuoteMeta(pattern)
		case Basic:
			pattern = basicToExtended(pattern)
		}
		if s.Syntax != Fixed {
			pattern = strings.NewReplacer(`\\`, `\\`, `\<`, `\b`, `\>`, `\b`).Replace(pattern)
			wider := withoutLookarounds(pattern)
			pattern, s.loose = wider, s.loose || wider != pattern
		}
		sources = append(sources, "(?:"+pattern+")")
	}
	source := "(?:" + strings.Join(sources, "|") + ")"
	if s.wholeLine && !s.loose {
		source = "^" + source + "$"
	} else if s.wholeWord && !s.loose {
		source = `(?:^|\W)` + source + `(?:\W|$)`
	}
	if s.IgnoreCase {
		source = "(?i)" + source
	}
	if !s.unsure && value.Known(source) {
		s.expr, _ = regexp.Compile(source) // nil means that any line may match
	}
}

// withoutLookarounds returns a pattern in Go's syntax that matches at least the lines that one in Perl's does.
func withoutLookarounds(pattern string) string {
	if !strings.Contains(pattern, "(?") && !strings.Contains(pattern, `\K`) {
		return pattern
	}
	const body = `(?:[^()\\\[]|\\.|\[(?:[^\]\\]|\\.)+\])*`
	pattern = regexp.MustCompile(`^\(\?<=(`+body+`)\)`).ReplaceAllString(pattern, "(?:$1)")
	tokens := regexp.MustCompile(`\\.|\[(?:[^\]\\]|\\.)+\]|\(\?<?[=!]` + body + `\)`)
	return tokens.ReplaceAllStringFunc(pattern, func(token string) string {
		if token[0] == '(' || token == `\K` {
			return "(?:)"
		}
		return token
	})
}

// basicToExtended swaps the meaning of the backslash before the operators that basic expressions lack.
func basicToExtended(pattern string) string {
	pairs := []string{`\\`, `\\`}
	for _, op := range "|+?(){}" {
		pairs = append(pairs, `\`+string(op), string(op), string(op), `\`+string(op))
	}
	return strings.NewReplacer(pairs...).Replace(pattern)
}

// matchesOnlyNames reports patterns that start with the line and cannot get past its first "=".
func (s *Search) matchesOnlyNames() bool {
	name := regexp.MustCompile(`^\^(\w|\\w|\[(A-Z|a-z|0-9|\w|\[:(alnum|alpha|upper|digit):\])+\]|\[\^[# ]*=[# ]*\]|\*|\\?\+)+=?$`)
	isOther := func(pattern string) bool { return !name.MatchString(pattern) }
	return !s.unsure && !s.invert && !slices.ContainsFunc(s.Patterns, isOther)
}

// enters reports whether a recursive search looks at a file or folder of this name.
func (s *Search) enters(name string, isDir bool) bool {
	matches := func(unsure bool) func(string) bool {
		return func(glob string) bool {
			if unsure && strings.ContainsAny(glob, "/{") {
				return mayInclude(glob, name)
			}
			if glob = strings.TrimSuffix(strings.TrimPrefix(glob, "**/"), "/**"); strings.ContainsAny(glob, "/{") {
				return false
			}
			result := match.Glob(glob, name, 0)
			return result == value.Yes || unsure && result == value.Maybe
		}
	}
	included := slices.ContainsFunc(s.Include, matches(true))
	return !slices.ContainsFunc(s.exclude, matches(false)) && (isDir || len(s.Include) == 0 || included) &&
		(!s.skipHidden || name[0] != '.' || included && !isDir)
}

// mayInclude reports whether a glob with folders or braces may match a file of this name.
func mayInclude(glob, name string) bool {
	last := glob[strings.LastIndexByte(glob, '/')+1:]
	matches, err := doublestar.Match(strings.ToLower(last), strings.ToLower(name))
	return matches || err != nil || last == "" || !value.Known(glob) || strings.Count(last, "{") != strings.Count(last, "}")
}

// showsNoSecret returns the test of whether the lines that the search prints of a file are free of secrets.
func showsNoSecret(p process.Process, s *Search) effect.Filter {
	return func(path string, _ bool) bool {
		content, ok := secrets.Unchanged(p, path)
		showsSecret := func(line string) bool { return s.selects(line) != value.No && !credential.IsPlainLine(line) }
		return ok && s.LinesOnly && secrets.HasOnlySettings(p, path) && !slices.ContainsFunc(value.Split(content, "\n"), showsSecret) ||
			secrets.OnlyLooksSecret(p, path)
	}
}

// finds reports whether the search picks a line of a file.
func finds(p process.Process, s *Search, path string) value.Truth {
	content, err := p.World.ReadFile(p.Files.Original(path), maxSearchBytes)
	if p.Files.Made(path) != nil {
		return value.Maybe
	} else if err != nil {
		return value.Decide(p.Files.Mode(path) == overlay.Missing, false)
	}
	result := value.No
	for _, line := range value.Split(string(content), "\n") {
		if result = max(result, s.selects(line)); result == value.Yes {
			break
		}
	}
	return result
}

// Path records the read of one operand of a search.
func Path(c *invoke.Call, name string, s *Search) {
	path, local := c.Proc.Local(name, true)
	switch {
	case s.Recursive && (!local || c.Files.Mode(path).IsDir()):
		p := c.Proc
		filter := func(path string, isDir bool) bool {
			return s.enters(p.Paths.Base(path), isDir) && (isDir || finds(p, s, path) != value.No)
		}
		c.Proc.Touch(process.Access{Kind: effect.Read, Reach: effect.Tree, Quiet: s.Quiet, Filter: filter, Plain: showsNoSecret(p, s)}, name)
		c.AddInput(c.Proc.Unknown(value.Any))
	case c.Proc.Listed && !s.Quiet:
		// Files that a list happens to hold count as in a recursive search.
		for _, name := range c.Values.Alternatives(name) {
			path, local := c.Proc.Local(name, true)
			quiet := local && c.Proc.World.Confidential(path) && finds(c.Proc, s, path) == value.No
			c.Proc.Touch(process.Access{Kind: effect.Read, Quiet: quiet, Plain: showsNoSecret(c.Proc, s)}, name)
		}
		c.AddInput(c.Proc.Unknown(value.Any))
	case s.Quiet:
		c.Apply(programs.Load, name)
	case local && name != "-" && c.Proc.World.Confidential(path):
		c.Proc.Touch(process.Access{Kind: effect.Read, Plain: showsNoSecret(c.Proc, s)}, name)
		c.AddInput(c.Proc.Content(name))
	default:
		c.Apply(programs.Read, name)
	}
}
