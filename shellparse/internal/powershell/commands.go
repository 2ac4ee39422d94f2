package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// An argument is a parameter, a value or both, as a command gets it.
type argument struct {
	// name is the parameter's, with no dash.
	name   string
	value  object
	valued bool
	// unknown is set if it may be any number of parameters and values.
	unknown bool
	// written is nil if it does not stand in the code as one argument.
	written *syntax.Argument
}

func named(name string, o object) argument { return argument{name: name, value: o, valued: true} }

func (s *session) unknownArguments(from string) argument {
	return argument{value: s.unknown(from), valued: true, unknown: true}
}

// An invocation is a command whose arguments have been evaluated.
type invocation struct {
	args []argument
	feed
	dotted bool
	// written is nil unless the command's words stand together in the code.
	written *syntax.Command
}

func (s *session) command(stage syntax.Stage, n *syntax.Command, in feed) {
	name := s.eval(n.Name.Value)
	call := invocation{feed: in, dotted: n.Dotted}
	for i := range n.Args {
		call.args = append(call.args, s.arguments(&n.Args[i])...)
	}
	if len(call.args) > limit.Fields {
		limit.Exceed("a command with more than %d arguments", limit.Fields)
	}
	if len(stage.Redirects) == 0 || len(n.Args) == 0 || stage.Redirects[0].Start >= n.Args[len(n.Args)-1].End {
		call.written = n
	}
	s.at(stage.Span)
	s.invoke(name, call)
}

func (s *session) arguments(n *syntax.Argument) (args []argument) {
	if n.Value == nil {
		return []argument{{name: n.Parameter, written: n}}
	}
	o := s.eval(n.Value)
	if !n.Splat {
		return []argument{{name: n.Parameter, value: o, valued: true, written: n}}
	}
	switch o = s.cut(o); {
	case o.kind == table:
		for i, key := range o.cell.keys {
			args = append(args, named(key, o.cell.items[i]))
		}
		if o.cell.inexact {
			args = append(args, s.unknownArguments(s.trace(o)))
		}
	case o.kind == opaque, o.kind == choice && slices.ContainsFunc(o.cell.items, func(o object) bool { return o.kind == table || o.kind == opaque }):
		args = append(args, s.unknownArguments(s.trace(o)))
	case o.kind == text && value.Known(o.text):
		args = positional(strs(strings.Split(o.text, ""))) // a string is splatted as its characters
	case !o.isNull():
		items, exact := s.items(o)
		for _, item := range items {
			if item.class == parameterClass && exact {
				args = append(args, argument{name: item.text[1:]})
			} else {
				args = append(args, argument{value: item, valued: true})
			}
		}
	}
	return args
}

// invoke runs a script block, or the command of a name.
func (s *session) invoke(command object, call invocation) {
	defer s.Budget.Descend()()
	if s.now.unreachable {
		return
	}
	var options []object
	for _, o := range command.options() {
		switch {
		case o.kind == block:
			options = append(options, o)
		case !o.isNull():
			names := s.Values.Alternatives(s.text(o))
			if len(names) > limit.Unrolled {
				names = []string{s.unknownText(value.Any, names...)}
			}
			options = append(options, strs(names)...)
		}
	}
	s.branches(len(options), func(i int) {
		if o := options[i]; o.kind == block {
			s.call(o.block, call.args, call.objects, call.dotted)
		} else if o.text != "" {
			s.lookUpCommand(o.text, call, "alias", "function")
		}
	})
}

// lookUpCommand runs what the session has defined under a name on some drives, or else the usual command.
func (s *session) lookUpCommand(name string, call invocation, drives ...string) {
	if len(drives) == 0 {
		s.usualCommand(name, call)
		return
	}
	key := drives[0] + ":" + strings.ToLower(name)
	defined, ok := lookUp(s.now.scopes, key)
	if !ok {
		s.lookUpCommand(name, call, drives[1:]...)
		return
	}
	// PowerShell's own aliases come before functions, and some cannot be replaced.
	if _, canonical := s.cmdlets.Cmdlet(name); canonical != "" && !strings.EqualFold(canonical, name) && !defined.isNull() {
		defined = s.join(defined, object{})
	}
	options := defined.options()
	call.written = nil
	s.branches(len(options), func(i int) {
		if options[i].isNull() {
			s.lookUpCommand(name, call, drives[1:]...)
		} else {
			s.invoke(options[i], call)
		}
	})
}

// unixPrograms are aliases on Windows, and programs elsewhere. legacyAliases are so only in Windows PowerShell.
const (
	unixPrograms  = "rm|rmdir|mkdir|cp|mv|ls|cat|sort|tee|diff|kill|ps|sleep|mount|man|clear|write|compare|ac|lp|cpp|start"
	legacyAliases = "curl|wget|sc"
)

