package lint

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// This file finds the patterns that are written in some other syntax than that of globs.

// A subject is what a pattern is matched with, which decides the characters that it may rightly hold.
type subject int

const (
	aName subject = iota // a host, tool, branch or target
	aPath
	aValue // an operand, or the value of a flag or variable
	aCommand
)

// signs are those of other syntaxes, and the steps from a regular expression to a glob.
type signs struct {
	regexp, dotStar, permission, group, list, spaceInBraces, run, braces *regexp.Regexp
}

var syntax = lazy.Value[signs]{Make: func() (s signs) {
	s.regexp = regexp.MustCompile(`^\^|[\w)*]\$$|\.\+|\][+{]|\\[dws][+*{]|\(\?|\([^()]*\|[^()]*\)|\.\*.*\\\.|\\\..*\.\*|\\\.\S*\|`)
	s.dotStar = regexp.MustCompile(`(^|[-_/ ])\.\*`)
	s.permission = regexp.MustCompile(`^(Bash|Shell|PowerShell|Read|Edit|Write|WebFetch|run_shell_command)\((.*?)(?::\*| \*)?\)$`)
	s.group = regexp.MustCompile(`\((?:\?:)?([^()]*)\)`)
	s.list = regexp.MustCompile(`\s*[,|]\s*`)
	s.spaceInBraces = regexp.MustCompile(`\{[^{}]*(, | ,)[^{}]*\}`)
	s.run = regexp.MustCompile(`(\.|\\[dws]|\[[^\]]*\])[*+]`)
	s.braces = regexp.MustCompile(`\{.*\}`)
	return s
}}

// checkGlob reports whether a pattern is fit for further checks. key names it in messages.
func (l *linter) checkGlob(r *policy.Rule, key, pattern string, of subject) bool {
	s, isText := syntax.Get(), of == aName || of == aPath
	outsideBraces := s.braces.ReplaceAllString(pattern, "")
	switch parts := s.permission.FindStringSubmatch(pattern); {
	case vouchesFor(r, pattern):
		return true
	case parts != nil && of != aValue:
		l.fail(r.ID, "pattern", "%s: %q is an agent's own syntax, and matches nothing; write %s", key, pattern, ruleFor(parts[1], parts[2]))
	case s.regexp.MatchString(pattern) && (of != aValue || !strings.HasPrefix(pattern, "*")),
		of != aPath && key != "args" && s.dotStar.MatchString(pattern):
		l.warn(r.ID, "pattern", "%s: `%s` is read as a glob, not as a regular expression; write %q", key, pattern, globFor(pattern))
	case (isText || key == "env") && strings.TrimSpace(pattern) != pattern:
		l.warn(r.ID, "pattern", "%s: the space at an end of %q counts; write %q", key, pattern, strings.TrimSpace(pattern))
	case of != aCommand && s.spaceInBraces.MatchString(pattern):
		l.warn(r.ID, "pattern", "%s: a space in the braces of %q counts; write %q", key, pattern, s.list.ReplaceAllString(pattern, ","))
	case strings.HasPrefix(pattern, "!") && of == aPath:
		l.warn(r.ID, "pattern", "%s: ! negates nothing; write except = [%q] beside the pattern that it is left out of", key, pattern[1:])
	case strings.HasPrefix(pattern, "!"):
		l.warn(r.ID, "pattern", "%s: ! negates nothing; give %q a rule of its own, with a higher priority", key, pattern[1:])
	case of == aName && strings.ContainsAny(outsideBraces, ",|"),
		of == aPath && (strings.Contains(outsideBraces, ", ") || strings.Contains(outsideBraces, ",*") || strings.Contains(pattern, "|")),
		of == aCommand && strings.Contains(outsideBraces, ", "),
		of == aValue && strings.Contains(pattern, "|") && !strings.Contains(pattern, " "):
		l.warn(r.ID, "pattern", "%s: %q is one pattern; write a list: %s", key, pattern, asList(s.list.Split(pattern, -1)))
	default:
		return true
	}
	return false
}

// checkGlobs returns the patterns of a list that are fit for further checks. The list may be nil.
func (l *linter) checkGlobs(r *policy.Rule, key string, list *glob.List, of subject) (fit []string) {
	if list == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(list.Written), func(pattern string) bool { return !l.checkGlob(r, key, pattern, of) })
}

// vouchesFor reports whether one of the rule's examples holds a text, which then is meant as it is written.
func vouchesFor(r *policy.Rule, text string) bool {
	return slices.ContainsFunc(r.Examples, func(x policy.Example) bool { return strings.Contains(x.String(), text) })
}

// globFor returns the glob that comes closest to a regular expression.
func globFor(expression string) string {
	s := syntax.Get()
	text := strings.TrimSuffix(strings.TrimPrefix(expression, "^"), "$")
	text = s.run.ReplaceAllString(strings.NewReplacer("(?i)", "", `\s+`, " ", `\b`, "").Replace(text), "*")
	text = s.group.ReplaceAllString(text, "{$1}")
	if strings.Contains(s.braces.ReplaceAllString(text, ""), "|") {
		text = "{" + text + "}"
	}
	return strings.NewReplacer("|", ",", `\`, "").Replace(text)
}

// ruleFor returns the rule that stands for a permission of an agent's own tool. pattern may be empty.
func ruleFor(tool, pattern string) string {
	kind := kindFor(tool)
	if pattern = strings.TrimPrefix(pattern, "domain:"); pattern == "" {
		return "a [[" + string(kind) + "]] rule"
	}
	if kind == policy.CommandKind {
		if words, _, hasFlags := strings.Cut(pattern, " -"); hasFlags {
			return "match = " + strconv.Quote(words) + ", and its flags in flags, in a [[command]] rule"
		}
	}
	return "match = " + strconv.Quote(pattern) + " in a [[" + string(kind) + "]] rule"
}

func asList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
