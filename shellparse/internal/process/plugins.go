package process

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
)

// A Shell interprets one shell language.
type Shell interface {
	// RunLine runs the action's own line. It fails if that does not parse.
	RunLine(p Process, line string) error
	// Run runs code in a new shell that p starts, and returns its output.
	Run(p Process, code Code) string
	// Main runs the shell as a program with these words, and returns its output.
	Main(p Process, words []Word) string
}

// A POSIXShell is the sh to which programs hand code.
type POSIXShell interface {
	Shell
	// RunUtility runs a program, such as echo, that does what the builtin of its name does.
	// It reports false for any other.
	RunUtility(p Process, words []Word) (output string, ok bool)
	// IsBuiltin reports whether the shell runs a command of this name itself.
	IsBuiltin(name string) bool
	// Parses reports whether code is well formed.
	Parses(code string) bool
	// Fields splits and expands the words of a line. It reports false if some of them do not parse.
	Fields(p Process, line string) (fields []string, ok bool)
	// Quote returns the source text of a word.
	Quote(word string) string
}

// Code is what a new shell runs.
type Code struct {
	Text string
	// Name is what the code sees as its own name. IsFile is set if that is the file which holds it.
	Name   string
	IsFile bool
	Args   []Word
}

// A Launcher runs programs.
type Launcher interface {
	Launch(p Process, words []Word) Result
}

// A Result is what the shell learns from running a program.
type Result struct {
	Output string
	// Succeeds is set if the program is so unlikely to fail that the branch on which it does can be left out.
	Succeeds bool
	// OnSuccess is for the shell to remember on the branch where the program has succeeded.
	// Later processes on that branch find it with [Env.Lookup].
	OnSuccess []Binding
}

// A Word is one argument after expansion.
type Word struct {
	Text string
	// Splits is set for an unknown word that may be any number of words.
	Splits bool
	// Written is the word as it stands at Start:End of the action's line, or empty if it stands elsewhere.
	// Start is -1 for all but the first of the words that one word of the line expands to.
	Written    string
	Start, End int
	// Origin is set if the word is the whole output of a pipeline.
	Origin *Pipeline
	// Raw is the word as it stands in a Windows command line, where the caller has written that line itself.
	Raw string
	// Builtin is set on the name of one of cmd's own commands, which a program may have too.
	Builtin bool
}

// A Pipeline is a run of commands with literal words, each of which read files or the one before it.
type Pipeline struct {
	Commands [][]string
	// Effects are all that it had. What it read went nowhere but to its output.
	Effects []*effect.Effect
}

// Texts returns the text of each word.
func Texts(words []Word) []string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return texts
}

// MaySplit reports whether any of the words may be several, or none.
func MaySplit(words []Word) bool {
	return slices.ContainsFunc(words, func(w Word) bool { return w.Splits })
}

// Words returns words that stand nowhere in the line.
func Words(texts ...string) []Word {
	words := make([]Word, len(texts))
	for i, text := range texts {
		words[i].Text = text
	}
	return words
}

// Detached returns words without their position in the line, so that no substitute replaces them.
func Detached(words []Word) []Word {
	detached := make([]Word, len(words))
	for i, w := range words {
		detached[i] = Word{Text: w.Text, Splits: w.Splits}
	}
	return detached
}

// AfterDashes drops a leading "--".
func AfterDashes(words []Word) []Word {
	if len(words) > 0 && words[0].Text == "--" {
		return words[1:]
	}
	return words
}
