package agents

import (
	"cmp"
	_ "embed" // for the plugin
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/rawjson"
	"github.com/progent-guard/guard/shellparse"
)

// cline is the Cline CLI. Its file hooks can refuse a call only by ending the run, so guard installs a plugin, which
// sends payloads in Claude Code's layout. A tool gets its arguments as the model wrote them, in any of several shapes.
type cline struct{ pluginProtocol }

func init() { register(&clineProfile) }

var clineProfile = Profile{
	Name: "cline", Title: "Cline", protocol: cline{}, programs: []string{"cline"},
	Shell: ShellChoice{OnWindows: powerShellOnly},
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT,~}/.cline/{plugins,hooks}/*", "~/.cline/data/settings/global-settings.json",
			"~/Documents/Cline/{Plugins,Hooks}/*", "$PROJECT/.clinerules/hooks/*",
		},
		NestedSettings: []string{"$PROJECT/**/.cline/{plugins,hooks}/*"},
		Credentials:    []string{"~/.cline/data/{settings/providers.json,secrets.json}"},
	},
	Folder: MovableFolder{Name: ".cline", Variable: "CLINE_DIR"},
	Relocations: []Relocation{
		{"CLINE_DIR", []string{"plugins", "hooks", "data/settings/global-settings.json"}},
		{"CLINE_DATA_DIR", []string{"settings/global-settings.json"}},
		{"CLINE_GLOBAL_SETTINGS_PATH", []string{"."}},
	},
	commandKey: "commands",
}

//go:embed agent_cline.js
var clinePlugin string

func (a cline) read(payload object, call *Call) error {
	call.Event, call.Project = claudeEvent(payload), payload.text("cwd")
	// A bare string or list stands for the tool's main argument.
	key := map[string]string{
		"run_commands": "commands", "read_files": "files", "search_codebase": "queries", "apply_patch": "input",
	}[payload.text("tool_name")]
	if input := payload["tool_input"]; key != "" && payload.has("tool_input") && input[0] != '{' {
		payload["tool_input"] = encode(object{key: input})
	}
	return call.readToolCall(payload, a.tool)
}

// audience leaves the person out, whom a plugin cannot reach.
func (a cline) audience(call *Call) audience { return audience{model: a.defaults.audience(call).model} }

// prompt removes the tag in which Cline wraps what the user typed.
func (cline) prompt(payload object) string {
	return regexp.MustCompile(`</?user_input\b[^>]*>`).ReplaceAllString(payload.text("prompt"), "")
}

func (cline) tool(name string, payload object) tool {
	switch name {
	case "run_commands":
		return clineCommands
	case "read_files":
		return clineReads
	case "editor":
		if input := payload.child("tool_input"); input.text("old_text") == "" && !input.has("insert_line") {
			return fileTool(shellparse.OpWrite, "path")
		}
		return fileTool(shellparse.OpEdit, "path")
	case "apply_patch":
		return patchTool("input")
	case "search_codebase":
		return clineSearches
	case "fetch_web_content":
		return clineFetches
	case "ask_question", "submit_and_exit":
		return inertTool
	}
	if strings.Contains(name, "__") {
		return namedTool(mcpNames(name, "__", nil)...)
	}
	return unknownTool(name)
}

// clineCommands reads a list of commands, each of which gets a shell of its own. A rewrite replaces them with one line.
func clineCommands(c *Call) error {
	entries := c.input.items("commands")
	switch given := slices.DeleteFunc([]string{"commands", "command", "cmd"}, func(key string) bool { return !c.input.has(key) }); {
	case len(given) > 1: // Cline takes the first that passes its own checks
		return fmt.Errorf("give %s or %s, not both", given[0], given[1])
	case c.input.has("commands"):
	case c.input.has("command"):
		entries = []json.RawMessage{encode(c.input)}
	default:
		entries = c.input.items("cmd")
	}
	var lines, texts []string
	for _, entry := range entries {
		if text, ok := rawjson.String(entry); ok {
			texts = append(texts, text)
			continue
		}
		line, err := clineCommand(entry)
		if err != nil {
			return err
		}
		lines, texts = append(append(lines, joinHeredocs(texts)...), line), nil
	}
	c.runsUnseen(append(lines, joinHeredocs(texts)...), "")
	if c.Action.NoRewrite = !c.Action.IsPOSIX() && len(entries) > 1; c.Action.Command == "" {
		return errors.New("commands is missing")
	}
	return nil
}

// clineCommand reads a command that is given as an object. With args, no shell reads it.
func clineCommand(entry json.RawMessage) (string, error) {
	fields, err := parseObject(entry)
	if err != nil {
		return "", errors.New("a command is neither a string nor an object")
	}
	line, err := fields.required("command")
	if _, hasArgs := fields["args"]; err != nil || !hasArgs {
		return line, err
	}
	argv, isList := []string{line}, strings.HasPrefix(string(fields["args"]), "[")
	for _, item := range fields.items("args") {
		word, isString := rawjson.String(item)
		argv, isList = append(argv, word), isList && isString
	}
	if !isList {
		return "", errors.New("args is not a list of strings")
	}
	return shellparse.Quote(argv), nil
}

// joinHeredocs does as Cline does with a here-document whose lines the model gave as separate commands.
func joinHeredocs(texts []string) (lines []string) {
	for len(texts) > 0 {
		end := 0
		if strings.Contains(texts[0], "<<") {
			opener := regexp.MustCompile(`(?:^|[^<])<<-?[\s\v\p{Z}\x{feff}]*(?:"([^"]+)"|'([^']+)'|([\w./-]+))`)
			if match := opener.FindStringSubmatch(texts[0]); match != nil {
				end = 1 + slices.IndexFunc(texts[1:], func(text string) bool { return trimBlank(text) == cmp.Or(match[1:]...) })
			}
		}
		lines, texts = append(lines, strings.Join(texts[:end+1], "\n")), texts[end+1:]
	}
	return lines
}

func clineReads(c *Call) error {
	entries := []json.RawMessage{encode(c.input)}
	for _, key := range []string{"files", "file_paths", "paths"} {
		entries = append(entries, c.input.items(key)...)
	}
	for _, entry := range entries {
		text, _ := rawjson.String(entry)
		fields, _ := parseObject(entry)
		for _, path := range []string{text, fields.text("path"), fields.text("file_path"), fields.text("filePath")} {
			if path != "" {
				c.Action.Files = append(c.Action.Files, shellparse.FileOp{Op: shellparse.OpRead, Path: path})
			}
		}
	}
	return unlessFound("files", len(c.Action.Files))
}

func clineSearches(c *Call) error {
	for _, pattern := range c.input.list("queries") {
		c.Action.Files = append(c.Action.Files, shellparse.FileOp{Op: shellparse.OpSearch, Path: ".", Pattern: pattern})
	}
	return unlessFound("queries", len(c.Action.Files))
}

func clineFetches(c *Call) error {
	for _, request := range c.input.children("requests") {
		c.Action.URLs = append(c.Action.URLs, request.list("url")...)
	}
	return unlessFound("requests", len(c.Action.URLs))
}

func unlessFound(key string, count int) error {
	if count == 0 {
		return fmt.Errorf("%s is missing", key)
	}
	return nil
}

func (cline) setup(s Site) setup {
	home := s.folder("CLINE_DIR", ".cline")
	data := cmp.Or(s.Getenv("CLINE_DATA_DIR"), filepath.Join(home, "data"))
	settings := cmp.Or(s.Getenv("CLINE_GLOBAL_SETTINGS_PATH"), filepath.Join(data, "settings", "global-settings.json"))
	return setup{
		evidence: []string{home, s.inProject(".cline")},
		files:    [2]string{s.inProject(".cline/plugins/guard.js"), filepath.Join(home, "plugins", "guard.js")},
		format:   pluginFile{body: clinePlugin},
		sample:   `{"tool_name":"run_commands","tool_input":{"commands":[%s]}}`,
		obstacles: func(r Registration) []string {
			if slices.Contains(settingsIn(settings).list("disabledPlugins"), r.File) {
				return []string{"disabledPlugins lists it in " + settings}
			}
			return nil
		},
		blindSpots: []string{
			"on a machine so busy that the plugin takes 4 s to load or 3 s to answer, Cline goes on without it",
			"the commands of one call run at once, and are judged as if they ran in order",
			"`cline --config` with another folder does not load the user's plugin",
			"another plugin or hook can change a call after guard has judged it",
		},
	}
}
