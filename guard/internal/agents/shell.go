package agents

import (
	"os/exec"
	"slices"

	"github.com/progent-guard/guard/shellparse"
)

// A ShellChoice says how an agent picks the shell for its commands. The zero value is Bash everywhere.
type ShellChoice struct {
	// Variables name the shell, outside Windows. The first that names Bash or zsh counts. If none does,
	// the agent falls back on either that is installed.
	Variables []string
	// OrBash is set if a call may choose Bash instead, without telling the hook.
	OrBash bool
	// OnWindows lists the shells that it may use there, if that is not Git Bash.
	OnWindows []shellparse.Dialect
}

var (
	loginShell     = []string{"SHELL"}
	powerShellOnly = []shellparse.Dialect{shellparse.PowerShell}
)

// dialects returns those of the shells that may run a command. None means Bash.
func (c ShellChoice) dialects(getenv func(string) string, system string) []shellparse.Dialect {
	if system == "windows" {
		return c.OnWindows
	}
	if len(c.Variables) == 0 {
		return nil
	}
	for _, variable := range c.Variables {
		switch dialect := shellparse.DialectOf(getenv(variable)); {
		case dialect == shellparse.Bash:
			return nil
		case dialect == shellparse.Zsh && !c.OrBash:
			return []shellparse.Dialect{shellparse.Zsh}
		case dialect == shellparse.Zsh:
			return []shellparse.Dialect{shellparse.Zsh, shellparse.Bash}
		}
	}
	if _, err := exec.LookPath("zsh"); err != nil && system != "darwin" {
		return nil
	}
	return []shellparse.Dialect{shellparse.Bash, shellparse.Zsh}
}

// IsPOSIX reports whether every shell that may run the command can run a line from [shellparse.Quote].
func (a Action) IsPOSIX() bool {
	return !slices.ContainsFunc(a.Shells, func(dialect shellparse.Dialect) bool { return !dialect.IsPOSIX() })
}
