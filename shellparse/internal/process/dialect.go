package process

import "strings"

// A Dialect is the language of a shell. That of a shell with no front end is the shell's name.
type Dialect string

// The dialects that have a front end.
const (
	Bash       Dialect = "bash"
	Zsh        Dialect = "zsh"
	PowerShell Dialect = "powershell"
	Cmd        Dialect = "cmd"
)

// DialectOf returns the dialect of the shell with this name or path, as any system spells it.
func DialectOf(program string) Dialect {
	name := strings.TrimSuffix(strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:]), ".exe")
	switch name = strings.TrimRight(name, "-.0123456789"); name {
	case "sh", "bash", "rbash", "dash", "ash", "ksh", "mksh", "yash", "posh":
		return Bash
	case "pwsh", "pwsh-preview":
		return PowerShell
	}
	return Dialect(name)
}

// ShellFor returns the action's front end for a dialect.
func (a *Analysis) ShellFor(dialect Dialect) Shell {
	if dialect == Bash {
		return a.Shell
	}
	if a.shells == nil {
		a.shells = map[Dialect]Shell{}
	}
	if a.shells[dialect] == nil {
		a.shells[dialect] = a.NewShell(dialect)
	}
	return a.shells[dialect]
}
