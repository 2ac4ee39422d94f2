package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/shellparse"
)

// cursor is Cursor, implemented from its documentation. Only preToolUse can rewrite a command, and that event
// does not enforce "ask". The other events have not been tested, so guard never relies on Cursor to ask.
type cursor struct{ defaults }

func init() { register(&cursorProfile) }

var cursorProfile = Profile{
	Name: "cursor", Title: "Cursor", protocol: cursor{}, rank: 5, programs: []string{"cursor", "cursor-agent"},
	MarkerVars: []string{"CURSOR_AGENT"},
	Shell:      ShellChoice{Variables: loginShell, OnWindows: powerShellOnly},
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT,~}/.cursor/hooks.json", "/etc/cursor", "/Library/Application Support/Cursor", "$DRIVE/ProgramData/Cursor",
		},
		Notes: []string{"~/.cursor/plans"},
	},
	KeepsDir:   true,
	commandKey: "command",
	missesNote: audience{model: true},
	noOpinion:  `{"permission":"allow"}`,
	sandboxNote: "only preToolUse can rewrite a command; " +
		"a hook on beforeShellExecution refuses them all, unless best effort is on",
}

// borrows recognises the payloads that Cursor sends to Claude Code's hooks, which it also runs.
func (cursor) borrows(owner string, payload object) bool {
	return owner == "claude" && payload.has("cursor_version")
}

func (a cursor) read(payload object, call *Call) error {
	if err := call.readCommon(payload, "conversation_id"); err != nil {
		return err
	}
	for _, root := range payload.list("workspace_roots") {
		if root = call.nativePath(root); call.Project == "" || spelling.OnHost().Within(call.Action.Dir, filepath.Clean(root)) {
			call.Project = root
		}
	}
	call.Action.Dir = cmp.Or(call.Action.Dir, call.Project)
	event := payload.text("hook_event_name")
	switch event {
	case "beforeShellExecution":
		call.Action.NoRewrite, call.input = true, payload
		return shellTool("")(call)
	case "beforeReadFile":
		call.input = payload
		return fileTool(shellparse.OpRead, "file_path")(call)
	case "afterMCPExecution":
		call.Event = Other
	default:
		call.Event = eventOf(payload, "preToolUse", "beforeSubmitPrompt", "postToolUse", "stop")
	}
	if !call.hasTool() {
		return nil
	}
	name, err := call.toolName(payload, "tool_name")
	if err != nil {
		return err
	}
	input := payload["tool_input"]
	if text := payload.text("tool_input"); text != "" {
		input = json.RawMessage(text)
	}
	read := a.tool(name, call)
	name, isMCP := strings.CutPrefix(name, "MCP:")
	if event == "beforeMCPExecution" {
		server := payload.text("mcp_server_name")
		read, isMCP = namedTool(textIf(server != "", server+"/")+name), true
	}
	if isMCP {
		call.callID = "" // beforeMCPExecution has none
	}
	err = call.readTool(name, input, read)
	call.Action.Background = call.input.isTrue("is_background")
	return err
}

func (cursor) tool(name string, call *Call) tool {
	switch name {
	case "Shell":
		return cursorShell
	case "Read":
		return fileTool(shellparse.OpRead, "file_path", "path")
	case "Write":
		return fileTool(shellparse.OpWrite, "file_path", "path")
	case "Edit", "StrReplace":
		return fileTool(shellparse.OpEdit, "file_path", "path")
	case "Delete":
		return fileTool(shellparse.OpDelete, "file_path", "path")
	case "Grep":
		return func(c *Call) error {
			if !c.input.has("file_path") {
				return searchTool("path", "glob", nil)(c)
			}
			if err := searchTool("file_path", "glob", nil)(c); err != nil || c.input.text("path") == "" {
				return err
			}
			return searchTool("path", "glob", nil)(c)
		}
	case "WebFetch":
		return fetchTool
	}
	name, isMCP := strings.CutPrefix(name, "MCP:")
	if isMCP && !call.borrowed && call.Event == PreTool {
		return inertTool // beforeMCPExecution follows, and names the server
	}
	if isMCP {
		return namedTool(name)
	}
	return unknownTool(name)
}

// cursorShell takes the folder from working_directory, as documented, or from cwd, as Cursor 3.9 sends it.
func cursorShell(c *Call) error {
	documented, sent := c.input.text("working_directory"), c.input.text("cwd")
	if documented != "" && sent != "" && c.absolute(documented) != c.absolute(sent) {
		return errors.New("working_directory and cwd differ")
	} else if sent != "" {
		return shellTool("cwd")(c)
	}
	return shellTool("working_directory")(c)
}

// answer always has a permission, which Cursor's documentation requires. It has none for "no opinion", but
// by its forum an allow leaves Cursor's own prompts in place.
func (cursor) answer(call *Call, reply Reply) []byte {
	reply = reply.withoutQuestions()
	return encode(struct {
		Permission   string `json:"permission"`
		UserMessage  string `json:"user_message,omitempty"`
		AgentMessage string `json:"agent_message,omitempty"`
		Input        object `json:"updated_input,omitempty"`
	}{cmp.Or(reply.Stance.permission(), "allow"), reply.Text, reply.Text, call.rewritten(reply)})
}

// audience follows Cursor's documentation, in which only a refusal has a message for the person.
func (cursor) audience(call *Call) audience {
	return audience{model: call.payload.text("hook_event_name") == "postToolUse"}
}

func (cursor) tell(_ *Call, n note) []byte {
	return encode(object{"additional_context": encode(n.model)})
}

// replace follows Cursor's documentation, in which only an MCP tool's result can be replaced. The payload has that
// as JSON in a string.
func (cursor) replace(call *Call, masked json.RawMessage, n note) []byte {
	result, err := parseObject([]byte(plainText(masked)))
	if err != nil || call.payload.text("hook_event_name") != "postToolUse" || !strings.HasPrefix(call.payload.text("tool_name"), "MCP:") {
		return nil
	}
	return encode(struct {
		Result  object `json:"updated_mcp_tool_output"`
		Context string `json:"additional_context,omitempty"`
	}{result, n.model})
}

func (cursor) setup(s Site) setup {
	home := filepath.Join(s.Home, ".cursor")
	return setup{
		evidence: []string{home, s.inProject(".cursor")},
		files:    [2]string{s.inProject(".cursor/hooks.json"), filepath.Join(home, "hooks.json")},
		format: hooksFile{
			events:    []string{"preToolUse", "beforeMCPExecution"},
			followed:  followedEvents{"beforeSubmitPrompt", []string{"postToolUse", "postToolUseFailure"}, "stop"},
			versioned: true, comments: true, allowsBOM: true,
			commandKey: "command", timeoutKey: "timeout", timeoutUnit: time.Second,
			failClosed: object{"failClosed": encode(true)},
		},
		sample: `{"hook_event_name":"preToolUse","tool_name":"Shell","tool_input":{"command":%s}}`,
		steps:  [2]string{"trust this workspace in Cursor, or it skips the project's hooks"},
		blindSpots: []string{
			"guard's support is built from Cursor's documentation, and has not been run against it",
			"it needs an answer of allow or deny, so a release that lets allow skip its prompts would skip them",
			"Tab completions are not judged",
		},
	}
}
