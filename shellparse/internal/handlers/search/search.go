// Package search handles grep and its like. It works out which files a search would print a line of,
// so that a search of a tree does not count as reading every secret in it.
package search

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "grep", Handle: runGrep},
	{Name: "ripgrep", Handle: runRipgrep},
	{Name: "select-string", Handle: runSelectString},
}

func runGrep(c *invoke.Call) {
	s := newSearch(c)
	if program := c.Paths.Base(c.Words[0].Text); c.Args.Has("--fixed-strings") || program == "fgrep" {
		s.Syntax = Fixed
	} else if c.Args.Has("--extended-regexp", "--perl-regexp") || program == "egrep" {
		s.Syntax = Extended
	}
	run(c, s, s.Recursive)
}

func runRipgrep(c *invoke.Call) {
	s := newSearch(c)
	if s.Syntax, s.Recursive = Extended, true; c.Args.Has("--fixed-strings") {
		s.Syntax = Fixed
	}
	unrestricted := 0
	for _, flag := range c.Args.Flags {
		if flag.Spellings[0] == "-u" {
			unrestricted++
		}
	}
	s.skipHidden = !c.Args.Has("--hidden") && unrestricted < 2 && c.Paths.Base(c.Words[0].Text) != "ack"
	for _, glob := range append(c.Args.Values("--glob"), c.Args.Values("--iglob")...) {
		if glob, negated := strings.CutPrefix(glob, "!"); negated {
			s.exclude = append(s.exclude, glob)
		} else {
			s.Include = append(s.Include, glob)
		}
	}
	run(c, s, c.Proc.Stdin.Inherited || c.Proc.Stdin.Text == "")
}

// newSearch reads the flags that grep and ripgrep share.
func newSearch(c *invoke.Call) *Search {
	has, values := c.Args.Has, c.Args.Values
	isCount := func(f programs.Flag) bool { return strings.ContainsAny(f.Spellings[0], "123456789") }
	return &Search{
		LinesOnly:  !has("--after-context", "--before-context", "--context") && !slices.ContainsFunc(c.Args.Flags, isCount),
		Patterns:   values("--regexp"),
		IgnoreCase: has("--ignore-case", "--smart-case"),
		Recursive:  has("--recursive", "--dereference-recursive") || c.Args.Value("--directories") == "recurse",
		Quiet:      has("--quiet", "--count", "--count-matches", "--files-with-matches", "--files-without-match", "--files"),
		Include:    values("--include"),
		exclude:    append(values("--exclude"), values("--exclude-dir")...),
		invert:     has("--invert-match"), wholeLine: has("--line-regexp"), wholeWord: has("--word-regexp"),
		unsure: has("--file", "--multiline", "--null-data", "--passthru", "--pre"),
	}
}

// run records a search. With no operand it searches the working directory if searchesDir is set, and else its input.
func run(c *invoke.Call, s *Search, searchesDir bool) {
	operands := c.Args.Texts()
	if !c.Args.Has("--regexp", "--file", "--files", "--type-list") && len(operands) > 0 {
		s.Patterns, operands = operands[:1], operands[1:]
	}
	if len(operands) == 0 && searchesDir {
		operands = []string{"."}
	}
	for _, name := range operands {
		Path(c, name, s)
	}
	switch {
	case c.Args.Has("--files-with-matches", "--files-without-match", "--files"):
		c.Print(c.Proc.Lazy("", func() string { return matchingFiles(c, s, operands) }))
	case c.Args.Has("--quiet"):
		c.Print("")
	case s.Quiet:
		c.Print(c.Proc.Unknown(value.Name) + "\n")
	default:
		printSelected(c, s, len(operands) > 1)
	}
}

