package agents

import (
	_ "embed" // for the plugin
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/shellparse"
)

// opencode has no command hooks. Instead guard installs a plugin, which passes the two arguments of its own
// hook to `guard hook opencode` and acts on the answer. A plugin cannot ask the user.
type opencode struct{ pluginProtocol }

func init() { register(&opencodeProfile) }

var opencodeProfile = Profile{
	Name: "opencode", Title: "opencode", protocol: opencode{}, rank: 6, programs: []string{"opencode"},
	MarkerVars: []string{"OPENCODE"},
	Shell:      opencodeShell,
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT/.opencode,~/.opencode,$CONFIG/opencode}/" +
				"{plugin/*,plugins/*,tool/*,tools/*,opencode.json,opencode.jsonc}",
			"$PROJECT/opencode.{json,jsonc}", "$CONFIG/opencode/config.json",
			"/etc/opencode", "/Library/Application Support/opencode", "$DRIVE/ProgramData/opencode",
		},
		NestedSettings: []string{
			"$PROJECT/**/.opencode/{plugin/*,plugins/*,opencode.json,opencode.jsonc}",
			"$PROJECT/**/opencode.{json,jsonc}",
		},
		Credentials: []string{"~/.local/share/opencode/auth.json"},
	},
	Relocations: []Relocation{
		{"OPENCODE_CONFIG", []string{"."}},
		{"OPENCODE_CONFIG_DIR", []string{"plugin", "plugins", "tool", "tools", "opencode.json", "opencode.jsonc"}},
	},
	commandKey: "command",
}

var opencodeShell = ShellChoice{Variables: loginShell, OnWindows: []shellparse.Dialect{shellparse.PowerShell, shellparse.Bash}}

//go:embed agent_opencode.js
var opencodePlugin string

func (a opencode) read(payload object, call *Call) error { return readOpencode(payload, call, a.tool) }

func readOpencode(payload object, call *Call, toolNamed func(name string, servers []string) tool) (err error) {
	input, output := payload.child("input"), payload.child("output")
	args := output["args"]
	switch event := payload.text("event"); {
	case event == "chat.message" || output.has("parts"):
		call.Event = Prompt
	case event == "session.idle":
		call.Event = TurnEnd
	case event == "tool.execute.after" || input.has("args") && !output.has("args"):
		call.Event, args = PostTool, input["args"]
	}
	call.Action.Session, call.callID = input.text("sessionID"), input.text("callID")
	call.Action.ID = textIf(call.callID != "", call.Action.Session+" "+call.callID)
	call.Action.Dir, err = payload.optional("directory")
	if call.Project = call.Action.Dir; err != nil || !call.hasTool() {
		return err
	}
	name, err := call.toolName(input, "tool")
	if err != nil {
		return err
	}
	err = call.readTool(name, args, toolNamed(name, payload.list("servers")))
	// Its settings can name the shell. An unknown name may be a wrapper around the usual one.
	if set := shellparse.DialectOf(payload.text("shell")); set.IsPOSIX() || set == shellparse.PowerShell || set == shellparse.Cmd {
		call.Action.Shells = []shellparse.Dialect{set}
	}
	return err
}

func (opencode) prompt(payload object) string {
	var parts []struct {
		Type, Text string
		// Synthetic is set on text that opencode added, such as a file's content.
		Synthetic bool
	}
	if json.Unmarshal(payload.child("output")["parts"], &parts) != nil {
		return ""
	}
	var texts []string
	for _, part := range parts {
		if part.Type == "text" && !part.Synthetic {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (opencode) result(payload object) (tool, args, output string) {
	input := payload.child("input")
	return input.text("tool"), input.first("args"), payload.child("output").first("output", "content", "error")
}

func (opencode) tool(name string, servers []string) tool {
	switch name {
	case "bash":
		return shellTool("workdir")
	case "read":
		return fileTool(shellparse.OpRead, "filePath")
	case "write":
		return fileTool(shellparse.OpWrite, "filePath")
	case "edit", "multiedit":
		return fileTool(shellparse.OpEdit, "filePath")
	case "apply_patch", "patch":
		return patchTool("patchText")
	case "grep":
		return searchTool("path", "include", nil)
	case "webfetch":
		return fetchTool
	case "task": // its command only says which slash command started it
		return func(c *Call) error {
			err := namedTool(name)(c)
			c.readMentions(c.input.text("prompt"))
			return err
		}
	case "glob", "list", "todowrite", "todoread", "question", "invalid", "plan_enter", "plan_exit":
		return inertTool
	}
	return ownOrMCPTool(name, "_", servers)
}

// audience knows that the plugin of format 1, which names no event, ignores all answers but those to PreTool.
// A failed tool has no output to which a note could be added.
func (a opencode) audience(call *Call) audience {
	if call.Event != PreTool && !call.payload.has("event") {
		return audience{}
	}
	hears := a.defaults.audience(call)
	hears.model = hears.model && !call.payload.child("output").has("error")
	return hears
}

func (opencode) output(payload object) json.RawMessage { return payload["output"] }

// replace knows that a plugin before format 3 ignores a replacement.
func (a opencode) replace(call *Call, masked json.RawMessage, n note) []byte {
	if !call.payload.isTrue("masks") {
		return nil
	}
	return a.pluginProtocol.replace(call, masked, n)
}

func (opencode) setup(s Site) setup {
	return opencodeSetup(s, "opencode", pluginFile{body: opencodePlugin, older: map[string]string{
		"a050706148b66ce5c14bdb32ed3e89c4aa1f8c01eaa8690bc68a91a7380c839e": "the plugin is of format 1 and does not wait for guard " +
			"after a prompt, a tool or a turn" + withoutEvents,
		"8b17f3a9542d3cd6a671a06842788ed8f3efcc981bf75ed2f4d998df809eec37": "the plugin is of format 2 and cannot mask secrets in a tool's output",
	}})
}

// opencodeSetup is the setup of opencode, or of a fork that has put its own name in the files and variables.
func opencodeSetup(s Site, name string, plugin pluginFile) setup {
	home, prefix := filepath.Join(s.folder("XDG_CONFIG_HOME", ".config"), name), strings.ToUpper(name)
	project := s.inProject("." + name + "/plugins/guard.js")
	return setup{
		evidence: []string{home, s.inProject("." + name), s.inProject(name + ".json"), s.inProject(name + ".jsonc")},
		files:    [2]string{project, filepath.Join(home, "plugins", "guard.js")}, format: plugin,
		sample: `{"input":{"tool":"bash"},"output":{"args":{"command":%s}}}`,
		obstacles: func(r Registration) []string {
			if r.File == project {
				return s.variablesSet(prefix+"_PURE", prefix+"_DISABLE_PROJECT_CONFIG")
			}
			return s.variablesSet(prefix + "_PURE")
		},
		blindSpots: []string{
			"`" + name + " --pure` loads no plugins", "another plugin can change a call after guard has judged it",
		},
	}
}
