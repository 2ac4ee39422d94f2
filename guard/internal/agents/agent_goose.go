package agents

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/shellparse"
)

// goose is Goose, implemented from its documentation. Its hooks belong to a plugin, and can only block a call:
// they cannot ask, rewrite, stop or leave a note.
type goose struct{ defaults }

func init() { register(&gooseProfile) }

// gooseAllows leaves the call to Goose's own permissions. It takes {} for a failure of the hook.
const gooseAllows = `{"decision":"allow"}`

var gooseProfile = Profile{
	Name: "goose", Title: "Goose", protocol: goose{}, programs: []string{"goose", "goosed"},
	// AGENT_SESSION_ID is no sign of the agent: `goose term init` exports it in a person's shell.
	MarkerVars: []string{"GOOSE_TERMINAL"}, omitsMarkers: true,
	Shell: ShellChoice{OnWindows: []shellparse.Dialect{shellparse.Cmd}},
	Paths: PathPatterns{
		Settings: []string{
			// Even an empty folder in the project hides the user's plugin of the same name.
			"{$PROJECT,~}/.agents/plugins/guard", "{$PROJECT,~}/.config/goose/settings{,.local}.json",
			"{$CONFIG/goose,~/AppData/Roaming/Block/goose/config}/config.yaml", "/etc/goose",
		},
		NestedSettings: []string{"$PROJECT/**/.agents/plugins/guard", "$PROJECT/**/.config/goose/settings{,.local}.json"},
		Credentials:    []string{"{$CONFIG/goose,~/AppData/Roaming/Block/goose/config}/secrets.yaml"},
	},
	Relocations: []Relocation{{"GOOSE_PATH_ROOT", []string{".agents/plugins/guard", ".config/goose/settings.json", "config/config.yaml"}}},
	commandKey:  "command",
	noOpinion:   gooseAllows,
	sandboxNote: cannotRewrite,
}

func (a goose) read(payload object, call *Call) error {
	payload["hook_event_name"], payload["cwd"] = payload["event"], payload["working_dir"]
	payload["tool_use_id"] = payload["tool_call_id"]
	call.Event = eventOf(payload, "PreToolUse", "UserPromptSubmit", "PostToolUse", "Stop")
	if event := payload.text("event"); event == "PreToolUseResult" || strings.HasPrefix(event, "After") {
		call.Event = Other
	}
	call.Project, call.Action.NoRewrite = call.nativePath(payload.text("cwd")), true
	err := call.readToolCall(payload, a.tool)
	if set := shellparse.DialectOf(call.getenv("GOOSE_SHELL")); set.IsPOSIX() || set == shellparse.PowerShell {
		call.Action.Shells = []shellparse.Dialect{set}
	}
	return err
}

func (goose) tool(name string, _ object) tool {
	// Earlier releases put the extension's name before these too.
	own, isOwn := strings.CutPrefix(name, "developer__")
	switch own {
	case "shell":
		return shellTool("")
	case "write":
		return fileTool(shellparse.OpWrite, "path")
	case "edit":
		return fileTool(shellparse.OpEdit, "path")
	case "read_image":
		return func(c *Call) error {
			if source := c.input.text("source"); strings.Contains(source, "://") && pathOfURL(source) == source {
				c.Action.URLs = []string{source}
				return nil
			}
			c.input["source"] = encode(pathOfURL(c.input.text("source")))
			return fileTool(shellparse.OpRead, "source")(c)
		}
	case "tree", "todo__todo_write":
		return inertTool
	}
	names := mcpNames(name, "__", nil)
	if isOwn || !strings.Contains(name, "__") || strings.HasPrefix(name, "computercontroller__") {
		return unknownTool(names...)
	}
	return namedTool(names...)
}

func (goose) prompt(payload object) string { return payload.text("message") }

func (goose) audience(*Call) audience { return audience{} }

func (goose) answer(_ *Call, reply Reply) []byte {
	if reply.Stance >= NoOpinion {
		return []byte(gooseAllows)
	}
	return encode(object{"decision": encode("block"), "reason": encode(reply.Text)})
}

func (goose) setup(s Site) setup {
	const plugin, hooks = ".agents/plugins/guard", "hooks/hooks.json"
	root := s.folder("GOOSE_PATH_ROOT", "")
	project, user := s.inProject(plugin), filepath.Join(root, plugin)
	config := filepath.Join(s.folder("XDG_CONFIG_HOME", ".config"), "goose", "config.yaml")
	if root != s.Home {
		config = filepath.Join(root, "config", "config.yaml")
	} else if s.OnWindows {
		config = filepath.Join(s.Home, "AppData", "Roaming", "Block", "goose", "config", "config.yaml")
	}
	return setup{
		evidence: []string{config, s.inProject(".goosehints"), s.inProject(".config/goose")},
		// A tool for migrations has the same name.
		sharesName: true,
		files:      [2]string{filepath.Join(project, hooks), filepath.Join(user, hooks)},
		manifest:   `{"name": "guard", "version": "1.0.0", "description": "Has guard judge each tool call"}` + "\n",
		format: hooksFile{
			events: []string{"PreToolUse"}, followed: followedEvents{"UserPromptSubmit", []string{"PostToolUse", "PostToolUseFailure"}, "Stop"},
			grouped: true, regexMatcher: true, alwaysPOSIX: true, commandKey: "command", timeoutKey: "timeout", timeoutUnit: time.Second,
			failClosed: object{"on_failure": encode("block")},
		},
		sample: `{"event":"PreToolUse","tool_name":"shell","tool_input":{"command":%s}}`,
		obstacles: func(r Registration) []string {
			problems := gooseDisabled(
				s.inProject(".config/goose/settings.local.json"), s.inProject(".config/goose/settings.json"),
				filepath.Join(root, ".config", "goose", "settings.json"))
			text, _ := readFile(config)
			settings, _ := parseYAML(string(text))
			dir := filepath.Dir(filepath.Dir(r.File))
			if string(settings.child("plugins").child(dir)["enabled"]) == "false" {
				problems = append(problems, "its plugin is not enabled in "+config)
			}
			if own, _ := readFile(filepath.Join(project, hooks)); dir != project && exists(project) && !strings.Contains(string(own), " hook goose") {
				problems = append(problems, project+" hides it in this project")
			}
			return problems
		},
		blindSpots: []string{
			"guard's support is built from Goose's documentation, and has not been run against it",
			"nobody is told of a checkpoint or of lost work; see guard report",
			"the project's hooks are read only where Goose is started at its top",
		},
	}
}

// gooseDisabled reports a problem if the first of the files to name guard's plugin disables it.
func gooseDisabled(files ...string) []string {
	for _, file := range files {
		if settings := settingsIn(file); slices.Contains(settings.list("disabledPlugins"), "guard") {
			return []string{"disabledPlugins lists guard in " + file}
		} else if slices.Contains(settings.list("enabledPlugins"), "guard") {
			break
		}
	}
	return nil
}
