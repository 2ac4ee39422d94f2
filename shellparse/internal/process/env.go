package process

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Var is a variable's value. The zero Var is one that is unset.
type Var struct {
	Value         string
	Set, Exported bool
}

// A Binding is a variable with its name.
type Binding struct {
	Name string
	Var
}

// ShellVars are the variables that a shell has set or unset, in whatever form it keeps them.
type ShellVars interface {
	Lookup(name string) (Var, bool)
	Names() []string
}

// An Env holds the variables that the action itself has changed. Others come from the
// environment that it starts with. An Env is never changed, only copied.
type Env struct {
	// Shell has those of the nearest shell above the process, if there is one.
	Shell ShellVars
	// Changes are those that programs have made since, in order.
	Changes []Binding
	// Cleared is set if the action's starting environment is not inherited.
	Cleared bool
}

// Lookup returns a variable that the action has set or unset.
func (e Env) Lookup(name string) (Var, bool) {
	for _, change := range slices.Backward(e.Changes) {
		if change.Name == name {
			return change.Var, true
		}
	}
	if e.Shell == nil {
		return Var{}, false
	}
	return e.Shell.Lookup(name)
}

// Names lists the variables that [Env.Lookup] finds, some perhaps twice.
func (e Env) Names() (names []string) {
	if e.Shell != nil {
		names = e.Shell.Names()
	}
	for _, change := range e.Changes {
		names = append(names, change.Name)
	}
	return names
}

// Export sets a variable.
func (e Env) Export(name, value string) Env {
	return e.with(Binding{name, Var{Value: value, Set: true, Exported: true}})
}

// Unset removes a variable.
func (e Env) Unset(name string) Env { return e.with(Binding{Name: name}) }

func (e Env) with(change Binding) Env {
	e.Changes = append(slices.Clip(e.Changes), change)
	return e
}

// Inherited returns a variable of the action's starting environment. A secret's value stays unknown.
func (a *Analysis) Inherited(name string) Var {
	text, ok := a.Environ[name]
	if text != "" && wellknown.IsSecretVariable(name) {
		taint := value.Taint{Kind: value.FromVariable, Name: name}
		text = a.Values.New(value.Unknown{Shape: value.Variable, Taints: []value.Taint{taint}, Address: value.AddressIn(name, text)})
	}
	return Var{Value: text, Set: ok, Exported: ok}
}

func (p Process) lookup(name string) (v Var, changed bool) {
	if v, changed = p.Env.Lookup(name); changed || p.Env.Cleared {
		return v, changed
	}
	return p.Inherited(name), false
}

// Getenv returns what a program started here finds in its environment, or "".
func (p Process) Getenv(name string) string {
	if v, _ := p.lookup(name); v.Exported {
		return v.Value
	}
	return ""
}

// Changed reports whether the action has set or unset a variable, so that a program finds another value than guard did.
func (p Process) Changed(name string) bool {
	_, changed := p.Env.Lookup(name)
	return changed && p.Getenv(name) != p.Environ[name]
}

// Variable returns a variable's value. One that is set nowhere is unknown, since the shell that
// runs the action may have more variables than guard's own process.
func (p Process) Variable(name string) string {
	if v, changed := p.lookup(name); changed || v.Set {
		return v.Value
	}
	u := value.Unknown{Shape: value.Variable, FromLine: p.Script == ""}
	if u.FromLine && wellknown.IsSecretVariable(name) && !slices.Contains(p.SetInJobs, name) {
		u.Taints = []value.Taint{{Kind: value.FromVariable, Name: name}}
	}
	return p.Values.New(u)
}

// Home returns the home folder.
func (p Process) Home() string { return p.Variable("HOME") }

// ExpandHome replaces a leading tilde, for programs that do so themselves.
func (p Process) ExpandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return p.Home() + path[1:]
	}
	return path
}

// WithDir sets the working directory to an absolute path, as it is.
func (p Process) WithDir(dir string) Process {
	if p.Env = p.Env.Export("PWD", dir); p.Dir != "" {
		p.Env = p.Env.Export("OLDPWD", p.Dir)
	}
	p.Dir = dir
	return p
}

// WithoutEnv empties the environment, as `env -i` does.
func (p Process) WithoutEnv() Process {
	p.Env = Env{Cleared: true}.Export("PWD", p.Dir)
	return p
}

// UnknownExport is set once the line has exported a variable whose name cannot be determined. No shell can name it.
const UnknownExport = "unknown export"
