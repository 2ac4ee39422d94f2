package guard

import (
	"slices"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/shellparse"
)

// markDisguised states the consequence SkipHooks on a commit or push from which the line hides that an agent runs it,
// if a rule depends on that. git's hooks also look at the processes above them, but a command can detach from those.
func (ev *evaluation) markDisguised(effects []shellparse.Effect) {
	for i := range effects {
		e := &effects[i]
		if e.Guessed || e.Remote != "" || !callsGitHook(e.Command) || !ev.scope.Stack.TellsAgentsApart() {
			continue
		}
		for _, marker := range agents.MarkerVars() {
			mayBeEmpty := func(text string) bool { return text == "" || text == shellparse.Unknown }
			if ev.engine.getenv(marker) != "" && slices.ContainsFunc(e.Getenv(marker), mayBeEmpty) {
				e.Does, e.Detail = append(e.Does, shellparse.SkipHooks), "hides "+marker+" from git's hooks"
				break
			}
		}
	}
}

func callsGitHook(c *shellparse.Command) bool {
	return c != nil && c.Program == "git" && len(c.Words) > 0 && slices.Contains([]string{"commit", "push", "rebase"}, c.Words[0].Text)
}
