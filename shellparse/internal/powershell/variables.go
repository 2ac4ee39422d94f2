package powershell

import (
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const scopeNames = "|local|private|variable|using|workflow|script|global"

func isScope(name string) bool { return name == "" || match.Any(scopeNames, name) }

// scopeOf returns the position of the scope that a modifier such as "script" names.
func (s *session) scopeOf(modifier string) int {
	at := len(s.now.scopes) - 1
	for at > 0 && (modifier == "global" || modifier == "script" && !s.now.scopes[at].isScript) {
		at--
	}
	return at
}

func (s *session) read(v *syntax.Variable) object {
	switch name := strings.ToLower(v.Name); {
	case v.Scope == "env":
		return str(s.getenv(v.Name))
	case v.Scope == "function", v.Scope == "alias":
		if o, ok := lookUp(s.now.scopes, v.Scope+":"+name); ok {
			return o
		}
		return s.unknown()
	case isScope(v.Scope):
		return s.variable(v.Scope, name)
	}
	// ${C:\notes.txt} is the content of that file.
	return s.capture(func() { s.cmdletNamed("Get-Content", named("LiteralPath", str(v.Scope+":"+v.Name))) })
}

// variable returns a variable by its name in lower case.
func (s *session) variable(modifier, name string) object {
	if name == "_" || name == "psitem" {
		return s.item
	}
	if o, ok := s.constant(name); ok {
		return o
	}
	if o, ok := lookUp(s.now.scopes[:s.scopeOf(modifier)+1], name); ok {
		return o
	}
	if o, ok := s.automatic(name); ok {
		return o
	}
	if s.proc.Script != "" {
		return object{}
	}
	// The agent's session may have it from an earlier call.
	return s.join(object{}, object{kind: opaque, text: s.unknownText(value.Variable)})
}

// constant returns a variable that code cannot set. It goes on after trying to, with the old value.
func (s *session) constant(name string) (object, bool) {
	switch name {
	case "null":
		return object{}, true
	case "true", "false":
		return boolOf(name == "true"), true
	case "home":
		if s.windows {
			return str(s.getenv("USERPROFILE")), true
		}
		return str(s.process().Home()), true
	case "pid":
		return s.someNumber(), true
	case "?", "iswindows", "islinux", "ismacos", "iscoreclr":
		return s.boolean(value.Maybe), true
	case "host", "error", "psversiontable", "pshome", "executioncontext", "psculture", "psedition", "psstyle":
		return s.unknown(), true
	}
	return object{}, false
}

func (s *session) automatic(name string) (object, bool) {
	switch name {
	case "pwd":
		return s.location(), true
	case "lastexitcode":
		return s.someNumber(), true
	case "psscriptroot", "pscommandpath":
		if name == "psscriptroot" && s.script != "" {
			return str(s.Paths.Dir(s.script)), true
		}
		return str(s.script), true
	case "myinvocation":
		command := s.record([]string{"Path", "Definition", "Source", "Name"}, str(s.script), str(s.script), str(s.script), str(s.Paths.Base(s.script)))
		invocation := s.record([]string{"MyCommand"}, command)
		invocation.cell.inexact, command.cell.inexact = true, true
		return invocation, true
	case "profile":
		return s.profile("CurrentUserCurrentHost"), true
	case "psdefaultparametervalues":
		defaults := s.newTable(hashtableClass)
		s.set("global", name, defaults)
		return defaults, true
	case "matches", "pscmdlet", "foreach", "switch", "this", "stacktrace", "outputencoding":
		return s.unknown(), true
	}
	return s.unknown(), strings.HasSuffix(name, "preference")
}

// profile returns the path of one of the scripts that PowerShell starts with.
func (s *session) profile(which string) object {
	home, _ := s.constant("home")
	dir := home.text + "/.config/powershell/"
	if s.legacy == value.Yes {
		dir = home.text + "/Documents/WindowsPowerShell/"
	} else if s.windows {
		dir = home.text + "/Documents/PowerShell/"
	}
	if match.Any("AllUsers*", which) {
		dir = s.unknownText(value.Any) + "/"
	}
	if match.Any("*AllHosts", which) {
		return str(dir + "profile.ps1")
	}
	return str(dir + "Microsoft.PowerShell_profile.ps1")
}

func (s *session) location() object {
	var dirs []object
	for _, at := range s.now.places {
		if at.drive != "" {
			dirs = append(dirs, str(at.drive))
		} else {
			dirs = append(dirs, object{kind: file, class: folderClass, text: at.dir})
		}
	}
	return s.oneOf(dirs)
}

func (s *session) write(v *syntax.Variable, o object) {
	switch name := strings.ToLower(v.Name); {
	case v.Scope == "env":
		s.setenv(v.Name, o)
	case v.Scope == "function", v.Scope == "alias":
		s.define(v.Scope, name, o)
	case isScope(v.Scope):
		s.set(v.Scope, name, o)
	default:
		s.cmdletNamed("Set-Content", named("LiteralPath", str(v.Scope+":"+v.Name)), named("Value", o))
	}
}

// set binds a name, which is in lower case, in the scope that a modifier names.
func (s *session) set(modifier, name string, o object) {
	switch name {
	case "null":
		return
	case "_", "psitem":
		s.item = s.join(s.item, o) // the frame is not part of a branch's state
		return
	case "erroractionpreference":
		s.resumes = s.resumes || !match.Any("Stop|Continue", s.text(o))
	}
	at := s.scopeOf(modifier)
	old := s.now.scopes[at]
	s.Budget.Spend(entryCost * len(old.names))
	s.now.scopes = replaced(s.now.scopes, at, &scope{with(old.names, name, o), old.isScript})
	s.writes++
}

// define sets a function or an alias, whose name may start with a scope.
func (s *session) define(drive, name string, o object) {
	if !value.Known(name) {
		s.unknownCode("defines a command whose name cannot be determined", name)
		return
	}
	modifier, rest, scoped := strings.Cut(strings.ToLower(name), ":")
	if !scoped {
		modifier, rest = "", modifier
	}
	if drive == "function" && o.kind != block && !o.isNull() {
		o = s.blockFrom(s.text(o))
	}
	s.set(modifier, drive+":"+rest, o)
}

// setNamed sets a variable whose name is computed. If that is unknown, any may have changed.
func (s *session) setNamed(modifier, name string, o object) {
	name = strings.ToLower(name)
	if value.Known(name) && !hasWildcard(name) {
		s.set(modifier, name, o)
		return
	}
	for _, other := range s.variableNames() {
		if matchWildcard(value.Fill(name, "*"), other, false) {
			s.set(modifier, other, s.join(s.variable("", other), o))
		}
	}
}

func (s *session) variableNames() (names []string) {
	for _, in := range s.now.scopes {
		names = slices.AppendSeq(names, maps.Keys(in.names))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.Contains(name, ":") })
}