// usualCommand runs a cmdlet, a script or a program.
func (s *session) usualCommand(name string, call invocation) {
	name = strings.ReplaceAll(name, "\x1b", "e") // Windows PowerShell has no escape `e
	if module, rest, qualified := strings.Cut(name, `\`); qualified && strings.Contains(rest, "-") && !strings.ContainsAny(rest, `\/.`) &&
		strings.Trim(module, ".") != "" && !strings.ContainsAny(module, ":/") && !s.process().IsDir(module) {
		name = rest
	}
	s.eachPlace(func() {
		section, canonical := s.cmdlets.Cmdlet(name)
		if section == nil || strings.ContainsAny(name, `\/.:`) || !value.Known(name) || s.isProgram(name) {
			s.external(name, call)
			return
		}
		c := s.bindCmdlet(section, canonical, call)
		switch isLegacy := match.Any(legacyAliases, name); {
		case isLegacy && (!s.windows || s.legacy == value.No) && !slices.ContainsFunc(call.args, isCmdletParameter):
			s.external(name, call)
		case isLegacy && s.legacy != value.Yes, !s.windows && name == strings.ToLower(name) && match.Any(unixPrograms, name):
			s.either(name, c, call)
		default:
			s.cmdlet(c)
		}
	})
}

// isProgram reports a name such as update-alternatives, which only looks like that of a cmdlet of some verb.
func (s *session) isProgram(name string) bool {
	p := s.process()
	return !s.cmdlets.Describes(strings.ToLower(name)) && (s.launcher.Catalog.Describes(name) || lookup.Search(p, p.Getenv("PATH"), name) != "")
}

// isCmdletParameter reports an argument such as -Recurse, which the programs that are named like aliases refuse.
func isCmdletParameter(a argument) bool {
	return len(a.name) > 3 && a.name[1:] != strings.ToUpper(a.name[1:]) && (a.name[0] < 'a' || match.Any("recurse|force|whatif|path", a.name))
}

// either runs a name that is an alias in some editions and a program in others, as each that its arguments fit.
func (s *session) either(name string, c *cmdletCall, call invocation) {
	switch {
	case slices.ContainsFunc(call.args, isCmdletParameter):
		s.cmdlet(c)
	case c.misfit && !slices.ContainsFunc(call.args, func(a argument) bool { return fspath.StartsWithDrive(a.value.text) }):
		s.external(name, call)
	default:
		s.capture(func() { s.external(name, call) }) // it prints what the cmdlet does, as text
		s.cmdlet(c)
	}
}

// external runs a script or a program.
func (s *session) external(name string, call invocation) {
	p := s.process()
	if strings.ContainsAny(name, `\/`) {
		name = s.fileName(name)
		for _, extension := range []string{".ps1", ".exe", ".cmd", ".bat"} {
			if !p.Mode(name, true).IsRegular() && p.Mode(name+extension, true).IsRegular() {
				name += extension
			}
		}
	} else if lower := strings.ToLower(name); lower != name && s.launcher.Catalog.Describes(lower) && !s.launcher.Catalog.Describes(name) {
		name = lower
	}
	if !match.Any("*.ps1", name) {
		s.program(name, call)
		return
	}
	if !strings.Contains(name, "/") {
		// A bare name is looked for on the PATH, and never in the present folder.
		found := lookup.Search(p, p.Getenv("PATH"), name)
		if found == "" && s.launcher.Catalog.Describes(s.launcher.Catalog.NameOf(name)) {
			s.program(name, call)
			return
		} else if found != "" {
			name = found
		}
	}
	s.runScript(name, call)
}

// runScript runs a file of PowerShell in this session.
func (s *session) runScript(name string, call invocation) {
	p := s.process()
	code, inside, ok := script.Open(p, name)
	if !ok || !p.Mode(name, true).IsRegular() {
		s.MayChange = true
	}
	if !ok {
		s.emit(s.unknown())
		return
	}
	defer s.keepFrame()()
	s.proc.Script, s.proc.Callers, s.script = inside.Script, inside.Callers, p.Paths.Clean(p.Abs(name))
	s.exits = s.newTarget()
	depth := len(s.now.scopes)
	if !call.dotted {
		s.now.scopes = append(slices.Clip(s.now.scopes), &scope{isScript: true})
	}
	s.runCode(code, call.args, call.objects, true)
	s.now.scopes = s.now.scopes[:depth]
	if s.now.unreachable && s.exits.arrived.unreachable {
		return
	}
	s.land(s.exits)
}

// stdin returns the standard input of a command.
func (s *session) stdin(in feed) *process.Stream {
	if in.objects == nil {
		return s.proc.Stdin
	}
	return &process.Stream{Text: s.printed(*in.objects), From: s.Log.Contained(in.start), Next: len(s.Log.All())}
}
