package agents

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// copilot is the GitHub Copilot CLI. It has two payload formats. A hook registered under Claude Code's event
// names gets Claude Code's keys and tool names, with Copilot's own arguments.
type copilot struct{ defaults }

func init() { register(&copilotProfile) }

var copilotProfile = Profile{
	Name: "copilot", Title: "Copilot CLI", protocol: copilot{}, rank: 4, programs: []string{"copilot"},
	SessionVars: []string{"COPILOT_AGENT_SESSION_ID"},
	MarkerVars:  []string{"COPILOT_CLI"},
	Paths: PathPatterns{
		Settings: []string{
			"~/.copilot/{config.json,settings.json,hooks/*}",
			"$PROJECT/.github/{hooks/*.json,copilot/settings{,.local}.json}",
		},
		Notes:       []string{"~/.copilot/session-state"},
		Credentials: []string{"~/.copilot/config.json"},
	},
	Folder:      MovableFolder{Name: ".copilot", Variable: "COPILOT_HOME"},
	Relocations: []Relocation{{"COPILOT_HOME", []string{"config.json", "settings.json", "hooks"}}},
	KeepsDir:    true,
	commandKey:  "command",
	missesNote:  audience{person: true},
}

// borrows recognises the payloads that Copilot sends to Claude Code's hooks, which it also runs.
func (copilot) borrows(owner string, payload object) bool {
	return owner == "claude" && payload.has("timestamp") &&
		(!payload.has("transcript_path") || payload.has("stop_reason"))
}

func (copilot) result(payload object) (tool, args, output string) {
	return payload.first("tool_name", "toolName"), payload.first("tool_input", "toolArgs"),
		payload.first("tool_response", "tool_result", "toolResult", "tool_output", "error")
}

func (a copilot) read(payload object, call *Call) error {
	sessionKey, nameKey, inputKey := "sessionId", "toolName", "toolArgs"
	switch {
	case payload.has("hook_event_name"):
		sessionKey, nameKey, inputKey = "session_id", "tool_name", "tool_input"
		call.Event = eventOf(payload, "PreToolUse", "UserPromptSubmit", "PostToolUse", "Stop")
	case payload.has("toolResult") || payload.has("error"):
		call.Event = PostTool
	case payload.has("prompt") && !payload.has(nameKey):
		call.Event = Prompt
	case payload.has("stopReason") && !payload.has(nameKey):
		call.Event = TurnEnd
	}
	call.skipNotification(payload, "<system_notification>")
	err := call.readCommon(payload, sessionKey)
	if call.Project, call.asks = call.Action.Dir, asksUnlessRewritten; err != nil || !call.hasTool() {
		return err
	}
	name, err := call.toolName(payload, nameKey)
	if err != nil {
		return err
	}
	input := payload[inputKey]
	if text := payload.text(inputKey); strings.HasPrefix(text, "{") {
		input = json.RawMessage(text)
	} else if text != "" && (name == "apply_patch" || name == "Edit") {
		name, input = "apply_patch", encode(object{"input": input})
	}
	err = call.readTool(name, input, a.tool(name, call))
	// A command that outlasts its initial wait is left running too.
	_, _, output := a.result(payload)
	call.Action.Background = call.Action.Command != "" && (call.input.text("mode") == "async" ||
		call.input.isTrue("detach") || strings.Contains(output, " is still running after "))
	return err
}

func (a copilot) tool(name string, call *Call) tool {
	switch name {
	case "bash", "Bash":
		return shellTool("")
	case "powershell":
		return powerShellTool
	case "view", "Read":
		return fileTool(shellparse.OpRead, "path", "file_path")
	case "create", "Write":
		return fileTool(shellparse.OpWrite, "path", "file_path")
	case "edit", "Edit":
		return fileTool(shellparse.OpEdit, "path", "file_path")
	case "apply_patch":
		return patchTool("input")
	case "grep", "rg", "Grep":
		return searchTool("paths", "glob", byOutputMode)
	case "web_fetch", "WebFetch":
		return fetchTool
	case "sql", "session_store_sql":
		return scratchDatabase(name)
	case "glob", "Glob", "read_bash", "list_bash", "report_intent", "update_todo", "TodoWrite", "ask_user",
		"AskUserQuestion", "task_complete":
		return inertTool
	}
	if !strings.Contains(name, "-") {
		return unknownTool(name)
	}
	return namedTool(mcpNames(name, "-", a.servers(call))...)
}

// scratchDatabase is a tool that queries the session's own SQLite file, where dropping a table loses no work.
// A query that reaches other files is judged as any database tool's.
func scratchDatabase(name string) tool {
	return func(c *Call) error {
		query := c.input.text("query")
		if regexp.MustCompile(`(?is)\battach\b.*['"].*\bas\b|\bvacuum\b.*\binto\b`).MatchString(query) {
			return namedTool(name)(c)
		}
		c.Action.Effects = []shellparse.Effect{{Kind: shellparse.Call, Source: name, Dir: c.Action.Dir, Tool: name, Args: encode(c.input)}}
		return nil
	}
}

