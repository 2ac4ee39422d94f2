// Package bash is an abstract interpreter for Bash and zsh.
//
// It walks the syntax tree of a line as Bash would run it, but on abstract values (package value)
// and on a set of states instead of one. A condition that cannot be decided splits a state into
// two branches. Where branches meet they are joined, and past a limit merged. A loop is unrolled
// while its condition is decided, and then iterated to a fixed point, with widening.
//
// A large script is followed more coarsely (coarse.go), and what the parser rejects is repaired (repair.go).
//
// The interpreter knows the shell's own builtins and no program. It hands every other command to the
// [process.Launcher], and programs come back to it as a [process.Shell]. Word expansion is that of
// mvdan.cc/sh, with the parts that it cannot do on unknown values worked out beforehand.
//
// zsh shares the statements, states and flows. The files zsh_*.go hold what differs: its expansion of words,
// for which the library is of no use, its options, its builtins and its own forms of command.
package bash

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// An Interpreter runs one action's code in one dialect, in however many shells.
type Interpreter struct {
	*process.Analysis
	isZsh bool
	// assumed counts the commands that were taken to succeed because of what is on disk now.
	assumed int
	// reached has the simple commands that some branch has run, but for those in the scripts of other programs.
	reached map[*syntax.CallExpr]bool
	// logs are the redirections that have been followed, and that are steps of the line.
	logs []*syntax.Redirect
	// startsJobs is set once a statement has run in the background.
	startsJobs bool

	// undecided is set inside a loop that is run once for all its iterations.
	undecided bool
	// scripted counts the statements of scripts that have run, over all branches.
	scripted  int
	summaries map[callKey]callSummary
	launches  map[launchKey]process.Result
	expanded  map[*syntax.Stmt][]string
}

// New returns the interpreter of Bash for an analysis.
func New(a *process.Analysis) *Interpreter {
	return &Interpreter{
		Analysis: a, reached: map[*syntax.CallExpr]bool{},
		summaries: map[callKey]callSummary{}, launches: map[launchKey]process.Result{}, expanded: map[*syntax.Stmt][]string{},
	}
}

// NewZsh returns the interpreter of zsh for an analysis.
func NewZsh(a *process.Analysis) *Interpreter {
	sh := New(a)
	sh.isZsh = true
	return sh
}

func (sh *Interpreter) language() syntax.LangVariant {
	if sh.isZsh {
		return syntax.LangZsh
	}
	return syntax.LangBash
}

// defaults returns the options that a new shell starts with.
func (sh *Interpreter) defaults() option {
	if sh.isZsh {
		return zshDefaults
	}
	return 0
}

// sourceVariable returns the variable that names the file being read. zsh's is none that code can name.
func (sh *Interpreter) sourceVariable() string {
	if sh.isZsh {
		return "source file"
	}
	return "BASH_SOURCE"
}

// RunLine runs the action's own line. It fails if that does not parse.
func (sh *Interpreter) RunLine(p process.Process, line string) error {
	readings, err := sh.readings(line)
	if err != nil {
		return err
	}
	for _, r := range readings {
		p.InLine = r.text == line // otherwise its words have other positions
		sh.shell(&frame{proc: p, text: r.text}, inherit(p, sh.language().String(), sh.defaults()), sh.statements(r.file.Stmts...))
		sh.noteConduct(p, line, r)
	}
	return nil
}

// Run implements [process.Shell].
func (sh *Interpreter) Run(p process.Process, code process.Code) string {
	return sh.start(p, code, sh.defaults())
}

func (sh *Interpreter) start(p process.Process, code process.Code, options option) string {
	if strings.Contains(p.Getenv("SHELLOPTS"), "xtrace") {
		options |= xTrace
	}
	s := inherit(p, code.Name, options).withArgs(code.Args)
	if code.IsFile {
		s = s.bind(sh.sourceVariable(), text(code.Name))
	}
	return sh.asProcess(p, s, func(p point) flow {
		if sh.isZsh {
			return p.afterZshStartup(code.Text)
		}
		if startup, set := p.state.variables.get("BASH_ENV"); set && startup.Str != "" {
			source(p.at(p.state.export("BASH_ENV", "")), process.Words(".", startup.Str))
		}
		return p.eval(code.Text)
	})
}

// asProcess runs body in a new shell that starts in the given state, and returns what it prints.
func (sh *Interpreter) asProcess(p process.Process, start *state, run func(point) flow) string {
	ends := sh.shell(&frame{proc: p}, start, func(f *frame, s *state) flow { return run(point{sh, f, s, p.Source}) })
	return sh.Values.OneOf(sh.outputs(p, ends))
}

// outputs returns what each branch of a flow has printed. With no branch, that is unknown.
func (sh *Interpreter) outputs(p process.Process, ends flow) (outputs []string) {
	for _, end := range sh.both(ends) {
		outputs = append(outputs, end.out)
	}
	if len(outputs) == 0 {
		return []string{p.Unknown(value.Any)}
	}
	return outputs
}

