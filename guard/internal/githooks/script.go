package githooks

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/shell"

	"github.com/progent-guard/guard/shellparse"
)

const (
	blockBegin = "# guard: begin (version 1). `guard uninstall git` removes these lines.\n"
	blockEnd   = "# guard: end\n"
	// ownHeader starts a script that guard made, as opposed to one that it added to.
	ownHeader = "#!/bin/sh\n# Made by guard.\n"
)

var (
	blockPattern = pattern(`(?ms)^# guard: begin .*?^# guard: end\r?(\n|\z)`)
	callPattern  = pattern(`(?m)^(?:printf .*? \| )?([^#\s].*?) git-hook (\S+)`)
	shellPattern = pattern(`^#! ?(\S*/env +(-S +)?|\S*/)(ba|da|a|k|z)?sh( .*)?\n`)
)

// pattern compiles a regexp on first use, to keep it out of guard's start-up time.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// block returns the lines that call guard. They preserve the hook's standard input for the rest of the script.
func block(program, hook string) string {
	call := shellparse.Quote([]string{program, "git-hook", hook}) + ` "$@" || exit` + "\n"
	if hook == PrePush {
		call = "guard_refs=$(cat)\n" +
			`printf '%s\n' "$guard_refs" | ` + call +
			`[ -z "$guard_refs" ] || exec <<GUARD_REFS` + "\n$guard_refs\nGUARD_REFS\n"
	}
	return blockBegin + call + blockEnd
}

// chain returns the lines that run a hook which was moved to the backup folder.
func chain(backup, name string) string {
	file := shellparse.Quote([]string{filepath.Join(filepath.Base(backup), name)})
	return `kept=$(dirname "$0")/../` + file + "\n" + `[ ! -x "$kept" ] || exec "$kept" "$@"` + "\n"
}

// isShell reports whether script is a shell script. git uses the shell for a text file without a #! line.
func isShell(script string) bool {
	return shellPattern().MatchString(script) || !strings.HasPrefix(script, "#!") && !strings.Contains(script, "\x00")
}

// withBlock replaces guard's block, or inserts it at the start, since a script may exit at any point.
func withBlock(script, block string) string {
	if at := blockPattern().FindStringIndex(script); at != nil {
		return script[:at[0]] + block + script[at[1]:]
	}
	head := shellPattern().FindString(script)
	return head + block + script[len(head):]
}

func withoutBlock(script string) string {
	return blockPattern().ReplaceAllLiteralString(script, "")
}

// programIn returns the program through which a script calls guard's hook, or "".
func programIn(script, hook string) string {
	calls := callPattern().FindAllStringSubmatch(script, -1)
	i := slices.IndexFunc(calls, func(call []string) bool { return call[2] == hook })
	if i < 0 {
		return ""
	}
	words, err := shell.Fields(calls[i][1], nil)
	if err != nil || len(words) == 0 {
		return ""
	}
	if words[0] == "exec" && len(words) > 1 {
		return words[1]
	}
	return words[0]
}
