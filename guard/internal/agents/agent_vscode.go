package agents

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// vscode is VS Code's local agent, implemented from its documentation and source. It runs the hooks of Copilot CLI
// with payloads and answers in Claude Code's layout. So the two share one registration: each would run both of two.
type vscode struct{ defaults }

func init() { register(&vscodeProfile) }

var vscodeProfile = Profile{
	Name: "vscode", Title: "VS Code", protocol: vscode{}, programs: []string{"code", "code-insiders"},
	MarkerVars: []string{"COPILOT_AGENT"},
	Shell:      ShellChoice{Variables: loginShell, OnWindows: []shellparse.Dialect{shellparse.PowerShell, shellparse.Bash}},
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT/.github,~/.copilot}/hooks/*.json",
			"{$CONFIG,~/Library/Application Support,~/AppData/Roaming}/Code{, - Insiders}/User/{,profiles/*/}settings.json",
		},
	},
	KeepsDir:   true,
	commandKey: "command",
	hookOf:     "copilot",
}

// borrows tells VS Code's payloads from those that Copilot CLI sends under the same event names, which have no
// call id and a stop_reason, and from Claude Code's, which have no timestamp.
func (a vscode) borrows(owner string, payload object) bool {
	if owner != "copilot" && (owner != "claude" || !payload.has("timestamp")) ||
		!payload.has("hook_event_name") && !payload.has("hookEventName") || payload.has("cursor_version") {
		return false
	}
	if name := payload.text("tool_name"); name != "" {
		isClaudeStyle := name[:1] != strings.ToLower(name[:1])
		return !isClaudeStyle && (payload.has("tool_use_id") || payload.has("transcript_path") || a.ownTool(name) != nil)
	}
	return !payload.has("stop_reason") && (payload.has("transcript_path") || payload.has("stop_hook_active") || payload.has("hookEventName"))
}

func (a vscode) read(payload object, call *Call) error {
	// Its documentation has had both spellings.
	for old, key := range map[string]string{"hookEventName": "hook_event_name", "sessionId": "session_id"} {
		if payload.has(old) && !payload.has(key) {
			payload[key] = payload[old]
		}
	}
	call.Event, call.asks = eventOf(payload, "PreToolUse", "UserPromptSubmit", "PostToolUse", "Stop"), asksUnlessRewritten
	call.Project = call.nativePath(payload.text("cwd"))
	err := call.readToolCall(payload, a.tool)
	call.Action.Background = call.input.isTrue("isBackground") || call.input.text("mode") == "async" ||
		call.Action.Command != "" && call.Action.NoRewrite
	for i, op := range call.Action.Files {
		call.Action.Files[i].Path = call.nativePath(pathOfURL(op.Path))
	}
	if err == nil && call.Event == PreTool && changesHookSettings(call) {
		err = errors.New("it changes a setting that can switch guard's hook off; tell the user which to change")
	}
	return err
}

// changesHookSettings reports an edit of a workspace's settings that names a setting for hooks. Those files
// are not protected as a whole, since agents edit them for much else.
func changesHookSettings(call *Call) bool {
	isSettingsEdit := func(op shellparse.FileOp) bool {
		path := strings.ToLower(filepath.ToSlash(cmp.Or(op.To, op.Path)))
		return op.Op != shellparse.OpRead && op.Op != shellparse.OpSearch &&
			(strings.HasSuffix(path, ".vscode/settings.json") || strings.HasSuffix(path, ".code-workspace"))
	}
	return slices.ContainsFunc(call.Action.Files, isSettingsEdit) &&
		regexp.MustCompile(`useHooks|hookFilesLocations`).Match(encode(call.input))
}

func (a vscode) tool(name string, _ object) tool {
	if own := a.ownTool(name); own != nil {
		return own
	}
	if joined, ok := strings.CutPrefix(name, "mcp_"); ok {
		return namedTool(mcpNames(joined, "_", nil)...)
	}
	return unknownTool(name)
}