// servers lists the MCP servers that are built in or configured.
func (copilot) servers(call *Call) []string {
	s := Site{Home: call.getenv(system.HomeVariable), Project: call.Project, Getenv: call.getenv}
	servers := []string{"github-mcp-server"}
	user := filepath.Join(copilotHome(s), "mcp-config.json")
	for _, file := range []string{user, s.inProject(".mcp.json"), s.inProject(".github/mcp.json")} {
		servers = append(servers, slices.Sorted(maps.Keys(settingsIn(file).child("mcpServers")))...)
	}
	return servers
}

func copilotHome(s Site) string { return s.folder("COPILOT_HOME", ".copilot") }

func (copilot) answer(call *Call, reply Reply) []byte {
	// A call that could not be read may be VS Code's, so it is refused in both shapes.
	if call.input == nil && reply.Stance == Block {
		return encode(struct {
			Decision string `json:"permissionDecision"`
			Reason   string `json:"permissionDecisionReason"`
			claudeAnswer
		}{"deny", reply.Text, newClaudeAnswer(reply)})
	}
	return encode(struct {
		Decision string `json:"permissionDecision,omitempty"`
		Reason   string `json:"permissionDecisionReason,omitempty"`
		Args     object `json:"modifiedArgs,omitempty"`
		Context  string `json:"additionalContext,omitempty"`
	}{reply.Stance.permission(), reply.reason(), call.rewritten(reply), reply.note()})
}

// tell puts a progress line before the answer, since Copilot shows the person nothing else.
func (copilot) tell(_ *Call, n note) []byte { return copilotAnswer(nil, n) }

// replace knows that Copilot takes no replacement for the error of a failed tool.
func (copilot) replace(call *Call, masked json.RawMessage, n note) []byte {
	result, err := parseObject(masked)
	if err != nil || call.payload.has("error") {
		return nil
	}
	return copilotAnswer(object{
		"resultType":       encode(cmp.Or(result.first("resultType", "result_type"), "success")),
		"textResultForLlm": encode(result.first("textResultForLlm", "text_result_for_llm")),
	}, n)
}

func copilotAnswer(result object, n note) []byte {
	answer := encode(struct {
		Result  object `json:"modifiedResult,omitempty"`
		Context string `json:"additionalContext,omitempty"`
	}{result, n.model})
	if n.person == "" {
		return answer
	}
	progress := object{"type": encode("progress"), "message": encode(n.person)}
	return slices.Concat(encode(progress), []byte("\n"), answer)
}

// copilotHooks is also VS Code's format. Only that needs the suffix: Copilot blocks on any failure.
func copilotHooks() hooksFile {
	return hooksFile{
		events:    []string{"preToolUse"},
		followed:  followedEvents{"userPromptSubmitted", []string{"postToolUse", "postToolUseFailure"}, "agentStop"},
		versioned: true, commandKey: "bash", windowsKey: "powershell", timeoutKey: "timeoutSec", timeoutUnit: time.Second,
		suffix: blockOnFailure,
	}
}

func (copilot) setup(s Site) setup {
	home, project := copilotHome(s), s.inProject(".github/hooks")
	user, config := filepath.Join(home, "hooks"), filepath.Join(home, "config.json")
	return setup{
		evidence: []string{home, project, s.inProject(".github/copilot")},
		files:    [2]string{filepath.Join(project, "guard.json"), filepath.Join(user, "guard.json")},
		others:   append(filesIn(project, ".json"), filesIn(user, ".json")...),
		format:   copilotHooks(),
		sample:   `{"toolName":"bash","toolArgs":{"command":%s}}`,
		steps:    [2]string{"trust this folder in Copilot CLI, or it skips the project's hooks"},
		obstacles: func(r Registration) []string {
			problems := append(switchedOff("disableAllHooks", "true", r.File), switchedOff("disableAllHooks", "true",
				s.inProject(".github/copilot/settings.local.json"), s.inProject(".github/copilot/settings.json"),
				s.inProject(".claude/settings.local.json"), s.inProject(".claude/settings.json"),
				filepath.Join(home, "settings.json"), config)...)
			onlyForVSCode := !exists(config) && !onPath("copilot") && s.Uses(&vscodeProfile)
			if filepath.Dir(r.File) == project && !onlyForVSCode && !s.projectIsIn(settingsIn(config).list("trustedFolders")...) {
				problems = append(problems, "Copilot CLI does not trust this folder, so it skips its hooks")
			}
			return problems
		},
		blindSpots: []string{
			"text typed into a running program is judged as a line of Bash, whatever reads it",
			"it cannot be stopped: after a terminate, each of its calls is refused",
		},
	}
}
