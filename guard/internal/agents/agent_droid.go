package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse"
)

// droid is Factory's Droid. It has Claude Code's hooks, but `droid exec` runs a call that a hook asks about.
type droid struct{ defaults }

func init() { register(&droidProfile) }

var droidProfile = Profile{
	Name: "droid", Title: "Droid", protocol: droid{}, programs: []string{"droid"},
	Shell: ShellChoice{Variables: []string{"TERMINAL_SHELL", "SHELL"}, OrBash: true, OnWindows: []shellparse.Dialect{shellparse.PowerShell, shellparse.Bash}},
	Paths: PathPatterns{
		Settings:       []string{"{$PROJECT,~}/.factory/{hooks.json,hooks/hooks.json,settings.json,settings.local.json}"},
		NestedSettings: []string{"$PROJECT/**/.factory/{hooks.json,hooks/hooks.json,settings.json,settings.local.json}"},
		Notes:          []string{"~/.factory/{specs,missions,missionsV2}"},
		Credentials:    []string{"~/.factory/{auth.v2.*,auth.encrypted,mcp-oauth.v2.*}"},
	},
	Folder: MovableFolder{Name: ".factory", Variable: "FACTORY_HOME_OVERRIDE", Below: ".factory"},
	Relocations: []Relocation{
		{"FACTORY_HOME_OVERRIDE", []string{".factory/hooks.json", ".factory/hooks/hooks.json", ".factory/settings.json", ".factory/settings.local.json"}},
		{"FACTORY_RUNTIME_SETTINGS_PATH", []string{"."}},
	},
	commandKey: "command",
	missesNote: audience{model: true},
}

func (a droid) read(payload object, call *Call) error {
	call.Event, call.Project = claudeEvent(payload), call.getenv("DROID_PROJECT_DIR")
	err := call.readToolCall(payload, a.tool)
	call.Action.Background = call.input.isTrue("fireAndForget")
	// A call has no id, but the user's hook and the project's see the transcript at the same length.
	if info, err := os.Stat(payload.text("transcript_path")); err == nil && call.Action.ID == "" {
		call.Action.ID = fmt.Sprint(call.Action.Session, " ", info.Size())
	}
	return err
}

func (droid) tool(name string, _ object) tool {
	switch name {
	case "Execute":
		return shellTool("")
	case "Read":
		return fileTool(shellparse.OpRead, "file_path")
	case "Create":
		return fileTool(shellparse.OpWrite, "file_path")
	case "Edit", "MultiEdit":
		return fileTool(shellparse.OpEdit, "file_path")
	case "ApplyPatch":
		return patchTool("input")
	case "Grep":
		return searchTool("path", "glob_pattern", func(input object) bool { return input.text("output_mode") != "content" })
	case "FetchUrl":
		return fetchTool
	case "GenerateImage":
		return readsFiles(name, "input_image_paths")
	case "Task":
		return readsFiles(name, "image_paths")
	case "slack_post_file":
		return readsFiles(name, "filePath")
	case "LS", "Glob", "TodoWrite", "AskUser", "ToolSearch", "TaskOutput", "WaitForScript", "ExitSpecMode":
		return inertTool
	}
	if strings.Contains(name, "___") {
		return namedTool(mcpNames(name, "___", nil)...)
	}
	return unknownTool(name)
}

// readsFiles is a tool that is judged by its name, and reads any files in the given arguments.
func readsFiles(name string, keys ...string) tool {
	return func(c *Call) error {
		err := namedTool(name)(c)
		for _, key := range keys {
			for _, path := range c.input.list(key) {
				c.Action.Files = append(c.Action.Files, shellparse.FileOp{Op: shellparse.OpRead, Path: path})
			}
		}
		return err
	}
}

func (droid) answer(call *Call, reply Reply) []byte {
	return claude{}.answer(call, reply.withoutPrompts())
}