// getenv returns a variable of the environment. One that is set nowhere is probably empty.
func (s *session) getenv(name string) string {
	if !value.Known(name) {
		return secrets.DumpEnvironment(s.process())
	}
	var values []string
	for _, at := range s.now.places {
		p := s.proc
		p.Env = process.Env{Shell: at.env, Cleared: at.env.outer.Cleared}
		found := process.WindowsVariable(p, name)
		if _, changed := p.Env.Lookup(name); !changed && s.Environ[name] == "" {
			if !value.Known(found) && p.Script != "" {
				found = s.Values.OneOf([]string{"", found})
			} else if !s.windows && value.Known(found) && !slices.Contains(s.assumed, found) {
				s.assumed = append(s.assumed, found)
			}
		}
		values = append(values, found)
	}
	return s.Values.OneOf(values)
}

func (s *session) setenv(name string, o object) {
	content := s.text(o)
	if !value.Known(name) {
		s.setenvUnknown(name, content)
		return
	}
	// Programs' descriptions know variables by their usual names, and Windows ignores case.
	if upper := strings.ToUpper(name); s.windows || upper == "PATH" {
		name = upper
	}
	s.move(func(at *place) {
		s.Budget.Spend(entryCost * len(at.env.own))
		at.env = at.env.with(name, process.Var{Value: content, Set: content != "", Exported: content != ""})
	})
}

