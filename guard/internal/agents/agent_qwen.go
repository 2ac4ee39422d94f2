package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/dotenv"
	"github.com/progent-guard/guard/shellparse"
)

// qwen is Qwen Code. It has Claude Code's hooks and Gemini's tools. It ignores a rewrite, and a hook cannot tell
// whether anyone is there to be asked.
type qwen struct{ defaults }

func init() { register(&qwenProfile) }

var qwenProfile = Profile{
	Name: "qwen", Title: "Qwen Code", protocol: qwen{}, programs: []string{"qwen"},
	SessionVars: []string{"QWEN_CODE_SESSION_ID"},
	MarkerVars:  []string{"QWEN_CODE"},
	Shell:       ShellChoice{OnWindows: []shellparse.Dialect{shellparse.Cmd, shellparse.PowerShell, shellparse.Bash}},
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT,~}/.qwen/{settings.json,.env}", "~/.qwen/trustedFolders.json",
			"/etc/qwen-code", "/Library/Application Support/QwenCode", "$DRIVE/ProgramData/qwen-code",
		},
		NestedSettings: []string{"$PROJECT/**/.qwen/{settings.json,.env}"},
		Notes:          []string{"~/.qwen/{plans,memories,projects/*/memory}"},
		Credentials:    []string{"~/.qwen/oauth_creds.json"},
	},
	Folder: MovableFolder{Name: ".qwen", Variable: "QWEN_HOME"},
	Relocations: []Relocation{
		{"QWEN_HOME", []string{"settings.json", "trustedFolders.json", ".env"}},
		{"QWEN_CODE_SYSTEM_SETTINGS_PATH", []string{"."}},
		{"QWEN_CODE_SYSTEM_DEFAULTS_PATH", []string{"."}},
		{"QWEN_CODE_TRUSTED_FOLDERS_PATH", []string{"."}},
	},
	commandKey:  "command",
	missesNote:  audience{model: true},
	sandboxNote: cannotRewrite,
}

func (a qwen) read(payload object, call *Call) error {
	call.Event, call.Project = claudeEvent(payload), call.getenv("QWEN_PROJECT_DIR")
	if call.skipNotification(payload, "<task-notification>"); call.Event == Prompt && a.prompt(payload) == "" {
		call.Event = Other // it submits an empty prompt with each tool's result
	}
	err := call.readToolCall(payload, a.tool)
	call.Action.NoRewrite = true
	call.Action.Background = payload.text("tool_name") == "monitor" || call.input.isTrue("is_background")
	if err == nil && call.Event == PreTool && setsQwenSwitch(call) {
		return errors.New("it would put a variable that turns guard's hook off in a .env file; tell the user instead")
	}
	return err
}

// qwenSwitches turn all hooks off, also from a .env file.
const qwenSwitches = "QWEN_CODE_SIMPLE QWEN_CODE_SAFE_MODE"

// setsQwenSwitch reports a call that names one of those, and a .env file that it may write.
func setsQwenSwitch(call *Call) bool {
	isEnvEdit := func(op shellparse.FileOp) bool { return filepath.Base(op.Path) == ".env" }
	text := call.input.text("content") + call.input.text("new_string")
	if strings.Contains(call.Action.Command, ".env") {
		text = call.Action.Command
	} else if !slices.ContainsFunc(call.Action.Files, isEnvEdit) {
		return false
	}
	return regexp.MustCompile(`(` + strings.ReplaceAll(qwenSwitches, " ", "|") + `)\s*[=:]`).MatchString(text)
}

// qwenEnvSwitches reports the switches in the .env files that Qwen Code may load.
func qwenEnvSwitches(s Site, home string) (problems []string) {
	files := []string{filepath.Join(home, ".env"), filepath.Join(s.Home, ".env"), s.inProject(".qwen/.env"), s.inProject(".env")}
	for _, file := range slices.Compact(files) {
		text, _ := readFile(file)
		values := dotenv.Parse(string(text)).Values
		s.Getenv = func(name string) string { return values[name] }
		for _, problem := range s.variablesSet(strings.Fields(qwenSwitches)...) {
			problems = append(problems, "in "+file+", "+problem)
		}
	}
	return problems
}

func (qwen) prompt(payload object) string {
	return cmp.Or(payload.text("submitted_prompt"), payload.text("prompt"))
}

func (qwen) tool(name string, _ object) tool {
	switch name {
	case "run_shell_command", "monitor":
		return shellTool("directory")
	case "read_file", "zoom_image", "display_image":
		return respelt(fileTool(shellparse.OpRead, "file_path"), qwenPath)
	case "write_file":
		return respelt(fileTool(shellparse.OpWrite, "file_path"), qwenPath)
	case "edit":
		return respelt(fileTool(shellparse.OpEdit, "file_path"), qwenPath)
	case "notebook_edit":
		return respelt(fileTool(shellparse.OpEdit, "notebook_path"), qwenPath)
	case "grep_search":
		return respelt(searchTool("path", "glob", nil), qwenPath)
	case "web_fetch":
		return fetchTool
	case "skill":
		return qwenSkill
	case "exit_worktree":
		return qwenExitWorktree
	case "glob", "list_directory", "todo_write", "tool_search", "ask_user_question", "enter_plan_mode", "exit_plan_mode",
		"get_goal", "update_goal", "list_agents", "cron_list", "task_create", "task_update", "task_list":
		return inertTool
	case "record_artifact", "record_source", "report_findings": // they only name files and URLs
		return namedTool(name)
	}
	return prefixedOrUnknownTool(name)
}