func printSelected(c *invoke.Call, s *Search, named bool) {
	input := c.Input()
	context := !s.LinesOnly
	if read := CattedFile(c, true); read != nil {
		read.Plain = new(either(read.Plain, showsNoSecret(c.Proc, s)))
	}
	maySelect := func(line string) bool { return s.selects(line) != value.No }
	if slices.Equal(c.Values.Summary(input).Taints, []value.Taint{secrets.Environment}) && !context && !s.invert &&
		!slices.ContainsFunc(secrets.EnvironmentLines(c.Proc), maySelect) {
		input = secrets.Untainted(c.Proc, input)
	}
	if c.Args.Has("--only-matching") && !context && !value.Known(input) && s.matchesOnlyNames() {
		input = WithoutValues(c, input)
	}
	if named || context || c.Args.Has("--only-matching", "--line-number", "--with-filename", "--byte-offset", "--replace") {
		c.Print(c.Proc.Unknown(value.Any, input))
		return
	}
	c.Print(c.Proc.Lazy(input, func() string {
		lines, exact := c.Values.Records(input)
		lines = slices.DeleteFunc(lines, func(line string) bool {
			exact = exact && s.selects(line) != value.Maybe
			return s.selects(line) == value.No
		})
		if exact && !c.Args.Has("--max-count") {
			return value.JoinLines(lines)
		}
		return c.Values.SomeLines(lines)
	}))
}

// maxSearchedFiles is how many files are read to work out the list that `grep -l` prints.
const maxSearchedFiles = 2000

func matchingFiles(c *invoke.Call, s *Search, operands []string) string {
	var names []string
	searched := 0
	consider := func(name, path string) {
		found := value.Maybe
		if searched++; searched <= maxSearchedFiles && !c.Args.Has("--files") && !c.Proc.World.Confidential(path) {
			found = finds(c.Proc, s, path)
		} else if searched <= maxSearchedFiles && !c.Args.Has("--files", "--files-without-match") {
			found = min(value.Maybe, finds(c.Proc, s, path))
		}
		if c.Args.Has("--files-without-match") {
			found = found.Not()
		}
		if found != value.No {
			names = append(names, name)
		}
	}
	for _, name := range c.Values.Each(operands...) {
		switch root, local := c.Proc.Local(name, true); {
		case !local:
			names = append(names, name)
		case !c.Files.Mode(root).IsDir():
			consider(name, root)
		case s.Recursive:
			before := len(names)
			complete := c.Files.Walk(root, func(relative string, mode fs.FileMode) bool {
				enters := s.enters(c.Paths.Base(relative), mode.IsDir()) && relative != ".git"
				if enters && mode.IsRegular() {
					consider(c.Paths.Join(name, relative), c.Paths.Join(root, relative))
				}
				return enters
			})
			if !complete || searched > maxSearchedFiles {
				names = append(names[:before], name+"/"+c.Proc.Unknown(value.Subpath))
			}
		}
	}
	return c.Values.SomeLines(names)
}

func either(first *effect.Filter, second effect.Filter) effect.Filter {
	return func(path string, isDir bool) bool {
		return first != nil && (*first)(path, isDir) || second(path, isDir)
	}
}

// onlyPicksLines reports a grep that prints lines as they are.
func onlyPicksLines(command *effect.Command) bool {
	return command.Program == "grep" && !slices.ContainsFunc(command.Argv, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && strings.Trim(arg[1:], "vEie") != ""
	})
}

// CattedFile returns the read of the one confidential file that is a filter's whole input, as it stands on disk, or nil.
// With anyLines, a grep may have left lines out.
func CattedFile(c *invoke.Call, anyLines bool) (read *effect.Effect) {
	for _, e := range c.InputReads() {
		switch {
		case e == c.Effect(), e.Kind == effect.Run && e.Command.Program == "cat" && len(e.Command.Argv) == 2:
		case anyLines && e.Kind == effect.Run && onlyPicksLines(e.Command):
		case e.Kind == effect.Read && e.Path != "" && e.Reach == "" && read == nil && c.Proc.World.Confidential(e.Resolved):
			read = e
		default:
			return nil
		}
	}
	return read
}

// WithoutValues returns the input of a filter that keeps only the names of NAME=value lines, and
// records that the filter discloses no secret. That does not hold for a file with any other line,
// such as the rest of a long value.
func WithoutValues(c *invoke.Call, input string) string {
	reads := c.InputReads()
	reshapes := func(e *effect.Effect) bool { return e.Kind == effect.Run && e != c.Effect() && !e.Command.KeepsLines }
	if !slices.ContainsFunc(reads, reshapes) {
		for _, e := range reads {
			if e.Path != "" && (secrets.ReadDotenv(c.Proc, e.Resolved).Regular || secrets.HasOnlySettings(c.Proc, e.Resolved)) {
				secrets.Defer(c.Proc, []*effect.Effect{e})
			}
		}
	}
	if secrets.HoldsEnvironment(c.Proc, input) {
		return secrets.Untainted(c.Proc, input)
	}
	return input
}
