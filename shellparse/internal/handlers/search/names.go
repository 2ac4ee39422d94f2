package search

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
)

// WithoutValues returns the input of a filter that keeps only the names of NAME=value lines, and
// records that the filter discloses no secret. That does not hold for a file with any other line,
// such as the rest of a long value.
func WithoutValues(c *invoke.Call, input string) string {
	reads := c.InputReads()
	reshapes := func(e *effect.Effect) bool { return e.Kind == effect.Run && e != c.Effect() && !e.Command.KeepsLines }
	if !slices.ContainsFunc(reads, reshapes) {
		for _, e := range reads {
			if e.Path != "" && secrets.ReadDotenv(c.Proc, e.Resolved).Regular {
				secrets.Defer(c.Proc, []*effect.Effect{e})
			}
		}
	}
	if secrets.HoldsEnvironment(c.Proc, input) {
		return secrets.Untainted(c.Proc, input)
	}
	return input
}
