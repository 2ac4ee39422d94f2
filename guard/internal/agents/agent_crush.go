package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/rawjson"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// crush is Crush, implemented from its documentation. Its only event is the one before a tool, and it cannot ask.
// It runs commands and hooks in a POSIX shell of its own, on every system.
type crush struct{ defaults }

func init() { register(&crushProfile) }

var crushProfile = Profile{
	Name: "crush", Title: "Crush", protocol: crush{}, programs: []string{"crush"},
	MarkerVars: []string{"CRUSH"},
	Paths: PathPatterns{
		Settings: []string{
			"$PROJECT/{,.}crush{.json,rc}", "$PROJECT/.crush/crush.json", "$CONFIG/crush/crush{.json,rc}",
			"~/{.local/share,AppData/Local}/crush/crush.json", "/etc/crush",
		},
		NestedSettings: []string{"$PROJECT/**/{,.}crush{.json,rc}"},
		Credentials:    []string{"~/{.local/share,AppData/Local}/crush/crush.json"},
	},
	Relocations: []Relocation{
		{"CRUSH_GLOBAL_CONFIG", []string{"crush.json", "crushrc"}}, {"CRUSH_GLOBAL_DATA", []string{"crush.json"}},
	},
	commandKey: "command",
}

func (a crush) read(payload object, call *Call) error {
	if event := plainName(payload.text("event")); event == "precompact" || strings.HasPrefix(event, "posttooluse") {
		call.Event = Other
	}
	call.Project = cmp.Or(call.getenv("CRUSH_PROJECT_DIR"), payload.text("cwd"))
	err := call.readToolCall(payload, func(name string, _ object) tool { return a.tool(name, call) })
	call.Action.Key = "" // the end of a call is never reported
	call.Action.Background = call.input.isTrue("run_in_background")
	return err
}

func (a crush) tool(name string, call *Call) tool {
	switch name {
	case "bash":
		return exactKeys(shellTool("working_dir"))
	case "view":
		return exactKeys(fileTool(shellparse.OpRead, "file_path"))
	case "write":
		return exactKeys(fileTool(shellparse.OpWrite, "file_path"))
	case "edit", "multiedit":
		return exactKeys(fileTool(shellparse.OpEdit, "file_path"))
	case "grep":
		return exactKeys(func(c *Call) error {
			c.input["fixed_strings"] = c.input["literal_text"]
			return searchTool("path", "include", nil)(c)
		})
	case "fetch":
		return exactKeys(fetchTool)
	case "download":
		return exactKeys(func(c *Call) error { return cmp.Or(fetchTool(c), fileTool(shellparse.OpWrite, "file_path")(c)) })
	case "ls", "glob", "todos", "job_output":
		return inertTool
	}
	if joined, ok := strings.CutPrefix(name, "mcp_"); ok {
		var servers []string
		for _, file := range crushSettings(Site{Home: call.getenv(system.HomeVariable), Project: call.Project, Getenv: call.getenv}) {
			servers = append(servers, slices.Sorted(maps.Keys(settingsIn(file).child("mcp")))...)
		}
		return namedTool(mcpNames(joined, "_", servers)...)
	}
	return unknownTool(name)
}

// exactKeys rejects arguments that Crush could read otherwise than guard: it ignores the case of their names.
func exactKeys(read tool) tool {
	return func(c *Call) (err error) {
		var seen []string
		_ = rawjson.Members(c.payload["tool_input"], func(key string, _ json.RawMessage) { // they have been parsed
			if key != strings.ToLower(strings.ToUpper(key)) || slices.Contains(seen, key) {
				err = fmt.Errorf("%s must be in lower case, and given once", key)
			}
			seen = append(seen, key)
		})
		return cmp.Or(err, read(c))
	}
}

func (crush) audience(call *Call) audience { return audience{model: call.Event == PreTool} }

func (crush) answer(call *Call, reply Reply) []byte {
	reply = reply.withoutQuestions()
	return encode(struct {
		Decision string `json:"decision,omitempty"`
		Halt     bool   `json:"halt,omitempty"`
		Reason   string `json:"reason,omitempty"`
		Context  string `json:"context,omitempty"`
		Input    object `json:"updated_input,omitempty"`
	}{reply.Stance.permission(), reply.Stance == Stop, reply.reason(), reply.note(), call.rewritten(reply)})
}

// crushSettings returns the project's JSON settings, the user's, and the project's under their other name.
func crushSettings(s Site) []string {
	user := cmp.Or(s.Getenv("CRUSH_GLOBAL_CONFIG"), filepath.Join(s.folder("XDG_CONFIG_HOME", ".config"), "crush"))
	return []string{s.inProject("crush.json"), filepath.Join(user, "crush.json"), s.inProject(".crush.json")}
}

func (crush) setup(s Site) setup {
	files := crushSettings(s)
	return setup{
		evidence: append([]string{filepath.Dir(files[1]), s.inProject(".crush"), s.inProject("crushrc"), s.inProject(".crushrc")}, files...),
		files:    [2]string(files), others: files,
		format: hooksFile{
			events: []string{"PreToolUse"}, untyped: true, regexMatcher: true, alwaysPOSIX: true,
			commandKey: "command", timeoutKey: "timeout", timeoutUnit: time.Second, suffix: blockOnFailure,
		},
		sample: `{"event":"PreToolUse","tool_name":"bash","tool_input":{"command":%s}}`,
		blindSpots: []string{
			"guard's support is built from Crush's documentation, and has not been run against it",
			"the calls of its subagents reach no hook",
			"it has no events after a prompt, a tool or a turn" + withoutEvents,
		},
	}
}
