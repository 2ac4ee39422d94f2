package cmd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// builtin returns a builtin that the interpreter runs itself, or nil. It gets all that follows its name.
func builtin(name string) func(p point, rest string) []state {
	switch name {
	case "call":
		return point.call
	case "cd", "chdir":
		return point.cd
	case "echo":
		return point.echo
	case "endlocal":
		return point.endlocal
	case "exit":
		return point.exit
	case "goto":
		return point.goTo
	case "path":
		return point.setPath
	case "popd":
		return point.popd
	case "pushd":
		return point.pushd
	case "set":
		return point.set
	case "setlocal":
		return point.setlocal
	case "shift":
		return point.shift
	case "start":
		return point.start
	case "break", "cls", "color", "pause", "prompt", "rem", "title", "ver", "verify", "vol":
		return func(p point, _ string) []state { return p.done() }
	}
	return nil
}

func (p point) echo(rest string) []state {
	if rest == "" || rest[0] == ' ' && match.Any("on|off|", strings.TrimSpace(rest)) {
		return p.done()
	}
	return p.printing(rest[1:] + "\n").done()
}

func (p point) set(rest string) []state {
	rest = strings.TrimLeft(rest, " \t")
	var kind byte
	if match.Any("/a*|/p*", rest) {
		kind, rest = rest[1]|' ', strings.TrimLeft(rest[2:], " \t")
	}
	if inner, isQuoted := strings.CutPrefix(rest, `"`); isQuoted {
		if rest = inner; strings.Contains(inner, `"`) {
			rest = inner[:strings.LastIndexByte(inner, '"')]
		}
	}
	name, text, assigns := strings.Cut(rest, "=")
	switch {
	case kind == 'a':
		return p.calculate(unquote(rest))
	case !assigns:
		return p.printVariables(strings.TrimSpace(name))
	case !value.Known(name):
		for _, known := range p.Names() { // it may be any that starts like it
			if strings.HasPrefix(known, strings.ToUpper(name[:value.IndexUnknown(name)])) && known != "PWD" {
				before, _ := p.variable(known)
				p = p.setting(known, p.proc.Values.Join(before, text))
			}
		}
		return p.done()
	case kind == 'p':
		input := p.proc.Values.Force(p.proc.Input())
		line := linesOf(input)[0]
		if line == "" { // the variable stays as it is
			return p.printing(text).ending(value.No)
		}
		return p.printing(text).setting(name, line).ending(value.Maybe)
	}
	return p.setting(name, text).done()
}

// calculate gives a number to each variable that an expression assigns.
func (p point) calculate(expressions string) []state {
	for expression := range strings.SplitSeq(expressions, ",") {
		parts := strings.Split(expression, "=")
		for i, name := range parts[:len(parts)-1] {
			number := p.proc.Unknown(value.Name)
			bare := strings.Trim(name, " \t()+-*/%&|^<>")
			if n, err := strconv.ParseInt(strings.TrimSpace(parts[i+1]), 0, 32); err == nil && bare == strings.TrimSpace(name) {
				number = strconv.FormatInt(n, 10)
			}
			p = p.setting(bare, number)
		}
	}
	return p.done()
}

// printVariables lists the variables whose names start with a prefix.
func (p point) printVariables(prefix string) []state {
	proc := p.process()
	output := proc.Unknown(value.Any)
	if !value.Known(prefix) || slices.ContainsFunc(secrets.EnvironmentLines(proc), func(line string) bool { return match.Any(prefix+"*", line) }) {
		output = secrets.DumpEnvironment(proc)
	} else if text, _ := p.variable(prefix); !value.Known(text) {
		output = proc.Unknown(value.Any, text)
	}
	return p.printing(output).ending(value.Maybe)
}

func (p point) setPath(rest string) []state {
	if rest = strings.TrimLeft(rest, " \t="); rest == "" {
		return p.printVariables("PATH")
	}
	return p.setting("PATH", rest).done()
}

// maxLocals is how deep cmd nests setlocal in one call.
const maxLocals = 32