// setenvUnknown sets the variables of a dotenv file, if that is where the name comes from.
func (s *session) setenvUnknown(name, content string) {
	s.MayChange = true
	if names := s.Values.Alternatives(name); value.AllKnown(names) {
		for _, name := range names {
			s.setenv(name, str(s.joinText(s.getenv(name), content)))
		}
		return
	}
	p, followed := s.process(), false
	for _, taint := range s.Values.Summary(name).Taints {
		if taint.Kind == value.DeferredFile {
			settings := secrets.ReadDotenv(p, taint.Name)
			for _, name := range settings.Names {
				s.setenv(name, str(secrets.ValueFrom(p, taint.Name, name, settings)))
			}
			followed = true
		}
	}
	if !followed {
		p.DiscloseDeferred(content)
	}
}

// environmentEntries lists the variables whose names match, with those that an agent's shell may have besides.
func (s *session) environmentEntries(pattern string) (entries []object) {
	p := s.process()
	entry := func(name, content string) {
		entries = append(entries, s.record([]string{"Name", "Key", "Value"}, str(name), str(name), str(content)))
	}
	if value.Known(pattern) && !hasWildcard(pattern) {
		entry(pattern, s.getenv(pattern))
		return entries
	}
	names := slices.Concat(slices.Collect(maps.Keys(s.Environ)), p.Env.Names(), wellknown.TypicalSecretVariables)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch {
		case !matchWildcard(value.Fill(pattern, "*"), name, false):
		case wellknown.IsSecretVariable(name):
			entry(name, secrets.DumpEnvironment(p))
		default:
			entry(name, p.Variable(name))
		}
	}
	entry(s.unknownText(value.Name), s.unknownText(value.Any))
	return entries
}

// assign stores a value in a variable, a property, an element, or several of those.
func (s *session) assign(to syntax.Node, o object) {
	defer s.descend()()
	switch to := to.(type) {
	case *syntax.Variable:
		s.write(to, o)
	case *syntax.Cast:
		s.assign(to.Operand, s.cast(to.Type, o))
	case *syntax.Paren:
		if line, ok := to.Inner.(*syntax.Pipeline); ok {
			s.assign(line.Stages[0].Node, o)
		}
	case *syntax.Array:
		items, exact := s.items(o)
		for i, part := range to.Items {
			switch rest := items[min(i, len(items)):]; {
			case !exact:
				s.assign(part, s.oneOf(items))
			case i < len(to.Items)-1:
				s.assign(part, s.output(rest[:min(1, len(rest))], true))
			default:
				s.assign(part, s.output(rest, true))
			}
		}
	case *syntax.Index:
		s.store(to.Of, s.eval(to.At), o)
	case *syntax.Member:
		if name := s.eval(to.Name); !to.Static {
			s.store(to.Of, name, o)
		} else if match.Any("CurrentDirectory", s.text(name)) {
			s.setStartDir(o)
		}
	default:
		s.unknownCode("assigns to something that is not a variable", "")
	}
}

// store sets a property or an element of what an expression gives.
func (s *session) store(of syntax.Node, key, o object) {
	if v, ok := of.(*syntax.Variable); ok && isScope(v.Scope) {
		if held := s.read(v); held.kind == lines {
			s.write(v, s.cut(held))
		}
	}
	s.each(s.eval(of), func(holder object) object {
		at, isIndex := key.int()
		switch {
		case holder.kind == table:
			s.putKey(holder.cell, s.text(key), o)
		case holder.kind == list && isIndex && !holder.cell.inexact && at >= 0 && at < len(holder.cell.items):
			s.put(holder.cell, at, o)
		case holder.kind == list:
			s.add(holder.cell, []object{o}, false)
		case holder.kind == file:
			for _, path := range s.Values.Alternatives(holder.text) {
				if p := s.process(); !value.Known(path) || p.Mode(path, true) != overlay.Missing {
					p.Touch(process.Edit, path)
				}
			}
		default:
			s.MayChange = true
			s.taintRoot(of, o)
		}
		return object{}
	})
}

// taintRoot notes that objects have gone into an unknown one, on the variable by which an expression reaches that.
func (s *session) taintRoot(n syntax.Node, added ...object) {
	t := s.trace(added...)
	for u := s.Values.Summary(t); len(u.Taints) > 0 || u.Downloaded; {
		switch part := n.(type) {
		case *syntax.Member:
			n = part.Of
		case *syntax.Index:
			n = part.Of
		case *syntax.Variable:
			if isScope(part.Scope) {
				s.write(part, s.unknown(s.trace(s.read(part)), t))
			}
			return
		default:
			s.process().Disclose(t)
			return
		}
	}
}