// qwenPath trims a path and removes a shell's escapes, as Qwen Code does.
func qwenPath(path string) string {
	if path = trimBlank(path); !strings.Contains(path, `\`) {
		return path
	}
	return regexp.MustCompile("\\\\([ \t()[\\]{};|*?$`'\"#&<>!~,])").ReplaceAllString(path, "$1")
}

// qwenSkill takes the hooks in a skill's front matter, which Qwen Code registers as it loads the skill.
func qwenSkill(c *Call) error {
	l := &loading{Call: c, library: newLibrary(c), loaded: map[string]bool{}}
	s := l.library.Site
	folders := []string{s.folder("QWEN_HOME", ".qwen"), filepath.Join(s.Home, ".agents"), s.inProject(".qwen"), s.inProject(".agents")}
	if err := namedTool("skill")(c); err != nil {
		return err
	}
	for _, d := range c.skillsNamed(c.input.text("skill"), folders) {
		l.enter(d)
	}
	c.runsUnseen(l.lines, "Qwen Code would run this skill's hooks itself")
	return l.err
}

// qwenExitWorktree can remove a work tree that enter_worktree made, and its branch.
func qwenExitWorktree(c *Call) error {
	name, err := c.input.required("name")
	if err = cmp.Or(err, namedTool("exit_worktree")(c)); err != nil || c.input.text("action") == "keep" {
		return err
	}
	for dir, below := c.Action.Dir, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if top := filepath.Join(dir, ".qwen", "worktrees", name); exists(filepath.Join(top, ".git")) {
			c.Action.Dir, c.Action.Equivalent = dir, removesWorktree(top)
		}
	}
	return nil
}

func (qwen) answer(_ *Call, reply Reply) []byte {
	return encode(newClaudeAnswer(reply.withoutPrompts()))
}

func (a qwen) audience(call *Call) audience {
	if call.Event == PreTool {
		return audience{person: true}
	}
	return a.defaults.audience(call)
}

func (qwen) output(payload object) json.RawMessage {
	if !payload.has("tool_response") {
		return payload["error"]
	}
	return gemini{}.output(payload)
}

// replace stops at the result. Qwen Code then carries on, and gives the model the reason as an error. It does not
// do so after a tool or a command that has failed.
func (qwen) replace(call *Call, masked json.RawMessage, n note) []byte {
	if !call.payload.has("tool_response") {
		return nil
	}
	response, _ := parseObject(masked)
	return encode(object{"continue": encode(false), "stopReason": encode(lines(isNoError, n.model, plainText(response["llmContent"])))})
}

func (qwen) setup(s Site) setup {
	home := s.folder("QWEN_HOME", ".qwen")
	user, project := filepath.Join(home, "settings.json"), s.inProject(".qwen/settings.json")
	machine := filepath.Join(system.MachineConfig(), "qwen-code")
	all := []string{
		cmp.Or(s.Getenv("QWEN_CODE_SYSTEM_SETTINGS_PATH"), filepath.Join(machine, "settings.json")), project, user,
		cmp.Or(s.Getenv("QWEN_CODE_SYSTEM_DEFAULTS_PATH"), filepath.Join(machine, "system-defaults.json")),
	}
	format := openClaudeHooks("PostToolUse", "PostToolUseFailure")
	format.comments, format.allowsBOM = true, true
	return setup{
		evidence: []string{home, s.inProject(".qwen")},
		files:    [2]string{project, user}, others: all, format: format,
		sample: `{"hook_event_name":"PreToolUse","tool_name":"run_shell_command","tool_input":{"command":%s}}`,
		obstacles: func(r Registration) []string {
			problems := slices.Concat(switchedOff("disableAllHooks", "true", all...),
				s.variablesSet(strings.Fields(qwenSwitches)...), qwenEnvSwitches(s, home))
			for _, file := range all {
				if file != project && settingsIn(file).child("tools").has("executionSandbox") {
					problems = append(problems, "tools.executionSandbox turns all hooks off in "+file)
				}
			}
			trusted := cmp.Or(s.Getenv("QWEN_CODE_TRUSTED_FOLDERS_PATH"), filepath.Join(home, "trustedFolders.json"))
			needsTrust := switchedOff("security.folderTrust.enabled", "true", all[0], user) != nil
			if r.File == project && r.File != user && needsTrust && !s.isTrustedIn(trusted) {
				problems = append(problems, "Qwen Code does not trust this folder, so it skips its hooks")
			}
			return problems
		},
		blindSpots: []string{
			"`qwen --bare` and `--safe-mode` run no hooks",
			"a project's .env can turn hooks off at the next start; guard refuses only a call that plainly writes that",
			"the project's hooks are read only where Qwen Code is started at its top",
			"a task that it hands to Claude Code or Codex is judged only by their hooks",
		},
	}
}
