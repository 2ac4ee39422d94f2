package process

// A Shell interprets one shell language.
type Shell interface {
	// Run runs code in a new shell that p starts, and returns its output.
	Run(p Process, code Code) string
	// Main runs the shell as a program with these words, and returns its output.
	Main(p Process, words []Word) string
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
