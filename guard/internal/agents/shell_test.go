package agents

import (
	"fmt"
	"testing"
)

func TestTheShellOfEachAgent(t *testing.T) {
	for _, c := range []struct{ agent, system, shell, own, want string }{
		{"claude", "darwin", "/bin/zsh", "", "[zsh]"},
		{"claude", "darwin", "/bin/zsh", "/opt/homebrew/bin/bash", "[]"},
		{"claude", "darwin", "/usr/local/bin/zsh-5.9", "/bin/guardsh", "[zsh]"},
		{"claude", "darwin", "/opt/homebrew/bin/fish", "", "[bash zsh]"},
		{"claude", "linux", "/bin/bash", "", "[]"},
		{"claude", "windows", "", "", "[]"},
		{"codex", "darwin", "/bin/zsh", "", "[zsh bash]"},
		{"codex", "windows", `C:\Program Files\Git\bin\bash.exe`, "", "[powershell]"},
		{"gemini", "darwin", "/bin/zsh", "", "[]"},
		{"gemini", "windows", "", "", "[powershell]"},
		{"copilot", "darwin", "/bin/zsh", "", "[]"},
		{"cursor", "darwin", "", "", "[bash zsh]"},
		{"opencode", "linux", "/usr/bin/zsh", "", "[zsh]"},
	} {
		agent, err := Named(c.agent)
		if err != nil {
			t.Fatal(err)
		}
		env := map[string]string{"SHELL": c.shell, "CLAUDE_CODE_SHELL": c.own}
		if got := fmt.Sprint(agent.Shell.dialects(func(name string) string { return env[name] }, c.system)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
