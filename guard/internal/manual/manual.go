// Package manual generates shell completions and the man page by walking the command definitions, so that
// neither can fall behind the real flags.
package manual

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// An option is a flag in the form that documentation shows.
type option struct {
	// names include their dashes.
	names []string
	// value names what the flag takes. It is empty for a switch.
	value string
	usage string
}

func options(command *cli.Command) []option {
	var all []option
	for _, flag := range command.VisibleFlags() {
		var o option
		for _, name := range flag.Names() {
			o.names = append(o.names, "--"[:min(len(name), 2)]+name)
		}
		if documented, ok := flag.(cli.DocGenerationFlag); ok {
			o.usage = strings.ReplaceAll(documented.GetUsage(), "`", "")
			if documented.TakesValue() {
				o.value = "VALUE"
				if parts := strings.Split(documented.GetUsage(), "`"); len(parts) > 2 {
					o.value = parts[1]
				}
			}
		}
		all = append(all, o)
	}
	return all
}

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

// pageTemplate is the fixed text of the man page.
//
//go:embed guard.1.in
var pageTemplate string

// Page returns the man page, in roff.
func Page(root *cli.Command, version string) string {
	var flags, commands strings.Builder
	writeOptions(&flags, root)
	writeCommands(&commands, root.Name, root)
	return strings.NewReplacer(
		"@VERSION@", escape(version), "@USAGE@", escape(root.Usage), "@SYNOPSIS@", escape(root.UsageText),
		"@OPTIONS@\n", flags.String(), "@COMMANDS@\n", commands.String(),
	).Replace(pageTemplate)
}

func writeCommands(page *strings.Builder, path string, parent *cli.Command) {
	for _, command := range parent.VisibleCommands() {
		name := path + " " + command.Name
		synopsis := name
		if len(options(command)) > 0 {
			synopsis += " [OPTION...]"
		}
		synopsis = cmp.Or(command.UsageText, strings.TrimSpace(synopsis+" "+command.ArgsUsage))
		fmt.Fprintf(page, ".SS %s\n", escape(name))
		if synopsis != name {
			fmt.Fprintf(page, ".nf\n%s\n.fi\n.PP\n", escape(synopsis))
		}
		fmt.Fprintln(page, escape(sentence(command.Usage)))
		writeOptions(page, command)
		writeCommands(page, name, command)
	}
}

func writeOptions(page *strings.Builder, command *cli.Command) {
	for _, o := range options(command) {
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR", escape(strings.Join(o.names, ", ")))
		if o.value != "" {
			fmt.Fprintf(page, " \\fI%s\\fR", escape(o.value))
		}
		fmt.Fprintf(page, "\n%s\n", escape(sentence(o.usage)))
	}
}

func sentence(usage string) string {
	first := min(len(usage), 1)
	return strings.ToUpper(usage[:first]) + usage[first:] + "."
}

// escape quotes text for roff, so that it is not read as a request and its dashes can be copied into a shell.
func escape(text string) string {
	var out strings.Builder
	lineStart := true
	for _, r := range text {
		switch {
		case r == '\\':
			out.WriteString(`\e`)
		case r == '-':
			out.WriteString(`\-`)
		case r == '\'':
			out.WriteString(`\(aq`)
		case r == '.' && lineStart:
			out.WriteString(`\&.`)
		case r > '~':
			fmt.Fprintf(&out, `\[u%04X]`, r)
		default:
			out.WriteRune(r)
		}
		lineStart = r == '\n'
	}
	return out.String()
}
