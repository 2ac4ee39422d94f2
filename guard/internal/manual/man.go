package manual

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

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
		if command.Description != "" {
			fmt.Fprintf(page, ".PP\n%s\n", escape(command.Description))
		}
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
