package agents

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/progent-guard/guard/shellparse"
)

// blockOnFailure is appended to the hook's command for an agent that has no setting to fail closed.
const blockOnFailure = ` || { echo 'guard: not run: the hook failed; see guard doctor' >&2; exit 2; }`

// A hookCommand is the command with which one agent calls guard.
type hookCommand struct {
	program, agent string
	getenv         func(string) string
	follows        Follows
}

func (s Site) command(agent *Profile) hookCommand {
	return hookCommand{s.Program, agent.Name, s.Getenv, s.Follows}
}

func (c hookCommand) argv() []string { return []string{c.program, "hook", c.agent} }

func (c hookCommand) String() string { return shellparse.Quote(c.argv()) }

// recognise reports whether a shell line calls guard's hook. If the line does nothing else, it also returns its argv.
func (c hookCommand) recognise(line string) (argv []string, ours bool) {
	before, after, found := strings.Cut(line, " hook "+c.agent)
	self := regexp.QuoteMeta(filepath.Base(c.program))
	names := regexp.MustCompile(`(^|[/\s"'])(guard([._-][\w.-]+)?|` + self + `)["']?(\s|$)`)
	if !found || !names.MatchString(before) || after != "" && !strings.ContainsAny(after[:1], " ;|&'\"") {
		return nil, false
	}
	words, err := shell.Fields(before, c.getenv)
	if err != nil || len(words) == 0 || !names.MatchString(filepath.Base(words[0])) ||
		after != "" && after != blockOnFailure {
		return nil, true
	}
	for flags := range slices.Chunk(words[1:], 2) {
		if len(flags) != 2 || flags[0] != "--policy" {
			return nil, true
		}
	}
	return append(words, "hook", c.agent), true
}
