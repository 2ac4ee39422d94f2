package agents

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestEachAgentFileRegistersItsProfile(t *testing.T) {
	var want []string
	for _, file := range must(filepath.Glob("agent_*.go")) {
		if !strings.HasSuffix(file, "_test.go") {
			want = append(want, strings.TrimSuffix(strings.TrimPrefix(file, "agent_"), ".go"))
		}
	}
	if got := slices.Sorted(slices.Values(Names())); !slices.Equal(got, want) {
		t.Errorf("registered: %v; files: %v", got, want)
	}
	for _, agent := range All() {
		if agent.Title == "" || len(agent.programs) == 0 {
			t.Errorf("%s needs a title and a program", agent.Name)
		}
	}
}

// Every file that the agent takes hooks from must be among its protected settings, also when a variable moves it.
func TestProfilesCoverTheFilesThatHoldHooks(t *testing.T) {
	const home, project = "/home/user", "/srv/project"
	expand := strings.NewReplacer("$PROJECT", project, "$CONFIG", home+"/.config", "~", home).Replace
	for _, agent := range All() {
		moved := func(name string) string {
			isRelocation := slices.ContainsFunc(agent.Relocations, func(r Relocation) bool { return r.Variable == name })
			return textIf(isRelocation, "/moved/"+name)
		}
		asked := func(name string) string {
			if name != "XDG_CONFIG_HOME" && moved(name) == "" {
				t.Errorf("%s locates its settings by %s, which is not among its Relocations", agent.Name, name)
			}
			return moved(name)
		}
		for _, getenv := range []func(string) string{noEnv, asked} {
			setup := agent.setup(Site{Home: home, Project: project, Getenv: getenv})
			patterns := slices.Concat(agent.Paths.Settings, RelocatedSettings(moved))
			for _, file := range slices.Concat(setup.files[:], setup.others) {
				covers := func(pattern string) bool { return must(doublestar.Match(expand(pattern)+"{,/**}", file)) }
				if file != "" && !slices.ContainsFunc(patterns, covers) {
					t.Errorf("%s takes hooks from %s, which its profile does not protect", agent.Name, file)
				}
			}
		}
	}
}

func TestRewriteUsesTheProfilesKey(t *testing.T) {
	agent := claudeProfile
	agent.commandKey = "CommandLine"
	hook := hookFor("claude", func(call *Call) (Reply, error) {
		return Reply{Stance: NoOpinion, Command: call.Action.Command + " -l"}, nil
	})
	hook.Agent = &agent
	answer := hook.awaitAnswer(strings.NewReader(toolPayload("claude", "Bash", `{"CommandLine":"ls"}`)))
	if !strings.Contains(string(answer), `"updatedInput":{"CommandLine":"ls -l"}`) {
		t.Errorf("the answer is %s", answer)
	}
}
