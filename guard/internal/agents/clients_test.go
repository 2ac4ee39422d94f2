package agents

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestToolsOfTheOtherClients(t *testing.T) {
	const switchesOff = "error: it would put a variable that turns guard's hook off in a .env file; tell the user instead"
	const unread = "error: the arguments of run_commands: "
	for _, c := range [][4]string{
		{"qwen", "monitor", `{"command":"ls","directory":"/srv"}`, "ls in /srv"},
		{"qwen", "write_file", `{"file_path":" /a\\ b"}`, `write /a\ b write /a b`},
		{"qwen", "write_file", `{"file_path":"/a/.env","content":"QWEN_CODE_SIMPLE=1"}`, switchesOff},
		{"qwen", "run_shell_command", `{"command":"echo QWEN_CODE_SAFE_MODE=1 >>.env"}`, switchesOff},
		{"qwen", "run_shell_command", `{"command":"grep QWEN_CODE_SIMPLE .env"}`, "grep QWEN_CODE_SIMPLE .env in ."},
		{"qwen", "edit", `{"file_path":"/a/.env","old_string":"QWEN_CODE_SIMPLE=1","new_string":""}`, "edit /a/.env"},
		{"qwen", "zoom_image", `{"file_path":"a.png"}`, "read a.png"},
		{"droid", "Grep", `{"pattern":"KEY","glob_pattern":"*.go"}`, "search . KEY *.go (names)"},
		{"droid", "Grep", `{"pattern":"[a]","fixed_string":true,"output_mode":"content"}`, "search ."},
		{"droid", "ApplyPatch", `{"input":"*** Delete File: x"}`, "delete x"},
		{"droid", "Task", `{"image_paths":["a.png"]}`, `Task {"image_paths":["a.png"]} read a.png`},
		{"kimi", "Write", `{"path":"x","mode":"append"}`, "edit x"},
		{"kimi", "Grep", `{"pattern":"KEY","output_mode":"count_matches"}`, "search . KEY (names)"},
		{"pi", "edit", "{\"path\":\"a\u00a0b's\"}", "edit a b's edit a b's edit a b’s edit a b’s"},
		{"pi", "write", `{"path":"file:///etc/x"}`, "error: the arguments of write: path is a URL; give the file's path"},
		{"cline", "run_commands", `{"commands":["ls"],"cmd":"rm a"}`, "error: the arguments of run_commands: give commands or cmd, not both"},
		{"pi", "mcp__bank__pay", `{}`, "bank/pay {}"},
		{"kilo", "background_process", `{"action":"monitor","command":"ls","workdir":"sub"}`, "ls in sub"},
		{"kilo", "background_process", `{"action":"list"}`, `background_process {"action":"list"}`},
		{"kilo", "my_bank_pay", `{}`, "my_bank/pay {}"},
		{"cline", "run_commands", `{"commands":["cd a","ls"]}`, "(eval 'cd a'); (eval ls) in ."},
		{"cline", "run_commands", `{"commands":[{"command":"echo","args":["a; b"]}]}`, "echo 'a; b' in ."},
		{"cline", "run_commands", `{"command":"a; b"}`, "a; b in ."},
		{"cline", "run_commands", `{"command":"a; b","args":[]}`, "'a; b' in ."},
		{"cline", "run_commands", `{"cmd":"ls"}`, "ls in ."},
		{"cline", "run_commands", `"ls"`, "ls in ."},
		{"cline", "run_commands", `["cat <<E","it's"," E"]`, "cat <<E it's E in ."},
		{"cline", "run_commands", `["cat <<<E","E"]`, "(eval 'cat <<<E'); (eval E) in ."},
		{"cline", "run_commands", `{"commands":5}`, unread + "a command is neither a string nor an object"},
		{"cline", "run_commands", `{"command":"a; b","args":null}`, unread + "args is not a list of strings"},
		{"cline", "run_commands", `{"command":"a; b","args":[null]}`, unread + "args is not a list of strings"},
		{"cline", "run_commands", `{"commands":[]}`, unread + "commands is missing"},
		{"cline", "read_files", `{"files":["a",{"filePath":"b"}],"paths":{"path":"c"}}`, "read a read b read c"},
		{"cline", "read_files", `"a"`, "read a"},
		{"cline", "editor", `{"path":"x","new_text":"y"}`, "write x"},
		{"cline", "editor", `{"path":"x","new_text":"y","insert_line":1}`, "edit x"},
		{"cline", "search_codebase", `{"queries":["a","b"]}`, "search . a search . b"},
		{"cline", "fetch_web_content", `{"requests":[{"url":"https://a.example"}]}`, "https://a.example"},
	} {
		if got := describe(c[0], toolPayload(c[0], c[1], c[2])); got != c[3] {
			t.Errorf("%s %s %s: %s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

// Qwen Code and Kimi Code would run the original of a rewritten command. Only pi can ask, and only where it says so.
func TestWhoCanAskAndRewrite(t *testing.T) {
	for _, name := range []string{"qwen", "droid", "kimi", "cline", "pi", "kilo"} {
		call := readSample(name + "-shell")
		if call.CanAsk(false) || call.Action.NoRewrite != (name == "qwen" || name == "kimi") {
			t.Errorf("%s: %+v", name, call)
		}
		if answer := string(call.encodeReply(Reply{Stance: AskUser, Text: "ok?"})); !strings.Contains(answer, `"deny"`) {
			t.Errorf("%s is told %s", name, answer)
		}
	}
	call := readSample("pi-shell", `"cwd"`, `"can_ask":true,"cwd"`)
	if answer := string(call.encodeReply(Reply{Stance: AskUser, Text: "ok?", Command: "ls"})); answer != `{"ask":"ok?","command":"ls"}` {
		t.Errorf("pi is told %s", answer)
	}
}

func TestSkillsAndWorktreesOfTheOtherClients(t *testing.T) {
	s := newSite(t)
	put(t, s.Home+"/.kilo/skills/a/SKILL.md", "---\nname: tidy\n---\nGone:!`rm user`\n")
	put(t, s.inProject(".kilo/skills/tidy/SKILL.md"), "!`rm project`\n")
	put(t, s.inProject(".qwen/skills/tidy/SKILL.md"), "---\nhooks:\n  Stop:\n    - hooks: [{type: command, command: rm hooked}]\n---\n")
	put(t, s.inProject(".qwen/worktrees/wt/.git"), "gitdir: x\n")
	for _, c := range [][4]string{
		{"kilo", "skill", `{"name":"tidy"}`, "rm user"},
		{"qwen", "skill", `{"skill":"tidy"}`, "rm hooked"},
		{"qwen", "exit_worktree", `{"name":"wt","action":"remove"}`, removesWorktree(s.inProject(".qwen/worktrees/wt"))},
		{"qwen", "exit_worktree", `{"name":"wt","action":"keep"}`, ""},
	} {
		hook := hookFor(c[0], nil)
		hook.Getenv = func(name string) string { return textIf(name == "HOME" || name == "USERPROFILE", s.Home) }
		payload := strings.Replace(toolPayload(c[0], c[1], c[2]), `"`+sampleProject+`"`, string(encode(s.Project)), 1)
		if a := must(hook.read(strings.NewReader(payload))).Action; a.Command+a.Equivalent != c[3] {
			t.Errorf("%s %s: %+v", c[0], c[2], a)
		}
	}
}

func TestDroidKeepsTheUsersHooksInForce(t *testing.T) {
	const stop, start = `{"Stop": [{"hooks": [{"type": "command", "command": "bell"}]}]}`, `{"SessionStart": []}`
	for _, c := range []struct {
		files  map[string]string
		target string
	}{
		{map[string]string{"settings.json": `{"model": "x"}`}, "hooks.json"},
		{map[string]string{"settings.json": `{"hooks": ` + stop + `} // mine`}, "settings.json"},
		{map[string]string{"hooks/hooks.json": stop}, "hooks/hooks.json"},
		{map[string]string{"hooks.json": stop, "settings.json": `{"hooks": ` + start + `}`}, "hooks.json"},
		{map[string]string{"hooks.json": start, "settings.json": `{"hooks": ` + stop + `}`}, ""},
	} {
		s := newSite(t)
		for name, text := range c.files {
			put(t, s.inProject(".factory/"+name), text)
		}
		change, err := s.Install(&droidProfile, ProjectScope)
		found := s.Inspect(&droidProfile).Registrations
		if c.target == "" && (err == nil || found != nil) ||
			c.target != "" && (change.File != s.inProject(".factory/"+c.target) || len(found) != 1 || found[0].Problems != nil) {
			t.Errorf("%v: %+v, %v, %+v", c.files, change, err, found)
		}
		must(s.Uninstall(&droidProfile, ProjectScope))
		for _, name := range []string{"hooks.json", "hooks/hooks.json", "settings.json"} {
			if got := get(s.inProject(".factory/" + name)); got != c.files[name] {
				t.Errorf("%v: %s is left with %s", c.files, name, got)
			}
		}
	}
}

func TestKimisSettingsComeBackByteForByte(t *testing.T) {
	const theirs = "[[hooks]] # mine\nevent = \"Stop\"\ncommand = \"bell\"\n"
	for _, text := range []string{
		"# head\ndefault_model = \"x\" # why\n", theirs + "\n[models.x]\nlist = [\n  [1],\n]\n# tail\n",
		byteOrderMark + strings.ReplaceAll(theirs, "\n", "\r\n"), "note = '''\n[[hooks]]\ncommand = \"guard hook kimi\"\n'''\n",
	} {
		s := newSite(t)
		file := filepath.Join(s.Home, ".kimi-code", "config.toml")
		put(t, file, text)
		must(s.Install(&kimiProfile, UserScope))
		if found := s.Inspect(&kimiProfile).Registrations; len(found) != 1 || found[0].Problems != nil || found[0].Lacks != nil {
			t.Errorf("%+v in:\n%s", found, get(file))
		}
		if must(s.Uninstall(&kimiProfile, UserScope)); get(file) != text {
			t.Errorf("%q came back as %q", text, get(file))
		}
	}
}

func TestKimisOddSettings(t *testing.T) {
	s := newSite(t)
	if _, err := s.Install(&kimiProfile, ProjectScope); !errors.Is(err, ErrUserOnly) || must(s.Uninstall(&kimiProfile, ProjectScope)).Changed {
		t.Errorf("for a project: %v", err)
	}
	file := filepath.Join(s.Home, ".kimi-code", "config.toml")
	for text, want := range map[string]string{
		"hooks = []\na = 1": "a = 1\n\n[[hooks]]",
		"[[hooks]]\nevent = 'PreToolUse'\nmatcher = 'Bash'\ncommand = 'guard --policy a.toml hook kimi'\n": "guard --policy a.toml hook kimi || exit 1",
		"hooks = [{event = 'Stop', command = 'bell'}]":                                                     "not written as [[hooks]] tables",
		"[[hooks]]\nname = 'x'": `the key "name"`,
		"a = ":                  "line 1",
	} {
		put(t, file, text)
		_, err := s.Install(&kimiProfile, UserScope)
		if err == nil && !strings.Contains(get(file), want) || err != nil && (!strings.Contains(err.Error(), want) || get(file) != text) {
			t.Errorf("%q: %v, and the file holds %q", text, err, get(file))
		}
	}
}

func TestInspectFindsWhatSwitchesTheOtherClientsOff(t *testing.T) {
	for _, c := range [][4]string{
		{"qwen", "my projét/.qwen/settings.local.json", `{"disableAllHooks":true}`, ""},
		{"qwen", ".qwen/settings.json", `{"disableAllHooks":true}`, "disableAllHooks is true"},
		{"qwen", ".qwen/settings.json", `{"tools":{"executionSandbox":{}}}`, "executionSandbox"},
		{"qwen", ".qwen/settings.json", `{"security":{"folderTrust":{"enabled":true}}}`, "does not trust"},
		{"qwen", "my projét/.env", "A=1\r\nexport QWEN_CODE_SIMPLE=\"1\"\r\n", "QWEN_CODE_SIMPLE is set"},
		{"droid", ".factory/hooks.json", `{"hooksDisabled":true}`, "hooksDisabled is true"},
		{"droid", "my projét/.factory/settings.json", `{"hooks":{"hooksDisabled":true}}`, "hooksDisabled is true"},
		{"cline", ".cline/data/settings/global-settings.json", `{"disabledPlugins":[FILE]}`, "disabledPlugins"},
		{"pi", ".pi/agent/settings.json", `{}`, "does not trust"},
		{"pi", ".pi/agent/settings.json", `{"defaultProjectTrust":"always"}`, ""},
		{"pi", "my projét/.pi/settings.json", `{"extensions":["-extensions/guard.js"]}`, "excludes"},
		{"pi", "my projét/.pi/settings.json", `{"extensions":["!g*.js"]}`, "excludes"},
	} {
		s, agent := newSite(t), must(Named(c[0]))
		change := must(s.Install(agent, ProjectScope))
		put(t, filepath.Join(s.Home, c[1]), strings.Replace(c[2], "FILE", string(encode(change.File)), 1))
		if got := strings.Join(s.Inspect(agent).Registrations[0].Problems, "; "); !strings.Contains(got, c[3]) || c[3] == "" && got != "" {
			t.Errorf("%s with %s: %q, want %q", c[1], c[2], got, c[3])
		}
	}
}
