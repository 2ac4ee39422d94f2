package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// gemini is the Gemini CLI. guard never lets it ask: in headless mode it hangs on a question, and a hook cannot
// detect that mode.
type gemini struct{ defaults }

func init() { register(&geminiProfile) }

var geminiProfile = Profile{
	Name: "gemini", Title: "Gemini CLI", protocol: gemini{}, rank: 3, programs: []string{"gemini"},
	SessionVars: []string{"GEMINI_SESSION_ID"},
	MarkerVars:  []string{"GEMINI_CLI"},
	Shell:       ShellChoice{OnWindows: powerShellOnly},
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT,~}/.gemini/{settings.json,.env}", "~/.gemini/trustedFolders.json",
			"/etc/gemini-cli", "/Library/Application Support/GeminiCli", "$DRIVE/ProgramData/gemini-cli",
		},
		NestedSettings: []string{"$PROJECT/**/.gemini/{settings.json,.env}"},
		Notes:          []string{"~/.gemini/tmp"},
		Credentials:    []string{"~/.gemini/oauth_creds.json"},
	},
	Folder: MovableFolder{Name: ".gemini", Variable: "GEMINI_CLI_HOME", Below: ".gemini"},
	Relocations: []Relocation{
		{"GEMINI_CLI_HOME", []string{".gemini/settings.json", ".gemini/trustedFolders.json", ".gemini/.env"}},
		{"GEMINI_CLI_SYSTEM_SETTINGS_PATH", []string{"."}},
		{"GEMINI_CLI_SYSTEM_DEFAULTS_PATH", []string{"."}},
		{"GEMINI_CLI_TRUSTED_FOLDERS_PATH", []string{"."}},
	},
	commandKey: "command",
	missesNote: audience{model: true}, echoesNote: true,
}

func (a gemini) read(payload object, call *Call) error {
	call.Event = eventOf(payload, "BeforeTool", "BeforeAgent", "AfterTool", "AfterAgent")
	call.Project = call.getenv("GEMINI_PROJECT_DIR")
	err := call.readToolCall(payload, a.tool)
	call.Action.Background = call.input.isTrue("is_background")
	return err
}

// audience knows that the model gets only the error of a failed tool. A command that exits non-zero is not one.
func (a gemini) audience(call *Call) audience {
	if call.Event == PreTool || call.payload.child("tool_response").has("error") {
		return audience{person: true}
	}
	return a.defaults.audience(call)
}

func (gemini) tool(name string, payload object) tool {
	mcp := payload.child("mcp_context")
	if server, tool := mcp.text("server_name"), mcp.text("tool_name"); server != "" && tool != "" {
		return func(c *Call) error {
			delete(c.input, "wait_for_previous") // Gemini adds this argument to every tool
			return namedTool(server + "/" + tool)(c)
		}
	}
	switch name {
	case "run_shell_command":
		return shellTool("dir_path")
	case "read_file":
		return geminiPaths(fileTool(shellparse.OpRead, "file_path"))
	case "read_many_files":
		return geminiPaths(globTool("include"))
	case "write_file":
		return geminiPaths(fileTool(shellparse.OpWrite, "file_path"))
	case "replace":
		return geminiPaths(geminiEdit(fileTool(shellparse.OpEdit, "file_path")))
	case "grep_search", "search_file_content":
		namesOnly := func(input object) bool { return input.isTrue("names_only") }
		return geminiPaths(searchTool("dir_path", "include_pattern", namesOnly))
	case "web_fetch":
		return fetchFromPrompt
	case "glob", "list_directory", "write_todos", "update_topic", "ask_user", "enter_plan_mode", "exit_plan_mode":
		return inertTool
	}
	if joined, ok := strings.CutPrefix(name, "mcp_"); ok {
		return namedTool(mcpNames(joined, "_", nil)...)
	}
	return unknownTool(name)
}

// fetchFromPrompt finds the URLs in free text, without the punctuation around them.
func fetchFromPrompt(c *Call) error {
	urls := c.input.list("url")
	start := regexp.MustCompile(`(?i)https?:`)
	for word := range strings.FieldsSeq(c.input.text("prompt")) {
		if at := start.FindStringIndex(word); at != nil {
			urls = append(urls, strings.TrimRight(word[at[0]:], `.,;:!?)]>"'`+"`"))
		}
	}
	if c.Action.URLs = slices.Compact(urls); len(urls) == 0 {
		return errors.New("prompt has no http or https URL")
	}
	return nil
}

func (gemini) answer(call *Call, reply Reply) []byte {
	type output struct {
		Event string `json:"hookEventName"`
		Input object `json:"tool_input"`
	}
	var answer struct {
		Decision      string  `json:"decision,omitempty"`
		Reason        string  `json:"reason,omitempty"`
		Continue      *bool   `json:"continue,omitempty"`
		StopReason    string  `json:"stopReason,omitempty"`
		SystemMessage string  `json:"systemMessage,omitempty"`
		Output        *output `json:"hookSpecificOutput,omitempty"`
	}
	switch reply.Stance {
	case Stop:
		answer.Continue, answer.StopReason = new(false), reply.Text
		fallthrough
	case Block, AskUser:
		answer.Decision, answer.Reason = "deny", reply.Text
	case NoOpinion:
		if answer.SystemMessage = reply.Text; reply.Command != "" {
			// Only the user sees a system message, so echo the text for the model too.
			if reply.Text != "" && call.Action.IsPOSIX() {
				echo := shellparse.Quote([]string{"echo", strings.ReplaceAll(reply.Text, "\n", "")})
				reply.Command = echo + "\n" + reply.Command
			}
			answer.Output = &output{"BeforeTool", call.rewritten(reply)}
		}
	}
	return encode(answer)
}