// Main implements [process.Shell]. The code comes from -c, from a file or from the standard input.
func (sh *Interpreter) Main(p process.Process, words []process.Word) string {
	configured, args, letters := setOptions(&state{options: sh.defaults()}, words[1:])
	if len(args) > 0 && (args[0].Text == "--" || args[0].Text == "-") {
		args = args[1:]
	}
	run := func(p process.Process, code process.Code) string { return sh.start(p, code, configured.options) }
	switch name := words[0].Text; {
	case strings.Contains(letters, "n"):
		for _, arg := range args {
			if arg.Text != "-" {
				p.Touch(process.Load, arg.Text)
			}
		}
	case strings.Contains(letters, "c") && len(args) > 1:
		return run(p, process.Code{Text: args[0].Text, Name: args[1].Text, Args: args[2:]})
	case strings.Contains(letters, "c") && len(args) == 1:
		return run(p, process.Code{Text: args[0].Text, Name: name})
	case len(args) > 0 && !strings.Contains(letters, "s"):
		if path, local := p.Local(args[0].Text, true); local && configured.options&(xTrace|verbose) != 0 && p.IsConfidential(path) {
			p.Touch(process.Read, args[0].Text)
		}
		return script.RunWith(p, args[0].Text, args[1:], run)
	case p.Stdin.Inherited:
		p.UnknownCode("starts a shell that runs whatever it is sent", "")
	default:
		p, code := p.WithInputAsCode()
		return run(p, process.Code{Text: code, Name: name, Args: args})
	}
	return p.Unknown(value.Any, p.Stdin.Text)
}

// RunUtility implements [process.Shell].
func (sh *Interpreter) RunUtility(p process.Process, words []process.Word) (string, bool) {
	switch name := words[0].Text; name {
	case "echo", "printf", "true", "false", "test", "[", "pwd":
		return sh.asProcess(p, &state{dir: p.Dir}, func(p point) flow { return builtin(name)(p, words) }), true
	}
	return "", false
}

// IsBuiltin implements [process.Shell].
func (*Interpreter) IsBuiltin(name string) bool { return builtin(name) != nil }

// Parses implements [process.Shell].
func (*Interpreter) Parses(code string) bool {
	_, err := parseCode(code)
	return err == nil
}

// Fields implements [process.Shell].
func (sh *Interpreter) Fields(p process.Process, line string) (fields []string, ok bool) {
	var words []*syntax.Word
	ok = true
	for w, err := range newParser(syntax.LangBash).WordsSeq(strings.NewReader(line)) {
		if ok = err == nil; !ok {
			break
		}
		words = append(words, w)
	}
	p.InLine = false
	x := point{sh, &frame{proc: p, text: line}, inherit(p, "sh", 0), p.Source}.expander()
	return process.Texts(x.fields(words...)), ok
}

// Quote implements [process.Shell].
func (*Interpreter) Quote(word string) string { return Quote(word) }

// A frame is the context of a statement, which the statement cannot change.
type frame struct {
	// proc has the streams, the machine and the script. Its folder and environment come from the state.
	proc process.Process
	// text is the code that is being run.
	text string
	// testing suspends `set -e`, as in the condition of an `if`.
	testing bool
	// computed is set within eval.
	computed bool
	// writesPipe and readsPipe are the stages of a zsh pipeline, whose redirections add to the pipe.
	writesPipe, readsPipe *syntax.Stmt

	// exits and returns collect the branches that leave the shell, and the function or sourced file.
	exits, returns *flow
	loops          []*loop
}

func (f *frame) with(change func(*frame)) *frame {
	changed := *f
	change(&changed)
	return &changed
}

// asCondition returns the frame of a statement whose status is tested.
func (f *frame) asCondition() *frame {
	if f.testing {
		return f
	}
	return f.with(func(f *frame) { f.testing = true })
}

// reading returns the frame with another standard input.
func (f *frame) reading(in process.Stream) *frame {
	return f.with(func(f *frame) { f.proc.Stdin = &in })
}

// A point is one command on one branch.
type point struct {
	*Interpreter
	frame *frame
	state *state
	// source is the command as it was written.
	source string
}

// at returns the same command in another state.
func (p point) at(s *state) point {
	p.state = s
	return p
}

// proc returns the process that the shell is at this point, and that its commands start as.
func (p point) proc() process.Process {
	proc := p.frame.proc
	proc.Dir, proc.Env = p.state.dir, process.Env{Shell: p.state, Cleared: p.state.envCleared}
	proc.Source, proc.InLoop = p.source, len(p.frame.loops) > 0
	if p.state.offCourse {
		proc.Circumstance = effect.AfterFailure
	}
	return proc
}

func (p point) unknown(shape value.Shape, from ...string) string {
	return p.frame.proc.Unknown(shape, from...)
}

// unknownCode records code that the shell runs and the interpreter cannot follow.
func (p point) unknownCode(detail, cause string) { p.proc().UnknownCode(detail, cause) }

func (p point) isLocal() bool { return p.frame.proc.Remote == nil }

// deliver sends a command's output to its sink, and returns the state after it.
func (p point) deliver(output string) *state {
	if !p.proc().Deliver(output) {
		return p.state
	}
	p.Budget.Spend(len(output))
	if len(p.state.out)+len(output) > limit.ValueBytes {
		limit.Exceed("output of more than %d MB", limit.ValueBytes>>20)
	}
	return p.state.withOutput(p.state.out + output)
}
