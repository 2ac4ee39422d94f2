// Package search handles grep and its like. It works out which files a search would print a line of,
// so that a search of a tree does not count as reading every secret in it.
package search

import "github.com/progent-guard/guard/shellparse/internal/invoke"

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "grep", Handle: runGrep},
	{Name: "ripgrep", Handle: runRipgrep},
}
