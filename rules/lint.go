package rules

import (
	"encoding/json"

	"github.com/progent-guard/guard/rules/internal/lint"
	"github.com/progent-guard/guard/shellparse"
)

// A Problem is something in a policy that its author is unlikely to have meant.
type Problem struct {
	Rule string `json:"rule"`
	// Check is "example", "reference", "shadowed", "overlap", "overruled" or "schema".
	Check string `json:"check"`
	// Warning marks a problem that leaves the rule partly working.
	Warning bool   `json:"warning"`
	Message string `json:"message"`
}

// Surroundings are what a policy is linted against. All of it is optional.
type Surroundings struct {
	// Stack has the layers in force, whose rules an `after` may name.
	Stack Stack
	// Facts and Effects are the machine, and the analysis of a shell line on it.
	// Without Effects, only the examples that are tool calls are run.
	Facts   Facts
	Effects func(line string) ([]shellparse.Effect, error)
	// Tools are checked against each `when`.
	Tools []Tool
}

// A Tool is a server's description of one of its tools.
type Tool struct {
	// Name is "server/tool", or just the tool's name if the server is not known.
	Name string
	// Schema is the JSON Schema of its arguments, if it has one.
	Schema json.RawMessage
}

// Lint returns the problems of a policy, which it treats as trusted. It runs no command.
func (p *Policy) Lint(around Surroundings) []Problem {
	tools := convert(around.Tools, func(t Tool) lint.Tool { return lint.Tool(t) })
	internal := lint.Surroundings{Stack: around.Stack.internal(), Effects: around.Effects, Tools: tools}
	if around.Facts != nil {
		internal.Facts = internalFacts{around.Facts}
	}
	return convert(lint.Check(p.internal(), internal), func(p lint.Problem) Problem { return Problem(p) })
}
