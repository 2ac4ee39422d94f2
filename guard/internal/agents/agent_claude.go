package agents

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/shellparse"
)

// claude is Claude Code.
type claude struct{ defaults }

func init() { register(&claudeProfile) }

var claudeProfile = Profile{
	Name: "claude", Title: "Claude Code", protocol: claude{}, rank: 1, programs: []string{"claude"},
	SessionVars: []string{"CLAUDE_CODE_SESSION_ID"},
	MarkerVars:  []string{"CLAUDECODE"},
	Shell:       ShellChoice{Variables: []string{"CLAUDE_CODE_SHELL", "SHELL"}},
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT,~}/.claude/settings{,.local}.json", "~/.claude.json",
			"/etc/claude-code", "/Library/Application Support/ClaudeCode", "$DRIVE/{Program Files,ProgramData}/ClaudeCode",
		},
		NestedSettings: []string{"$PROJECT/**/.claude/settings{,.local}.json"},
		Notes:          []string{"~/.claude/{plans,todos,projects/*/memory}"},
		Credentials:    []string{"~/.claude/.credentials.json", "~/.claude.json"},
	},
	Folder:      MovableFolder{Name: ".claude", Variable: "CLAUDE_CONFIG_DIR"},
	Relocations: []Relocation{{"CLAUDE_CONFIG_DIR", []string{"settings.json", "settings.local.json", ".claude.json"}}},
	KeepsDir:    true,
	commandKey:  "command",
	sandboxNote: "it prompts for every command until its permissions allow Bash({guard} --sandbox --ticket:*); " +
		"its other rules then decide as before",
}

func (a claude) read(payload object, call *Call) error {
	call.Event = claudeEvent(payload)
	call.skipNotification(payload, "<task-notification>")
	call.Project = call.getenv("CLAUDE_PROJECT_DIR")
	if call.getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0" && payload.text("permission_mode") != "dontAsk" {
		call.asks = asksAlways
	}
	err := call.readToolCall(payload, a.tool)
	// A command also moves to the background when it times out, or when the user sends it there.
	call.Action.Background = payload.text("tool_name") == "Monitor" || call.input.isTrue("run_in_background") ||
		call.Action.Command != "" && payload.child("tool_response").has("backgroundTaskId")
	return err
}

func claudeEvent(payload object) Event {
	return eventOf(payload, "PreToolUse", "UserPromptSubmit", "PostToolUse", "Stop")
}

func (claude) tool(name string, payload object) tool {
	switch name {
	case "Bash":
		return shellTool("")
	case "Monitor":
		if socket := payload.child("tool_input").child("ws"); socket.has("url") {
			return func(c *Call) error {
				if c.Action.URLs = socket.list("url"); c.input.has("command") {
					return shellTool("")(c)
				}
				return nil
			}
		}
		return shellTool("")
	case "PowerShell":
		return powerShellTool
	case "Read":
		return fileTool(shellparse.OpRead, "file_path")
	case "Write":
		return fileTool(shellparse.OpWrite, "file_path")
	case "Edit", "MultiEdit":
		return fileTool(shellparse.OpEdit, "file_path")
	case "NotebookEdit":
		return fileTool(shellparse.OpEdit, "notebook_path")
	case "Grep":
		return searchTool("path", "glob", byOutputMode)
	case "WebFetch":
		return fetchTool
	case "Skill":
		return loadingTool(name, (*loading).calledSkill)
	case "Agent", "Task":
		return loadingTool(name, (*loading).calledSubagent)
	case "CronCreate", "ScheduleWakeup":
		return loadingTool(name, (*loading).scheduledPrompt)
	case "Workflow":
		return loadingTool(name, (*loading).workflow)
	case "ExitWorktree":
		return exitWorktree
	case "ReportFindings", "Projects": // their paths only label text
		return func(c *Call) error {
			err := namedTool(name)(c)
			if path := c.input.text("local_path"); path != "" {
				c.Action.Files = []shellparse.FileOp{{Op: shellparse.OpRead, Path: path}}
			}
			return err
		}
	case "Glob", "LS", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "ToolSearch",
		"AskUserQuestion", "EnterPlanMode", "ExitPlanMode":
		return inertTool
	}
	if joined, ok := strings.CutPrefix(name, "mcp__"); ok {
		return namedTool(mcpNames(joined, "__", payload.child("mcp_server").list("name"))...)
	}
	return unknownTool(name)
}

