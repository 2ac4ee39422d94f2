package shellparse

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/bash"
	"github.com/progent-guard/guard/shellparse/internal/cmd"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/othershell"
	"github.com/progent-guard/guard/shellparse/internal/powershell"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs/catalog"
)

// A Dialect is the language of a shell. Code in any but those below, such as "fish", is unknown code
// unless it is plain words. For a name that is no known shell's, plain words are unknown code too.
type Dialect string

// The dialects that the analysis reads.
const (
	Bash       Dialect = "bash" // also sh, dash and ksh
	Zsh        Dialect = "zsh"
	PowerShell Dialect = "powershell"
	Cmd        Dialect = "cmd"
)

// DialectOf returns the dialect of the shell with this name or path, such as "/bin/zsh" or "pwsh.exe".
func DialectOf(shell string) Dialect { return Dialect(process.DialectOf(shell)) }

// IsPOSIX reports whether the dialect quotes and joins commands as sh does, so that it can run a line from [Quote].
func (d Dialect) IsPOSIX() bool { return d == Bash || d == Zsh }

// AnalyseLineAs is [AnalyseLine] for a line that a shell of any of these dialects may run. The result
// covers each reading, and it is an error if one of them does not parse. With no dialect, the line is Bash.
func AnalyseLineAs(w World, dir, line string, dialects ...Dialect) (Result, error) {
	if len(dialects) == 0 {
		dialects = []Dialect{Bash}
	}
	all := Result{ChangesNothing: true}
	for _, dialect := range dialects {
		reading, err := analyse(w, dir, func(a analysis) error {
			if len(line) > limit.LineBytes {
				limit.Exceed("a line of more than %d MB", limit.LineBytes>>20)
			}
			if err := a.first.ShellFor(process.Dialect(dialect)).RunLine(a.first, line); err != nil {
				return fmt.Errorf("the line does not parse as %s: %w", dialect, err)
			}
			return nil
		})
		if err != nil {
			return reading, err
		}
		all.Effects = append(all.Effects, without(reading.Effects, all.Effects)...)
		all.ChangesNothing = all.ChangesNothing && reading.ChangesNothing
		all.analyses = append(all.analyses, reading.analyses...)
		all.LeavesRunning = all.LeavesRunning || reading.LeavesRunning
	}
	return all, nil
}

// without drops the effects that an earlier reading has too, and gives that one their origins.
func without(effects, earlier []Effect) []Effect {
	if len(earlier) == 0 {
		return effects
	}
	candidates := make(map[effectKey][]*Effect, len(earlier))
	for i, e := range earlier {
		key := keyOf(e)
		candidates[key] = append(candidates[key], &earlier[i])
	}
	return slices.DeleteFunc(effects, func(e Effect) bool {
		for _, other := range candidates[keyOf(e)] {
			if alike(e, *other) {
				other.origins = append(other.origins, e.origins...)
				return true
			}
		}
		return false
	})
}

// An effectKey holds enough of an effect that few unlike ones share it.
type effectKey struct {
	kind                            Kind
	source, dir, path, host, detail string
	start                           int
	argv                            string
}

func keyOf(e Effect) effectKey {
	key := effectKey{kind: e.Kind, source: e.Source, dir: e.Dir, path: e.Path, host: e.Host, detail: e.Detail}
	if e.Command != nil {
		key.argv = strings.Join(e.Command.Argv, " ")
		if e.Command.site != nil {
			key.start = e.Command.site.Start
		}
	}
	return key
}

// alike reports whether no rule can tell two effects apart. One with a filter is like no other.
func alike(a, b Effect) bool {
	a.plain, a.origins, b.plain, b.origins = nil, nil, nil, nil
	return reflect.DeepEqual(a, b)
}

// newShell returns the front end of a dialect other than Bash, whose interpreter is posix.
func newShell(dialect process.Dialect, posix *bash.Interpreter) process.Shell {
	launcher := posix.Launcher.(*invoke.Launcher)
	switch dialect {
	case process.Zsh:
		return bash.NewZsh(posix.Analysis)
	case process.PowerShell:
		return powershell.New(launcher, catalog.Cmdlets)
	case process.Cmd:
		return cmd.Shell{}
	}
	if launcher.Catalog.Spec(string(dialect)).Handler != "shell" {
		return othershell.Unknown{Shell: othershell.Shell(dialect)}
	}
	return othershell.Shell(dialect)
}
