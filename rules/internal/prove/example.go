package prove

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// An Example is an effect whose paths are written as in a policy. It has the fields of rules.Example.
type Example struct {
	Effect shellparse.Effect
	After  []string
	Person bool
}

func (x Example) String() string {
	e := x.Effect
	text := string(e.Kind) + " "
	switch e.Kind {
	case shellparse.Run:
		text += e.Source
		if e.Dir != "." {
			text += " (in " + e.Dir + ")"
		}
	case shellparse.Call:
		text += e.Tool + " " + string(e.Args)
	case shellparse.Connect:
		text += "to " + e.Host
	default:
		text += e.Path
		if e.Resolved != e.Path {
			text += " (a link to " + e.Resolved + ")"
		}
	}
	if text += x.circumstances(); len(x.After) > 0 {
		text += fmt.Sprintf(" (after %s)", strings.Join(x.After, ", "))
	}
	return text
}

// Absolute returns the effect with absolute paths, for a policy in dir.
func (x Example) Absolute(dir, home string) shellparse.Effect {
	style := policy.PathStyle()
	abs := func(file string) string {
		switch {
		case file == "" || file[0] == '/':
			return style.FromSlash(file)
		case file == "~" || strings.HasPrefix(file, "~/"):
			return home + style.FromSlash(file[1:])
		}
		return style.Join(dir, strings.TrimPrefix(file, string(policy.AtProject)))
	}
	e := x.Effect
	e.Dir, e.Path, e.Resolved = abs(e.Dir), abs(e.Path), abs(e.Resolved)
	if e.Command != nil {
		command := *e.Command
		command.File, e.Command = abs(command.File), &command
	}
	return e
}

// decisionBy judges the example by one policy and the built-in rules, on an empty machine.
func (x Example) decisionBy(p *policy.Policy) policy.Decision {
	stack, machine := policy.Stack{{Policy: p, Kind: policy.User}}, EmptyMachine{p.Dirs[0], x.After, x.Person}
	// The judge fails only if LayersAbove does.
	judgement, _ := judge.Action(stack, machine, []shellparse.Effect{x.Absolute(machine.Project, emptyHome)})
	return judgement.Decision
}

// MatchedBy reports whether a user's rule certainly matches the example.
func (x Example) MatchedBy(r *policy.Rule) bool {
	machine := EmptyMachine{r.Policy.Dirs[0], x.After, x.Person}
	return judge.New(nil, machine).Match(r, &judge.Target{Effect: x.Absolute(machine.Project, emptyHome)}) == judge.Yes
}

// EmptyMachine implements [judge.Facts] for a machine with no files, symlinks or unsaved work.
type EmptyMachine struct {
	Project string
	Matched []string // earlier in the session
	Person  bool
}

const emptyHome = "/home/user"

func (m EmptyMachine) Folders() policy.Folders {
	return policy.Folders{
		Project: m.Project, Home: emptyHome, Config: emptyHome + "/.config", State: emptyHome + "/.local/state",
	}
}

func (m EmptyMachine) Place(file string) policy.Place {
	switch style := policy.PathStyle(); {
	case style.Within(file, m.Project):
		return policy.Project
	case slices.ContainsFunc(wellknown.TempFolders(), func(dir string) bool { return style.Within(file, dir) }):
		return policy.Temp
	case style.Within(file, emptyHome+"/.cache"):
		return policy.Cache
	}
	return policy.Outside
}

func (m EmptyMachine) Who() policy.Who {
	if m.Person {
		return policy.Person
	}
	return policy.Agent
}

func (EmptyMachine) Branch(string) string                     { return "" }
func (m EmptyMachine) Woken() []string                        { return m.Matched }
func (EmptyMachine) Loses(shellparse.Effect) bool             { return false }
func (EmptyMachine) Ignored(string) bool                      { return false }
func (EmptyMachine) Resolve(file string) string               { return file }
func (EmptyMachine) Lstat(string) (fs.FileInfo, error)        { return nil, fs.ErrNotExist }
func (EmptyMachine) ReadDir(string) ([]fs.DirEntry, error)    { return nil, fs.ErrNotExist }
func (EmptyMachine) LayersAbove(string) (policy.Stack, error) { return nil, nil }
