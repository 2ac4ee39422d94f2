package agents

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/shell"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse"
)

// blockOnFailure is appended to the hook's command for an agent that has no setting to fail closed.
const blockOnFailure = ` || { echo 'guard: not run: the hook failed; see guard doctor' >&2; exit 2; }`

// blockInShOrCmd does the same in a POSIX shell and in cmd.exe.
const blockInShOrCmd = ` || (echo guard: not run: the hook failed, see guard doctor >&2 && exit 2)`

// warnOnFailure is appended for the events at which guard decides nothing. Status 2, which a crash gives too,
// would discard the user's prompt or make the agent carry on. Status 1 is only a warning.
const warnOnFailure = " || exit 1"

// Windows PowerShell has no ||. It turns any failure into status 1, so a warning needs no suffix there.
const (
	blockInPowerShell = `; if (-not $?) { [Console]::Error.WriteLine('guard: not run: the hook failed; see guard doctor'); exit 2 }`
	// ignoreFailure stands for warnOnFailure where the shell may be Git Bash or PowerShell.
	ignoreFailure = "; exit 0"
)

// cutSuffix separates a line from the suffix that guard has given it, on any system.
func cutSuffix(line string) (command, suffix string) {
	for _, suffix := range []string{blockOnFailure, blockInShOrCmd, warnOnFailure, blockInPowerShell, ignoreFailure} {
		if command, ok := strings.CutSuffix(line, suffix); ok {
			return command, suffix
		}
	}
	return line, ""
}

// A hookCommand is the command with which one agent calls guard.
type hookCommand struct {
	program, agent string
	getenv         func(string) string
	onWindows      bool
}

func (s Site) command(agent *Profile) hookCommand {
	return hookCommand{s.Program, cmp.Or(agent.hookOf, agent.Name), s.Getenv, s.OnWindows}
}

func (c hookCommand) argv() []string { return []string{c.program, "hook", c.agent} }

func (c hookCommand) String() string {
	if c.onWindows {
		return quoteForWindows(c.program) + " hook " + c.agent
	}
	return shellparse.Quote(c.argv())
}

// quoteForWindows spells a program's path so that Git Bash and PowerShell both run it, since agents use either, and
// also run each other's hooks. It quotes only parts, as in C:/"Program Files"/guard.exe: PowerShell would
// take a line that starts with a quote for a string.
func quoteForWindows(program string) string {
	parts := strings.Split(fspath.Windows.ToSlash(program), "/")
	for i, part := range parts {
		if !strings.ContainsFunc(part, needsQuotes) {
			continue
		}
		// Within double quotes, both shells expand $ and `, and PowerShell ends the string at a curly quote.
		parts[i] = strings.ReplaceAll(`"`+regexp.MustCompile("[$`“”„]+").ReplaceAllString(part, `"'$0'"`)+`"`, `""`, "")
	}
	return strings.Join(parts, "/")
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(":._-+~", r)
}

// recognise reports whether a shell line calls guard's hook. If the line does nothing else, it also returns its argv.
func (c hookCommand) recognise(line string) (argv []string, ours bool) {
	before, after, found := strings.Cut(line, " hook "+c.agent)
	self := regexp.QuoteMeta(filepath.Base(c.program))
	names := regexp.MustCompile(`(^|[/\\\s"'])(guard([._-][\w.-]+)?|` + self + `)["']?(\s|$)`)
	if !found || !names.MatchString(before) || after != "" && !strings.ContainsAny(after[:1], " ;|&'\"") {
		return nil, false
	}
	words, err := shell.Fields(before, c.getenv)
	after, _ = cutSuffix(after)
	if err != nil || len(words) == 0 || !names.MatchString(filepath.Base(words[0])) || after != "" {
		return nil, true
	}
	for flags := range slices.Chunk(words[1:], 2) {
		if len(flags) != 2 || flags[0] != "--policy" {
			return nil, true
		}
	}
	return append(words, "hook", c.agent), true
}
