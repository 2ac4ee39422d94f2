package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

// Circumstances are the conditions of a rule on how an effect comes about. The zero value holds for every effect.
type Circumstances struct {
	// Target has globs, in lower case, on the names of what a command or a tool acts on.
	Target *glob.List
	// Env has conditions on a command's variables.
	Env []FlagCondition
	// Branch has globs on the branch that the effect commits or pushes to, or else on the one checked out.
	Branch *glob.List
	Who    Who
	// Direct says whether the line itself must name the command, or a script or task must run it.
	Direct *bool
}

// Always reports whether there is no condition.
func (c *Circumstances) Always() bool {
	return c.Target == nil && c.Env == nil && c.Branch == nil && c.Who == "" && c.Direct == nil
}

// MeetsGitHooks reports whether a command rule also meets the git command that calls a hook. A hook binds people too,
// so that takes a key which says for whom or where. It can neither rewrite the command nor tell whether it is direct.
func (r *Rule) MeetsGitHooks() bool {
	return (r.Only.Branch != nil || r.Only.Who != "") && r.Only.Direct == nil && r.Decision != Substitute
}

// DeclaresArguments reports whether r has a judge key.
func (r *Rule) DeclaresArguments() bool { return r.Tool != nil && r.Tool.Judge != nil }

// Who says whose actions a rule binds. It is empty for everyone's.
type Who string

// The values of the key who.
const (
	Agent  Who = "agent"
	Person Who = "person"
)

// An Argument names an argument of a tool, and says what it holds.
type Argument struct{ Name, Holds string }

// argumentContents are the values in the table of the key judge.
var argumentContents = []string{"shell", "powershell", "python", "javascript", "sql", "read", "write", "delete", "url"}

func (c *Circumstances) readKeys(keys *tomlmap.Reader, kind Kind) {
	tomlmap.Field(keys, "branch", &c.Branch, decodeBranches)
	tomlmap.Field(keys, "who", &c.Who, decodeWho)
	if kind == CommandKind || kind == ToolKind {
		tomlmap.Field(keys, "target", &c.Target, decodeTargets)
	}
	if kind == CommandKind {
		tomlmap.Field(keys, "env", &c.Env, decodeEnv)
		tomlmap.Field(keys, "direct", &c.Direct, decodeOptionalBool)
	}
}

// decodeNames takes one or more globs, none of them blank, and puts each in its canonical form.
func decodeNames(value any, canonical func(string) string) (*glob.List, error) {
	patterns, err := decodeNonBlank(value)
	list := new(glob.List)
	for _, pattern := range patterns {
		if err := list.Add(canonical(pattern)); err != nil {
			return nil, err
		}
	}
	return list, err
}

func decodeNonBlank(value any) ([]string, error) {
	texts, err := tomlmap.Texts[string](value)
	if slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return nil, errors.New("a pattern is empty")
	}
	return texts, err
}

func decodeTargets(value any) (*glob.List, error) { return decodeNames(value, strings.ToLower) }

func decodeBranches(value any) (*glob.List, error) {
	return decodeNames(value, func(name string) string { return strings.TrimPrefix(name, "refs/heads/") })
}

func decodeWho(value any) (Who, error) {
	if value != string(Agent) && value != string(Person) {
		return "", errors.New(`expected "agent" or "person"; leave it out for both`)
	}
	return Who(value.(string)), nil
}

func decodeEnv(value any) ([]FlagCondition, error) {
	table, err := tomlmap.As[tomlmap.Table](value, `a table, as in env = { STAGE = "live" }`)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if name == "" || strings.HasPrefix(name, "-") || strings.ContainsAny(name, "$%=*?[{ \t") {
			return nil, fmt.Errorf("%q is not the name of a variable; write it without $ or wildcards", name)
		}
		if table[name] == "" {
			return nil, fmt.Errorf("an empty variable counts as not set: write %s = false", name)
		}
	}
	return decodeFlags(table)
}

func decodeArguments(value any) (arguments []Argument, err error) {
	table, err := tomlmap.As[tomlmap.Table](value, `a table, as in judge = { script = "shell" }`)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		holds, _ := table[name].(string)
		if !slices.Contains(argumentContents, holds) {
			return nil, fmt.Errorf("%q takes one of %s", name, strings.Join(argumentContents, ", "))
		}
		arguments = append(arguments, Argument{name, holds})
	}
	return arguments, err
}
