package manual

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

var (
	//go:embed scripts/guard.bash
	bashScript string
	//go:embed scripts/guard.zsh
	zshScript string
	//go:embed scripts/guard.fish
	fishScript string
)

// Script returns a shell's completion script. The script lists no commands itself: it calls guard, which
// answers with [Complete].
func Script(shell string) string {
	return map[string]string{"bash": bashScript, "zsh": zshScript, "fish": fishScript}[shell]
}

// Complete returns the completions of the last of words, which are the arguments typed so far. Each line is a
// candidate, a tab and its description. If there are none, the shell offers file names.
func Complete(command *cli.Command, words []string) string {
	if len(words) == 0 {
		return ""
	}
	partial, wantsValue, hasOperand := words[len(words)-1], false, false
	for _, word := range words[:len(words)-1] {
		sub := slices.IndexFunc(command.Subcommands, func(sub *cli.Command) bool { return sub.HasName(word) })
		switch {
		case wantsValue:
			wantsValue = word == "=" // Bash splits --flag=value into three words
		case word == "--", word == "-c":
			return ""
		case strings.HasPrefix(word, "-"):
			wantsValue = slices.ContainsFunc(options(command), func(o option) bool {
				return o.value != "" && slices.Contains(o.names, word)
			})
		case sub >= 0 && !hasOperand:
			command = command.Subcommands[sub]
		default:
			hasOperand = true
		}
	}
	var lines strings.Builder
	offer := func(word, usage string) {
		if strings.HasPrefix(word, partial) {
			fmt.Fprintf(&lines, "%s\t%s\n", word, usage)
		}
	}
	switch {
	case wantsValue:
	case strings.HasPrefix(partial, "-"):
		for _, o := range options(command) {
			for _, name := range o.names {
				offer(name, o.usage)
			}
		}
		offer("--help", "show help")
	case !hasOperand:
		for _, sub := range command.VisibleCommands() {
			offer(sub.Name, sub.Usage)
		}
	}
	return lines.String()
}
