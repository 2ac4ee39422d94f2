// Package powershell is an abstract interpreter for PowerShell.
//
// It walks the tree of package syntax on abstract objects (object.go), whose strings are those of package
// value. A condition that cannot be decided runs both ways, and the two states are joined. Variables are merged
// there, while folders and environments stay side by side. A loop is unrolled while it is decided, and otherwise
// repeated to a fixed point. A pipeline runs one stage at a time, on all its objects.
//
// Cmdlets and .NET members are described as programs are. The interpreter binds their parameters and expands
// their paths, and package invoke applies the roles. Those that make objects or change the session also have Go
// code here (builtins.go, dotnet.go). Any other command goes to the [process.Launcher].
package powershell

import (
	"encoding/binary"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// An Interpreter runs the PowerShell code of one action, in however many sessions.
type Interpreter struct {
	launcher *invoke.Launcher
	cmdlets  *programs.Catalog
	patterns map[string]*regexp.Regexp
	// iterations counts the bodies of loops that have run, and depth the expressions that are being evaluated.
	iterations, depth int
}

// New returns an interpreter that knows these cmdlets.
func New(launcher *invoke.Launcher, cmdlets *programs.Catalog) *Interpreter {
	return &Interpreter{launcher: launcher, cmdlets: cmdlets, patterns: map[string]*regexp.Regexp{}}
}

// An edition says which PowerShell runs the code.
type edition struct {
	windows bool
	// legacy is whether it is Windows PowerShell 5.1.
	legacy value.Truth
}

func hostEdition(p process.Process) edition {
	if p.Paths.Volumes && p.Remote == nil {
		return edition{windows: true, legacy: value.Maybe}
	}
	return edition{}
}

// A session is one PowerShell process.
type session struct {
	*Interpreter
	*process.Analysis
	edition
	frame
	now state

	// epoch advances wherever branches part or meet. A cell of an earlier one may be shared between branches.
	epoch int
	// oldestChanged is the earliest epoch of a cell that the present round of a loop has changed.
	oldestChanged int
	// writes counts the changes to cells, variables and places.
	writes int
	// widening is set once a loop has been repeated so often that what still changes becomes unknown.
	widening bool
	// failed is the state in which the latest command has failed, if that differs. sure is set if it cannot fail.
	failed *state
	sure   bool
	// resumes is set once something is seen that may make the code go on after a throw.
	resumes bool

	namespaces []string
	// classes has the types that the code defines, and their methods as "*::name".
	classes map[string]bool
	// drives has the root of each drive that the code adds.
	drives map[string]string
	// assumed has the values of the variables that only Windows sets, where the code has read them elsewhere.
	assumed []string
}

// A frame is the context of a statement. It is put back when the statement ends.
type frame struct {
	// proc has the streams, the machine and the script. Its folder and environment come from the state.
	proc process.Process
	// code is the text that is being run, and script the file that holds it.
	code, script string
	// item is $_.
	item object

	exits, returns, throws *target
	loops                  []*loop
	// streams counts the enclosing pipeline stages that a later one follows.
	streams int
}

// RunLine implements [process.Shell].
func (in *Interpreter) RunLine(p process.Process, line string) error {
	script, err := syntax.Parse(line)
	if err != nil {
		return err
	}
	if p.InLine = true; !isPlainScript(script) {
		p.NoteIntricate("more than commands with constant arguments")
	}
	in.start(p, hostEdition(p), func(s *session) {
		s.code = line
		s.call(s.closure(script), nil, nil, true)
	})
	return nil
}

// Run implements [process.Shell].
func (in *Interpreter) Run(p process.Process, code process.Code) string {
	return in.run(p, hostEdition(p), code)
}

func (in *Interpreter) run(p process.Process, e edition, code process.Code) string {
	p.NoteIntricate("code for another PowerShell")
	return in.start(p, e, func(s *session) {
		if code.IsFile {
			s.script = p.Paths.Clean(p.Abs(code.Name))
		}
		var input *object
		if !p.Stdin.Inherited {
			input = &object{kind: lines, text: p.Stdin.Text}
		}
		s.runCode(code.Text, wordArguments(code.Args), input, true)
	})
}

// start runs body in a new session, and returns what that prints.
func (in *Interpreter) start(p process.Process, e edition, body func(*session)) string {
	s := &session{Interpreter: in, Analysis: p.Analysis, edition: e, frame: frame{proc: p}}
	s.now = state{scopes: []*scope{{}}, places: []place{{dir: p.Dir, startDir: p.Dir, env: &environment{outer: p.Env}}}, outputs: [][]object{nil}}
	s.exits = s.newTarget()
	s.returns = s.exits
	body(s)
	s.land(s.exits)
	if s.now.unreachable {
		return p.Unknown(value.Any)
	}
	return s.printed(s.collect(s.now.outputs[0]))
}

// runCode runs text as a script. A dotted one runs in the present scope.
func (s *session) runCode(code string, args []argument, input *object, dotted bool) {
	defer s.Budget.Descend()()
	versions := s.Values.Alternatives(code)
	if len(versions) > limit.Unrolled {
		versions = []string{s.unknownText(value.Any, code)}
	}
	s.branches(len(versions), func(i int) {
		if c := s.compile(versions[i]); c != nil {
			s.call(c, args, input, dotted)
		} else {
			s.emit(s.unknown(versions[i]))
		}
	})
}

// compile parses code that is computed or comes from a file. It reports what cannot be read, and then returns nil.
func (s *session) compile(code string) *closure {
	code = decode(code)
	s.Budget.Spend(len(code))
	// Any unknown text may hold a command of its own, whatever it looks like where it stands.
	if s.Values.Shape(code) == value.Any {
		s.unknownCode("runs code that cannot be determined", code)
		if len(strings.TrimSpace(code)) == len(value.Top) {
			return nil
		}
	}
	script, err := syntax.Parse(code)
	if err != nil {
		// PowerShell may read what this parser cannot, so that is not put down to the script that holds it.
		p, detail := s.process(), "runs PowerShell that does not parse: "
		if p.Script != "" && value.Known(code) {
			p.Script, detail = "", detail+p.Script+": "
		}
		p.UnknownCode(detail+value.Show(err.Error()), code)
		return nil
	}
	c := s.closure(script)
	c.code, c.inLine = code, false
	return c
}

// decode returns the text of a file that may start with a byte order mark.
func decode(content string) string {
	if rest, ok := strings.CutPrefix(content, "\xff\xfe"); ok {
		return fromUTF16([]byte(rest), binary.LittleEndian)
	}
	if rest, ok := strings.CutPrefix(content, "\xfe\xff"); ok {
		return fromUTF16([]byte(rest), binary.BigEndian)
	}
	return strings.TrimPrefix(content, "\uFEFF")
}

func fromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// process returns the process that the session is now, and that its commands start as.
func (s *session) process() process.Process {
	p, at := s.proc, s.now.places[0]
	if len(s.now.places) > 1 {
		at = s.merge(s.now.places)
	}
	p.Dir, p.Env = at.dir, process.Env{Shell: at.env, Cleared: at.env.outer.Cleared}
	p.InLoop = p.InLoop || len(s.loops) > 0
	if at.offCourse {
		p.Circumstance = effect.AfterFailure
	}
	return p
}

func (s *session) unknownText(shape value.Shape, from ...string) string {
	return s.proc.Unknown(shape, from...)
}

// unknownCode records code that runs, and that the interpreter cannot follow.
func (s *session) unknownCode(detail, cause string) {
	if !s.now.unreachable {
		s.process().UnknownCode(detail, cause)
	}
}

// at notes the piece of the code that is being run, for effects to quote.
func (s *session) at(span syntax.Span) {
	s.proc.Source = value.Excerpt(s.code[span.Start:min(span.End, span.Start+2*limit.SourceBytes)])
}

// keepFrame returns the function that puts the present frame back.
func (s *session) keepFrame() func() {
	before := s.frame
	return func() { s.frame = before }
}