func (p point) setlocal(rest string) []state {
	if p.batch == nil || len(p.locals)-p.batch.outerLocals >= maxLocals {
		return p.done()
	}
	p.locals = append(slices.Clip(p.locals), &state{dir: p.dir, variables: p.variables, inherited: p.inherited, delayed: p.delayed})
	if match.Any("*delayedexpansion*", rest) {
		p.delayed = match.Any("*enabledelayedexpansion*", rest)
	}
	return p.done()
}

func (p point) endlocal(string) []state {
	if p.batch != nil && len(p.locals) > p.batch.outerLocals {
		p.state = p.leavingLocal()
	}
	return p.done()
}

// leavingLocal undoes all since the last setlocal, a change of folder too.
func (s state) leavingLocal() state {
	last := len(s.locals) - 1
	saved := s.locals[last]
	s.dir, s.variables, s.delayed, s.locals = saved.dir, saved.variables, saved.delayed, s.locals[:last]
	return s
}

func (p point) shift(rest string) []state {
	if p.batch == nil {
		return p.done()
	}
	if match.Any("*/2*|*/3*|*/4*|*/5*|*/6*|*/7*|*/8*", rest) {
		p.proc.UnknownCode("shifts only some of the arguments", "")
	}
	p.shifted = min(p.shifted+1, len(p.batch.arguments))
	return p.done()
}

func (p point) goTo(rest string) []state {
	if p.batch != nil {
		p.jump = labelOf(rest)
	}
	if match.Any(":eof", strings.Trim(rest, delimiters)) && p.batch != nil {
		p.jump = endOfFile
	}
	return p.done()
}

func (p point) exit(rest string) []state {
	if p.jump = exitShell; p.batch != nil && match.Any("*/b*", rest) {
		p.jump = endOfFile
	}
	p.errorLevel = ""
	return p.ending(value.Maybe)
}

// call runs a label or any command, after it has expanded the variables once more.
func (p point) call(rest string) (ends []state) {
	rest = strings.TrimLeft(p.expandPercents(rest), delimiters)
	if !strings.HasPrefix(rest, ":") {
		return p.execute(rest)
	}
	if p.batch == nil {
		return p.ending(value.No)
	}
	name, arguments := cutToken(rest, delimiters)
	for _, line := range p.targets(labelOf(name), 0) {
		ends = append(ends, p.callAt(*p.batch, line, name, arguments)...)
	}
	return value.OrElse(ends, p.ending(value.No)...)
}

// start runs a command in a new window, or opens a document. Its first argument in quotes is the window's title.
func (p point) start(rest string) []state {
	inner, hasTitle, waits := p, false, false
	for {
		token, after := cutToken(rest, " \t")
		switch lower := strings.ToLower(token); {
		case strings.HasPrefix(token, `"`) && !hasTitle:
			hasTitle = true
		case lower == "/d", lower == "/node", lower == "/affinity", lower == "/machine":
			if token, after = cutToken(after, " \t"); lower == "/d" {
				inner.dir = p.process().InDir(p.path(unquote(token))).Dir
			}
		case strings.HasPrefix(lower, `/d"`), strings.HasPrefix(lower, "/d") && driveOf(lower[2:]) != "":
			inner.dir = p.process().InDir(p.path(unquote(token[2:]))).Dir
		case strings.HasPrefix(token, "/") && !strings.ContainsAny(token[1:], `/\`):
			waits = waits || lower == "/wait" || lower == "/w"
		default:
			p.proc.LeavesRunning = p.proc.LeavesRunning || !waits
			inner.proc.Stdout, inner.proc.Stdin, inner.batch = process.Shown, &process.Stream{Inherited: true}, nil
			inner.open(unquote(token), rest)
			p.ranProgram, p.errorLevel = true, ""
			return p.ending(value.Maybe)
		}
		rest = after
	}
}

// open runs what start was given. An address, a folder or a document goes to the program that Windows has for it.
func (p point) open(name, line string) {
	isDocument := strings.Contains(p.proc.Paths.Base(p.path(name)), ".") && p.findProgram(name) == "" && !hasProgramExtension(name)
	switch own, _ := p.cutBuiltin(line); {
	case name == "":
	case own != "":
		p.eval(line)
	case value.Known(name) && (isDocument || p.process().IsDir(p.path(name))), strings.Contains(name, "://"):
		p.process().Exec(process.Words("explorer.exe", name))
	default:
		p.execute(line)
	}
}