// ownTool returns nil for a tool that has no entry.
func (vscode) ownTool(name string) tool {
	switch name {
	case "run_in_terminal":
		return shellTool("")
	case "send_to_terminal", "create_directory":
		return unknownTool(name)
	case "run_task", "create_and_run_task":
		return vscodeTask(name)
	case "read_file", "view_image":
		return fileTool(shellparse.OpRead, "filePath")
	case "create_file":
		return fileTool(shellparse.OpWrite, "filePath")
	case "replace_string_in_file", "insert_edit_into_file", "edit_notebook_file":
		return fileTool(shellparse.OpEdit, "filePath")
	case "multi_replace_string_in_file":
		return vscodeEdits
	case "apply_patch":
		return patchTool("input")
	case "grep_search":
		return vscodeSearch
	case "fetch_webpage":
		return vscodeFetch
	case "memory", "resolve_memory_file_uri", "runTests": // their paths are not files to change
		return namedTool(name)
	case "session_store_sql":
		return scratchDatabase(name)
	case "list_dir", "file_search", "manage_todo_list", "vscode_askQuestions", "tool_search", "get_terminal_output", "task_complete":
		return inertTool
	}
	return nil
}

func vscodeEdits(c *Call) error {
	for _, edit := range c.input.children("replacements") {
		path, err := edit.required("filePath")
		if err != nil {
			return err
		}
		c.Action.Files = append(c.Action.Files, shellparse.FileOp{Op: shellparse.OpEdit, Path: path})
	}
	if len(c.Action.Files) == 0 {
		return errors.New("replacements is missing")
	}
	return nil
}

// vscodeSearch searches the files that match includePattern, which may also be a folder or an absolute path.
func vscodeSearch(c *Call) error {
	if c.Action.Files = []shellparse.FileOp{{Op: shellparse.OpSearch, Path: "."}}; c.input.text("includePattern") != "" {
		c.Action.Files = nil
		if err := globTool("includePattern")(c); err != nil {
			return err
		}
	}
	// It tries the query both as text and as a regular expression.
	query := c.input.text("query")
	pattern := regexp.QuoteMeta(query)
	if _, err := regexp.Compile(query); pattern != query && (err == nil || c.input.isTrue("isRegexp")) {
		pattern = query + "|" + pattern
	}
	for i := range c.Action.Files {
		c.Action.Files[i].Pattern = pattern
	}
	return nil
}

// vscodeFetch also reads files, given their URLs.
func vscodeFetch(c *Call) error {
	for _, address := range c.input.list("urls") {
		if path := pathOfURL(address); path != address || strings.HasPrefix(path, "/") {
			c.Action.Files = append(c.Action.Files, shellparse.FileOp{Op: shellparse.OpRead, Path: path})
		} else {
			c.Action.URLs = append(c.Action.URLs, address)
		}
	}
	if len(c.Action.Files)+len(c.Action.URLs) == 0 {
		return errors.New("urls is missing")
	}
	return nil
}

// vscodeTask runs the task in its arguments, or the one in tasks.json that id names, and those that it depends on.
func vscodeTask(name string) tool {
	return func(c *Call) error {
		c.Action.Dir = c.absolute(c.nativePath(pathOfURL(c.input.text("workspaceFolder"))))
		defined := settingsIn(filepath.Join(c.Action.Dir, ".vscode", "tasks.json")).children("tasks")
		tasks, ids := c.input.children("task"), c.input.list("id")
		var lines []string
		for len(tasks)+len(ids) > 0 {
			for _, id := range ids {
				kind, label, _ := strings.Cut(id, ": ")
				before := len(defined)
				defined = slices.DeleteFunc(defined, func(task object) bool {
					isNamed := slices.Contains([]string{id, cmp.Or(label, id)}, task.text("label"))
					if isNamed {
						tasks = append(tasks, task)
					}
					return isNamed
				})
				if kind == "npm" && len(defined) == before { // VS Code finds these itself
					script, dir, _ := strings.Cut(label, " - ")
					tasks = append(tasks, object{"script": encode(script), "path": encode(dir)})
				}
			}
			ids = nil
			for _, task := range tasks {
				lines, ids = append(lines, vscodeTaskLines(task, c.Action.Dir)...), append(ids, task.list("dependsOn")...)
			}
			tasks = nil
		}
		c.runsUnseen(lines, "a task's command cannot be rewritten (run it with run_in_terminal)")
		return namedTool(name)(c)
	}
}

