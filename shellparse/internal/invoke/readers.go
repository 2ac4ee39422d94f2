package invoke

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	// plainVariables may be exported to a program that only reads. They choose how it prints, or what a compiler builds for.
	plainVariables = "PWD|OLDPWD|LANG|LANGUAGE|LC_*|TZ|TERM|COLUMNS|LINES|CI|NO_COLOR|FORCE_COLOR|CLICOLOR*|GIT_OPTIONAL_LOCKS|GIT_TERMINAL_PROMPT|" +
		"RUST_BACKTRACE|RUST_LOG|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|CGO_ENABLED|GOOS|GOARCH"
	// cacheVariables name the folder of a tool's cache. An approved command may be given one in a temp folder.
	cacheVariables = "GOCACHE GOLANGCI_LINT_CACHE RUFF_CACHE_DIR MYPY_CACHE_DIR"
	// pagerVariables may be exported to turn the pager off.
	pagerVariables = "PAGER|GIT_PAGER|GH_PAGER"
	// potentVariables can make a program run other code. They count even where the line does not export
	// them, since the shell may act on them or have exported them before.
	potentVariables = "GIT_*|LD_*|DYLD_*|BASH_ENV|BASH_CMDS|BASH_ALIASES|EXECIGNORE|*PAGER|*_CONFIG_PATH"
	// maxVariables keeps the check of each command's variables short.
	maxVariables = 64
)

// changesNothing reports whether a call is known to only read and print, by its program's description.
func changesNothing(c *Call) bool {
	return describedAsReader(c) && runsAsUsual(c.Proc, c.Words[0].Text)
}

func describedAsReader(c *Call) bool {
	argv := process.Texts(c.Words)
	argv[0] = c.Paths.Base(argv[0])
	uncertain := func(index int) programs.Uncertain { return uncertainty(c.Values, c.Words[index]) }
	return c.Catalog.Describes(argv[0]) && c.Args.ChangesNothing(argv, uncertain)
}

// runsAsUsual reports whether a name runs the usual program here, with no variable that could alter what it does.
func runsAsUsual(p process.Process, name string) bool {
	_, onPath := lookup.Program(p, name)
	return onPath && p.Remote == nil && hasUsualVariables(p)
}

func hasUsualVariables(p process.Process) bool {
	names := p.Env.Names()
	return len(names) <= maxVariables && !slices.ContainsFunc(names, func(name string) bool {
		switch v, _ := p.Env.Lookup(name); {
		case name == "PWD", !v.Set, match.Any(plainVariables, name):
			return false
		case match.Any(pagerVariables, name):
			return v.Value != "" && v.Value != "cat"
		default:
			return v.Exported || name == strings.ToUpper(name) && match.Any(potentVariables, name)
		}
	})
}

// uncertainty says what a word may be besides one operand, or one flag of a known name. It computes no lazy value.
func uncertainty(values *value.Table, w process.Word) programs.Uncertain {
	if value.Known(w.Text) {
		return programs.Uncertain{}
	}
	if choices := values.First(w.Text).Choices; len(choices) > 0 && len(w.Text) == len(value.Top) {
		mayBeFlag := slices.ContainsFunc(choices, func(choice string) bool {
			return !value.Known(choice) || choice == "" || choice[0] == '-' || w.Splits && strings.ContainsAny(choice, " \t\n*?[")
		})
		return programs.Uncertain{Flag: mayBeFlag, Several: w.Splits}
	}
	name, _, _ := strings.Cut(w.Text, "=")
	isNamedFlag := strings.HasPrefix(name, "--") && value.Known(name)
	return programs.Uncertain{Flag: w.Splits || value.StartsUnknown(w.Text) || w.Text[0] == '-' && !isNamedFlag, Several: w.Splits}
}
