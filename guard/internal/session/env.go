package session

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/agents"
)

// Drafting is the variable set for the command that drafts a task policy. If that command is itself an agent,
// guard's hook refuses all its tool calls.
const Drafting = "GUARD_DRAFTING"

// Agent returns the variable which shows that a coding agent started this process, or "".
func Agent(getenv func(string) string) string {
	for _, name := range agentVariables() {
		if getenv(name) != "" {
			return name
		}
	}
	return ""
}

// FromEnv returns the agent's session id, else $GUARD_SESSION, else "".
func FromEnv(getenv func(string) string) string {
	for _, name := range append(agents.SessionVars(), "GUARD_SESSION") {
		if id := getenv(name); id != "" {
			return id
		}
	}
	return ""
}

// WithoutAgent returns env without any agent's variables. An agent may refuse to start when it sees them.
func WithoutAgent(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(agentVariables(), name)
	})
}

func agentVariables() []string {
	return append(agents.MarkerVars(), Drafting)
}