func (a droid) audience(call *Call) audience {
	if call.Event == PreTool {
		return audience{person: true}
	}
	return a.defaults.audience(call)
}

// droidHooks returns the format of one of Droid's files. hooks.json has the events at its top.
func droidHooks(path string) hooksFile {
	f := openClaudeHooks("PostToolUse")
	f.comments, f.topLevel = true, filepath.Base(path) == "hooks.json"
	return f
}

// A droidFolder holds the files that Droid takes hooks from. It reads hooks, or else legacy. An event that
// is listed there hides the same event in settings.
type droidFolder struct{ hooks, legacy, settings string }

func newDroidFolder(dir string) droidFolder {
	return droidFolder{filepath.Join(dir, "hooks.json"), filepath.Join(dir, "hooks", "hooks.json"), filepath.Join(dir, "settings.json")}
}

// active returns the hooks.json that Droid reads, if there is one.
func (f droidFolder) active() string {
	for _, file := range []string{f.hooks, f.legacy} {
		if exists(file) {
			return file
		}
	}
	return ""
}

// target returns the file that has guard's registration, or else the one that has the user's hooks.
func (f droidFolder) target(cmd hookCommand) string {
	for _, file := range []string{f.hooks, f.legacy, f.settings} {
		data, _ := readFile(file)
		if found, _ := droidHooks(file).find(data, cmd); len(found) > 0 {
			return file
		}
	}
	return cmp.Or(f.active(), textIf(settingsIn(f.settings).has("hooks"), f.settings), f.hooks)
}

// wouldHide fails if guard's entries in a hooks.json would hide the user's in settings.json.
func (f droidFolder) wouldHide(file string) error {
	format, theirs := droidHooks(file), settingsIn(f.settings).child("hooks")
	for _, event := range slices.Concat(format.events, format.followed.all()) {
		if format.topLevel && len(theirs.children(event)) > 0 && !settingsIn(file).has(event) {
			return fmt.Errorf("an entry for %s would hide those in %s; move them to this file first", event, f.settings)
		}
	}
	return nil
}

func (droid) setup(s Site) setup {
	home := filepath.Join(s.folder("FACTORY_HOME_OVERRIDE", ""), ".factory")
	project, user, cmd := newDroidFolder(s.inProject(".factory")), newDroidFolder(home), s.command(&Profile{Name: "droid"})
	folderOf := func(file string) droidFolder {
		if file == project.hooks || file == project.legacy || file == project.settings {
			return project
		}
		return user
	}
	return setup{
		evidence: []string{home, s.inProject(".factory")},
		files:    [2]string{project.target(cmd), user.target(cmd)},
		others:   []string{project.hooks, project.legacy, project.settings, user.hooks, user.legacy, user.settings},
		formatOf: func(file string) format { return droidHooks(file) },
		conflict: func(file string) error { return folderOf(file).wouldHide(file) },
		sample:   `{"hook_event_name":"PreToolUse","tool_name":"Execute","tool_input":{"command":%s}}`,
		obstacles: func(r Registration) []string {
			settings := []string{
				s.Getenv("FACTORY_RUNTIME_SETTINGS_PATH"), s.inProject(".factory/settings.local.json"), project.settings,
				filepath.Join(home, "settings.local.json"), user.settings,
			}
			problems := slices.Concat(switchedOff("hooksDisabled", "true", project.active(), user.active()),
				switchedOff("hooks.hooksDisabled", "true", settings...))
			folder := folderOf(r.File)
			if active := folder.active(); active != r.File && (r.File == folder.legacy || settingsIn(active).has("PreToolUse")) {
				problems = append(problems, active+" hides it; uninstall guard and install it again")
			}
			return problems
		},
		blindSpots: []string{
			"`droid --settings` can name a file that turns hooks off, and an organisation can allow only its own",
			"Droid reports no failed command, and `droid exec` no prompt, so lost work is told of at the next call",
		},
	}
}
