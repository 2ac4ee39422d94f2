package agents

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the plugin
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/shellparse"
)

// opencode has no command hooks. Instead guard installs a plugin, which passes the two arguments of its own
// hook to `guard hook opencode` and acts on the answer. A plugin cannot ask the user.
type opencode struct{ defaults }

func init() { register(&opencodeProfile) }

var opencodeProfile = Profile{
	Name: "opencode", Title: "opencode", protocol: opencode{}, rank: 6, programs: []string{"opencode"},
	MarkerVars: []string{"OPENCODE"},
	Shell:      ShellChoice{Variables: loginShell, OnWindows: []shellparse.Dialect{shellparse.PowerShell, shellparse.Bash}},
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

func (a opencode) read(payload object, call *Call) (err error) {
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
	err = call.readTool(name, args, a.tool(name, payload.list("servers")))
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

func (opencode) answer(_ *Call, reply Reply) []byte {
	var answer struct {
		Deny    string `json:"deny,omitempty"`
		Stop    bool   `json:"stop,omitempty"`
		Command string `json:"command,omitempty"`
		Note    string `json:"note,omitempty"`
	}
	if reply.Stance < NoOpinion {
		answer.Deny, answer.Stop = reply.Text, reply.Stance == Stop
	} else {
		answer.Command, answer.Note = reply.Command, reply.note()
	}
	return encode(answer)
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

func (opencode) tell(_ *Call, n note) []byte { return encode(object{"note": encode(n.person)}) }

func (opencode) output(payload object) json.RawMessage { return payload["output"] }

// replace knows that a plugin before format 3 ignores a replacement.
func (opencode) replace(call *Call, masked json.RawMessage, n note) []byte {
	if !call.payload.isTrue("masks") {
		return nil
	}
	return encode(object{"note": encode(n.person), "output": masked})
}

func (opencode) setup(s Site) setup {
	home := filepath.Join(s.folder("XDG_CONFIG_HOME", ".config"), "opencode")
	project := s.inProject(".opencode/plugins/guard.js")
	return setup{
		evidence: []string{home, s.inProject(".opencode"), s.inProject("opencode.json"), s.inProject("opencode.jsonc")},
		files:    [2]string{project, filepath.Join(home, "plugins", "guard.js")}, format: pluginFile{},
		sample: `{"input":{"tool":"bash"},"output":{"args":{"command":%s}}}`,
		obstacles: func(r Registration) []string {
			if r.File == project {
				return s.variablesSet("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG")
			}
			return s.variablesSet("OPENCODE_PURE")
		},
		blindSpots: []string{
			"`opencode --pure` loads no plugins", "another plugin can change a call after guard has judged it",
		},
	}
}

//go:embed agent_opencode.js
var pluginSource string

const (
	pluginHead  = "// Written by `guard install`"
	programLine = "\nconst program = "
	// firstPlugin is the SHA-256 of the plugin of format 1, which still works.
	firstPlugin = "a050706148b66ce5c14bdb32ed3e89c4aa1f8c01eaa8690bc68a91a7380c839e"
	// secondPlugin is that of format 2.
	secondPlugin = "8b17f3a9542d3cd6a671a06842788ed8f3efcc981bf75ed2f4d998df809eec37"
)

// A pluginFile is the format of guard's opencode plugin. guard owns the whole file.
type pluginFile struct{}

func pluginFor(program string) string {
	return strings.Replace(pluginSource, programLine+`"guard"`, programLine+string(encode(program)), 1)
}

// cleanPlugin removes a byte order mark and CRLFs, which a checkout or an editor may add. It reports whether
// guard wrote the file.
func cleanPlugin(file []byte) (string, bool) {
	text := strings.ReplaceAll(string(bytes.TrimPrefix(file, []byte(byteOrderMark))), "\r\n", "\n")
	return text, strings.Contains(text, pluginHead)
}

func (pluginFile) with(file []byte, cmd hookCommand) ([]byte, error) {
	text, ours := cleanPlugin(file)
	switch {
	case text == pluginFor(cmd.program):
		return file, nil
	case text != "" && !ours:
		return nil, errors.New("it is another plugin; rename it")
	}
	return []byte(pluginFor(cmd.program)), nil
}

func (pluginFile) without(file []byte, _ hookCommand) ([]byte, error) {
	if _, ours := cleanPlugin(file); ours {
		return nil, nil
	}
	return file, nil
}

func (pluginFile) find(file []byte, cmd hookCommand) ([]Registration, error) {
	text, ours := cleanPlugin(file)
	if !ours {
		return nil, nil
	}
	_, rest, _ := strings.Cut(text, programLine)
	if json.NewDecoder(strings.NewReader(rest)).Decode(&cmd.program) != nil {
		return nil, errors.New("guard's plugin is damaged; run guard install")
	}
	r := Registration{Command: cmd.String(), Argv: cmd.argv()}
	source := strings.Replace(text, programLine+string(encode(cmd.program)), programLine+`"guard"`, 1)
	switch {
	case source == pluginSource:
	case fmt.Sprintf("%x", sha256.Sum256([]byte(source))) == firstPlugin:
		r.Lacks = []string{"the plugin is of format 1 and does not wait for guard after a prompt, a tool or a turn" +
			withoutEvents + "; `guard install` updates it"}
	case fmt.Sprintf("%x", sha256.Sum256([]byte(source))) == secondPlugin:
		r.Lacks = []string{"the plugin is of format 2 and cannot mask secrets in a tool's output; `guard install` updates it"}
	default:
		r.Problems = []string{"the plugin was edited, or is that of another version"}
	}
	return []Registration{r}, nil
}
