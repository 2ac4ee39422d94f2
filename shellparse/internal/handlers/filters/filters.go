// Package filters handles the programs that transform text, so that a list of paths can be followed through a pipeline.
package filters

import "github.com/progent-guard/guard/shellparse/internal/invoke"

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "awk", Handle: runAwk},
	{Name: "cut", Handle: runCut},
	{Name: "sed", Handle: runSed},
	{Name: "seq", Handle: runSeq},
	{Name: "tr", Handle: runTr},
}