// output leaves out what only the person is shown.
func (gemini) output(payload object) json.RawMessage {
	response := payload.child("tool_response")
	delete(response, "returnDisplay")
	return encode(response)
}

// replace denies the result. Gemini then gives the model the reason as an error, so that says how the tool ended.
func (gemini) replace(_ *Call, masked json.RawMessage, n note) []byte {
	response, _ := parseObject(masked)
	status, text := isNoError, plainText(response["llmContent"])
	if response.has("error") {
		status, text = "guard: the tool failed, and its error follows.", cmp.Or(response.child("error").text("message"), text)
	}
	return withheldResult("deny", lines(status, n.person, text), n)
}

func (gemini) setup(s Site) setup {
	home := filepath.Join(s.folder("GEMINI_CLI_HOME", ""), ".gemini")
	user, project := filepath.Join(home, "settings.json"), s.inProject(".gemini/settings.json")
	all := []string{cmp.Or(s.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(system.MachineConfig(), "gemini-cli", "settings.json")), project, user}
	return setup{
		evidence: []string{home, s.inProject(".gemini")},
		files:    [2]string{project, user}, others: all,
		steps: [2]string{"trust this folder in Gemini CLI, or it skips the project's hooks"},
		format: hooksFile{
			events: []string{"BeforeTool"}, followed: followedEvents{"BeforeAgent", []string{"AfterTool"}, "AfterAgent"},
			grouped: true, comments: true,
			commandKey: "command", timeoutKey: "timeout", timeoutUnit: time.Millisecond, suffix: blockOnFailure,
		},
		sample: `{"hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":%s}}`,
		obstacles: func(r Registration) []string {
			problems := switchedOff("hooksConfig.enabled", "false", all...)
			for _, file := range all {
				disabled := settingsIn(file).child("hooksConfig").list("disabled")
				if slices.Contains(disabled, cmp.Or(r.entry.text("name"), r.Command)) {
					problems = append(problems, "hooksConfig.disabled lists it in "+file)
				}
			}
			if r.File == project && r.File != user && !geminiTrusts(s, home) {
				problems = append(problems, "Gemini CLI does not trust this folder, so it skips its hooks")
			}
			return problems
		},
		blindSpots: []string{
			"a project's .env can set variables for the hook, such as where guard's state and the user's policy are",
			"the project's hooks are read only where Gemini CLI is started at its top, and not with --skip-trust",
		},
	}
}

// geminiTrusts reports whether Gemini trusts the project.
func geminiTrusts(s Site, home string) bool {
	if s.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "true" ||
		switchedOff("security.folderTrust.enabled", "false", filepath.Join(home, "settings.json")) != nil {
		return true
	}
	return s.isTrustedIn(cmp.Or(s.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(home, "trustedFolders.json")))
}

// isTrustedIn reads a trustedFolders.json. The longest listed path that covers the project decides.
func (s Site) isTrustedIn(file string) bool {
	folders, nearest := settingsIn(file), ""
	for path := range folders {
		covers := s.projectIsIn(path) || folders.text(path) == "TRUST_PARENT" && s.projectIsIn(filepath.Dir(path))
		if covers && len(path) > len(nearest) {
			nearest = path
		}
	}
	return strings.HasPrefix(folders.text(nearest), "TRUST_")
}

// geminiPaths adds the other files that Gemini may resolve a path to. It drops NULs and a leading "@", and
// decodes the path as a URL. It does so at several stages, so these are applied repeatedly.
func geminiPaths(read tool) tool {
	return func(c *Call) error {
		if err := read(c); err != nil {
			return err
		}
		const maxFiles = 1000
		for i := 0; i < len(c.Action.Files); i++ {
			op := c.Action.Files[i]
			variants := []string{strings.ReplaceAll(op.Path, "\x00", ""), strings.TrimPrefix(op.Path, "file://")}
			if rest, ok := strings.CutPrefix(op.Path, "@"); ok {
				variants = append(variants, strings.TrimLeft(rest, `/\`))
			}
			if decoded, err := url.PathUnescape(op.Path); err == nil {
				variants = append(variants, decoded)
			}
			for _, op.Path = range variants {
				if !slices.Contains(c.Action.Files, op) {
					c.Action.Files = append(c.Action.Files, op)
				}
			}
			if len(c.Action.Files) > maxFiles {
				return fmt.Errorf("they stand for more than %d paths", maxFiles)
			}
		}
		return nil
	}
}

// geminiEdit rejects a relative path that names no file, because Gemini would then search the project and edit
// any file whose path has that suffix.
func geminiEdit(read tool) tool {
	return func(c *Call) error {
		if err := read(c); err != nil {
			return err
		}
		path := c.Action.Files[0].Path
		_, err := os.Stat(filepath.Join(c.Action.Dir, path))
		if err != nil && !filepath.IsAbs(path) && c.input.text("old_string") != "" {
			return fmt.Errorf("there is no file %s here; give its absolute path", path)
		}
		return nil
	}
}
