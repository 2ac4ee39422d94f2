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
		if slices.Contains(agents.Programs(), programOf(p.Argv)) || p.Env != nil && slices.ContainsFunc(p.Env(), func(pair string) bool {
			name, text, _ := strings.Cut(pair, "=")
			return text != "" && slices.Contains(markers, name)
		}) {
			return true
		}
	}
	return false
}

// AgentShell says what shows that this is an agent's shell, or returns "". That is a variable or, for the agents
// that set none, their program above this process.
func AgentShell(getenv func(string) string) string {
	if marker := Agent(getenv); marker != "" {
		return marker + " is set"
	}
	for p := range system.Ancestors() {
		if name := programOf(p.Argv); slices.Contains(agents.UnmarkedPrograms(), name) {
			return "it runs under " + name
		}
	}
	return ""
}

// programOf returns the name of the program or script that a process runs. npm packages hide theirs behind a dot.
func programOf(argv []string) string {
	for _, word := range argv {
		name := strings.TrimPrefix(filepath.Base(word), ".")
		if name = strings.TrimSuffix(name, filepath.Ext(name)); name != "node" && name != "bun" && !strings.HasPrefix(word, "-") {
			return name
		}
	}
	return ""
}
