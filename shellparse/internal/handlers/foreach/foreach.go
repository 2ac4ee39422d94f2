// Package foreach handles the programs that find or read a list of items, and run a command on them.
package foreach

import "github.com/progent-guard/guard/shellparse/internal/invoke"

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "fd", Handle: runFd},
	{Name: "find", Handle: runFind},
	{Name: "parallel", Handle: runParallel},
	{Name: "xargs", Handle: runXargs},
}
