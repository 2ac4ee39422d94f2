// Package manual generates shell completions and the man page by walking the command definitions, so that
// neither can fall behind the real flags.
package manual

import (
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