// claudeAnswer is also Codex's format. Add no keys: Codex runs the action if it finds one that it does not know.
type claudeAnswer struct {
	Continue      *bool  `json:"continue,omitempty"`
	StopReason    string `json:"stopReason,omitempty"`
	SystemMessage string `json:"systemMessage,omitempty"`
	Output        struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision,omitempty"`
		Reason   string `json:"permissionDecisionReason,omitempty"`
		Input    object `json:"updatedInput,omitempty"`
		Context  string `json:"additionalContext,omitempty"`
	} `json:"hookSpecificOutput"`
}

// claudeApproval is the commonest answer, which is kept encoded to save time.
const claudeApproval = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow"}}`

func newClaudeAnswer(reply Reply) claudeAnswer {
	answer := claudeAnswer{SystemMessage: reply.note()}
	answer.Output.Event, answer.Output.Decision = "PreToolUse", reply.Stance.permission()
	answer.Output.Reason, answer.Output.Context = reply.reason(), reply.note()
	return answer
}

func (claude) answer(call *Call, reply Reply) []byte {
	// A rule approves a command, not leaving the agent's own sandbox or acting before the user has accepted a plan.
	if reply.Stance == Approve && (call.input.isTrue("dangerouslyDisableSandbox") || call.payload.text("permission_mode") == "plan") {
		reply.Stance = NoOpinion
	}
	if reply == (Reply{Stance: Approve}) {
		return []byte(claudeApproval)
	}
	answer := newClaudeAnswer(reply)
	answer.Output.Input = call.rewritten(reply)
	if reply.Stance == Stop {
		answer.Continue, answer.StopReason = new(false), reply.Text
	}
	return encode(answer)
}

// replace knows that Claude Code ignores a replacement for the error of a failed tool.
func (claude) replace(call *Call, masked json.RawMessage, n note) []byte {
	if !call.payload.has("tool_response") {
		return nil
	}
	type output struct {
		Event   string          `json:"hookEventName"`
		Output  json.RawMessage `json:"updatedToolOutput"`
		Context string          `json:"additionalContext,omitempty"`
	}
	return encode(struct {
		SystemMessage string `json:"systemMessage,omitempty"`
		Output        output `json:"hookSpecificOutput"`
	}{n.person, output{"PostToolUse", masked, n.model}})
}

// claudeHooks is the format of Claude Code's settings, and of Codex's hooks.json.
func claudeHooks(postTool ...string) hooksFile {
	return hooksFile{
		events: []string{"PreToolUse"}, followed: followedEvents{"UserPromptSubmit", postTool, "Stop"},
		grouped: true, commandKey: "command", timeoutKey: "timeout", timeoutUnit: time.Second,
		failClosed: object{"onFailure": encode("block")},
	}
}

// openClaudeHooks is that format for an agent that has no setting to fail closed.
func openClaudeHooks(postTool ...string) hooksFile {
	f := claudeHooks(postTool...)
	f.failClosed, f.suffix, f.alwaysPOSIX = nil, blockInShOrCmd, true
	return f
}

const claudeSample = `{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":%s}}`

func claudeManagedSettings(s Site) []string {
	if s.OnWindows {
		return []string{filepath.Join(cmp.Or(s.Getenv("ProgramFiles"), `C:\Program Files`), "ClaudeCode", "managed-settings.json")}
	}
	return []string{"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"}
}

// claudeSettings returns the settings files in order of precedence: the managed, the local, the project's and the user's.
func claudeSettings(s Site) []string {
	return append(claudeManagedSettings(s), s.inProject(".claude/settings.local.json"), s.inProject(".claude/settings.json"),
		filepath.Join(s.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"))
}

func (claude) setup(s Site) setup {
	home := s.folder("CLAUDE_CONFIG_DIR", ".claude")
	managed, all := claudeManagedSettings(s), claudeSettings(s)
	local, project, user := all[len(managed)], all[len(managed)+1], all[len(managed)+2]
	format := claudeHooks("PostToolUse", "PostToolUseFailure")
	format.allowsBOM, format.usesGitBash = true, true
	return setup{
		evidence: []string{home, s.inProject(".claude")},
		files:    [2]string{project, user}, others: append([]string{local}, managed...), format: format,
		sample: claudeSample,
		obstacles: func(r Registration) []string {
			if slices.Contains(managed, r.File) {
				return switchedOff("disableAllHooks", "true", managed...)
			}
			return slices.Concat(
				switchedOff("disableAllHooks", "true", all...),
				switchedOff("allowManagedHooksOnly", "true", managed...),
				s.variablesSet("CLAUDE_CODE_SIMPLE"),
			)
		},
		blindSpots: []string{
			"`claude --bare` runs no hooks",
			"the project's hooks are read only where Claude Code is started at its top",
			"a skill's commands are not judged if you type its /name, or if it is from --add-dir or --plugin-dir outside the project",
		},
	}
}
