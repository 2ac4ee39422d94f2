package agents

import (
	"path/filepath"

	"github.com/progent-guard/guard/shellparse"
)

// kimi is Kimi Code. Its hooks can refuse a call, and add a note to a prompt. It runs a call that a hook asks about
// or rewrites, and ignores the answers at all other events.
type kimi struct{ defaults }

func init() { register(&kimiProfile) }

var kimiProfile = Profile{
	Name: "kimi", Title: "Kimi Code", protocol: kimi{}, programs: []string{"kimi", "kimi-code"},
	Paths: PathPatterns{
		Settings:    []string{"~/.kimi-code/config.toml"},
		Notes:       []string{"~/.kimi-code/sessions/*/*/agents/*/plans"},
		Credentials: []string{"~/.kimi-code/{config.toml,credentials/*}"},
	},
	Folder:      MovableFolder{Name: ".kimi-code", Variable: "KIMI_CODE_HOME"},
	Relocations: []Relocation{{"KIMI_CODE_HOME", []string{"config.toml"}}},
	commandKey:  "command",
	saysNothing: true, // it would add {} to the prompt
	sandboxNote: cannotRewrite,
}

func (a kimi) read(payload object, call *Call) error {
	call.Event, call.Project = claudeEvent(payload), payload.text("cwd")
	if payload.has("tool_call_id") {
		payload["tool_use_id"] = payload["tool_call_id"]
	}
	err := call.readToolCall(payload, a.tool)
	call.Action.NoRewrite, call.Action.Background = true, call.input.isTrue("run_in_background")
	return err
}

func (kimi) prompt(payload object) string { return plainText(payload["prompt"]) }

func (kimi) tool(name string, payload object) tool {
	switch name {
	case "Bash":
		return shellTool("cwd")
	case "Read", "ReadMediaFile":
		return fileTool(shellparse.OpRead, "path")
	case "Write":
		if payload.child("tool_input").text("mode") == "append" {
			return fileTool(shellparse.OpEdit, "path")
		}
		return fileTool(shellparse.OpWrite, "path")
	case "Edit":
		return fileTool(shellparse.OpEdit, "path")
	case "Grep":
		return searchTool("path", "glob", func(input object) bool { return input.text("output_mode") != "content" })
	case "FetchURL":
		return fetchTool
	case "Glob", "TodoList", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "TaskList", "TaskOutput", "WaitFor", "CronList",
		"GetGoal", "UpdateGoal", "SetGoalBudget":
		return inertTool
	}
	return prefixedOrUnknownTool(name)
}

func (kimi) answer(_ *Call, reply Reply) []byte {
	return encode(newClaudeAnswer(reply.withoutPrompts()))
}

func (kimi) audience(call *Call) audience {
	return audience{person: call.Event == Prompt, model: call.Event == Prompt}
}

func (kimi) tell(_ *Call, n note) []byte { return encode(object{"message": encode(n.text())}) }

func (kimi) setup(s Site) setup {
	home := s.folder("KIMI_CODE_HOME", ".kimi-code")
	entries := openClaudeHooks("PostToolUse", "PostToolUseFailure")
	entries.regexMatcher = true
	return setup{
		evidence: []string{home},
		files:    [2]string{UserScope: filepath.Join(home, "config.toml")},
		format:   hookTables{entries}, sample: claudeSample,
		blindSpots: []string{"Kimi Code shows what guard saved, or saw lost, only at the next prompt; see guard report"},
	}
}