// vscodeTaskLines returns a task's command, and those that it has for single systems.
func vscodeTaskLines(task object, folder string) (lines []string) {
	fill := strings.NewReplacer("${workspaceFolder}", filepath.ToSlash(folder), "${workspaceRoot}", filepath.ToSlash(folder)).Replace
	for _, form := range slices.Concat([]object{task}, task.children("linux"), task.children("osx"), task.children("windows")) {
		line := fill(cmp.Or(form.text("command"), form.child("command").text("value"), task.text("command")))
		if script := form.text("script"); script != "" && line == "" {
			line = shellparse.Quote([]string{"npm", "run", script})
		}
		if !form.has("args") {
			form["args"] = task["args"]
		}
		for _, arg := range form.items("args") {
			// The shell expands an argument, unless it has a space.
			quoted, _ := parseObject(arg)
			word := fill(cmp.Or(quoted.text("value"), plainText(arg)))
			if strings.Contains(word, " ") || task.text("type") == "process" {
				word = shellparse.Quote([]string{word})
			}
			line += " " + word
		}
		dir := fill(cmp.Or(form.child("options").text("cwd"), task.child("options").text("cwd"), task.text("path")))
		if line != "" {
			lines = append(lines, textIf(dir != "", shellparse.Quote([]string{"cd", dir})+"\n")+line)
		}
	}
	return slices.Compact(lines)
}

func (vscode) answer(call *Call, reply Reply) []byte {
	// A rule approves a command, not leaving VS Code's own sandbox.
	if reply.Stance == Approve && call.input.isTrue("requestUnsandboxedExecution") {
		reply.Stance = NoOpinion
	}
	return claude{}.answer(call, reply)
}

func (vscode) setup(s Site) setup {
	project, user := s.inProject(".github/hooks"), filepath.Join(s.Home, ".copilot", "hooks")
	settings := []string{s.inProject(".vscode/settings.json")}
	evidence := []string{filepath.Join(s.Home, ".vscode"), filepath.Join(s.Home, ".vscode-server"), s.inProject(".vscode")}
	for _, dir := range []string{system.ConfigHome(s.Home, s.Getenv), s.folder("XDG_CONFIG_HOME", "Library/Application Support")} {
		settings = append(settings, filepath.Join(dir, "Code", "User", "settings.json"))
	}

	return setup{
		evidence: evidence, format: copilotHooks(),
		files:  [2]string{filepath.Join(project, "guard.json"), filepath.Join(user, "guard.json")},
		others: append(filesIn(project, ".json"), filesIn(user, ".json")...),
		sample: `{"hook_event_name":"PreToolUse","tool_name":"run_in_terminal","tool_input":{"command":%s}}`,
		steps:  [2]string{"trust this workspace in VS Code, or it skips the project's hooks"},
		obstacles: func(r Registration) (problems []string) {
			location := ".github/hooks"
			if filepath.Dir(r.File) == user {
				location = "~/.copilot/hooks"
			}
			for _, file := range settings {
				if set := settingsIn(file); string(set["chat.useHooks"]) == "false" {
					problems = append(problems, "chat.useHooks is false in "+file)
				} else if string(set.child("chat.hookFilesLocations")[location]) == "false" {
					problems = append(problems, fmt.Sprintf("chat.hookFilesLocations leaves out %s in %s", location, file))
				}
			}
			return problems
		},
		skips: func(r Registration) []string {
			if _, suffix := cutSuffix(r.Command); suffix == "" {
				return []string{"an action runs where guard is missing or crashes; `guard install` mends that, unless you have edited the command"}
			}
			return nil
		},
		blindSpots: []string{
			"guard's support is built from VS Code's documentation and source, and has not been run against it",
			"the hook is not told of a `cd` in an earlier command, and judges each from the workspace's folder",
			"chat.useHooks in a workspace's settings switches it off, and only VS Code's file tools are kept from setting that",
		},
	}
}
