package session

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/system"
)

// UnderAgent reports whether a coding agent is behind this process. A command can unset the variables that show
// it, so the processes above this one count too: by the variables that they started with, and by their programs.
func UnderAgent(getenv func(string) string) bool {
	if Agent(getenv) != "" || FromEnv(getenv) != "" {
		return true
	}
	markers := append(agentVariables(), "GUARD_SESSION")
	for p := range system.Ancestors() {
		if isAgentProgram(p.Argv) || p.Env != nil && slices.ContainsFunc(p.Env(), func(pair string) bool {
			name, text, _ := strings.Cut(pair, "=")
			return text != "" && slices.Contains(markers, name)
		}) {
			return true
		}
	}
	return false
}

func isAgentProgram(argv []string) bool {
	for _, word := range argv {
		name := strings.TrimSuffix(filepath.Base(word), filepath.Ext(word))
		if name != "node" && name != "bun" && !strings.HasPrefix(word, "-") {
			return slices.Contains(agents.Programs(), name)
		}
	}
	return false
}
