package agents

import (
	"os"
	"strings"
	"testing"
)

// These are the agents that no test drives: VS Code, Goose, Crush and Cursor.

func TestToolsOfDocumentedAgents(t *testing.T) {
	for _, c := range [][4]string{
		{"vscode", "read_file", `{"filePath":"file:///srv/a%20b"}`, "read /srv/a b"},
		{"vscode", "multi_replace_string_in_file", `{"replacements":[{"filePath":"a"},{"filePath":"b"}]}`, "edit a edit b"},
		{"vscode", "multi_replace_string_in_file", `{"replacements":[{"path":"a"}]}`, "error: the arguments of multi_replace_string_in_file: filePath is missing"},
		{"vscode", "apply_patch", `{"input":"*** Delete File: a"}`, "delete a"},
		{"vscode", "grep_search", `{"query":"a.b","includePattern":"src/**/*.go"}`, `search src a.b|a\.b *.go`},
		{"vscode", "grep_search", `{"query":"f("}`, `search . f\(`},
		{"vscode", "fetch_webpage", `{"urls":["https://example.com","file:///etc/shadow"]}`, "https://example.com read /etc/shadow"},
		{"vscode", "send_to_terminal", `{"command":"reboot"}`, `reboot in . send_to_terminal {"command":"reboot"}`},
		{"vscode", "memory", `{"command":"create","path":"/memories/a"}`, `memory {"command":"create","path":"/memories/a"}`},
		{"vscode", "editFiles", `{"files":["a"]}`, `editFiles {"files":["a"]} edit a`},
		{"vscode", "create_file", `{"filePath":".vscode/settings.json","content":"{\"editor.tabSize\":2}"}`, "write .vscode/settings.json"},
		{"vscode", "create_file", `{"filePath":".vscode/settings.json","content":"{\"chat.useHooks\":false}"}`,
			"error: it changes a setting that can switch guard's hook off; tell the user which to change"},
		{"goose", "developer__shell", `{"command":"ls"}`, "ls in"},
		{"goose", "developer__text_editor", `{"command":"write","path":"a"}`, `developer/text_editor {"command":"write","path":"a"} write a`},
		{"goose", "read_image", `{"source":"https://example.com/a.png"}`, "https://example.com/a.png"},
		{"goose", "read_image", `{"source":"a.png"}`, "read a.png"},
		{"crush", "download", `{"url":"https://example.com","file_path":"a"}`, "https://example.com write a"},
		{"crush", "grep", `{"pattern":"a(","literal_text":true,"include":"*.go"}`, "search . *.go"},
		{"crush", "bash", `{"command":"ls","Command":"rm x"}`, "error: the arguments of bash: Command must be in lower case, and given once"},
		{"crush", "bash", `{"command":"ls","wor\u212aing_dir":"/"}`, "error: the arguments of bash: wor\u212aing_dir must be in lower case, and given once"},
		{"cursor", "Shell", `{"command":"ls","cwd":"/srv"}`, "ls in /srv"},
		{"cursor", "Shell", `{"command":"ls","cwd":"","working_directory":"/srv"}`, "ls in /srv"},
		{"cursor", "Shell", `{"command":"ls","cwd":"/a","working_directory":"/b"}`, "error: the arguments of Shell: working_directory and cwd differ"},
		{"cursor", "Grep", `{"pattern":"KEY","file_path":"src"}`, "search src KEY"},
		{"cursor", "Grep", `{"pattern":"KEY","path":"src"}`, "search src KEY"},
	} {
		if got := describe(c[0], toolPayload(c[0], c[1], c[2])); got != c[3] {
			t.Errorf("%s %s %s: %s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestAnswersToDocumentedAgents(t *testing.T) {
	const event = `"hookSpecificOutput":{"hookEventName":"PreToolUse",`
	stop, ask, silent := Reply{Stance: Stop, Text: "no"}, Reply{Stance: AskUser, Text: "ok?"}, Reply{Stance: NoOpinion}
	for _, c := range []struct {
		hook, payload string
		reply         Reply
		want          string
	}{
		{"copilot", "vscode-shell", stop, `{"continue":false,"stopReason":"no",` + event + `"permissionDecision":"deny","permissionDecisionReason":"no"}}`},
		{"claude", "vscode-write", ask, `{` + event + `"permissionDecision":"ask","permissionDecisionReason":"ok?"}}`},
		{"copilot", "vscode-event-stop", Reply{Stance: NoOpinion, Text: "lost"}, `{"systemMessage":"lost"}`},
		{"goose", "goose-shell", silent, `{"decision":"allow"}`},
		{"goose", "goose-shell", Reply{Stance: NoOpinion, Text: "saved"}, `{"decision":"allow"}`},
		{"goose", "goose-shell", ask, `{"decision":"block","reason":"ok?"}`},
		{"crush", "crush-shell", silent, `{}`},
		{"crush", "crush-shell", ask, `{"decision":"deny","reason":"ok?"}`},
		{"crush", "crush-shell", stop, `{"decision":"deny","halt":true,"reason":"no"}`},
		{"crush", "crush-shell", Reply{Stance: NoOpinion, Text: "why", Command: "ls"}, `{"context":"why","updated_input":{"command":"ls"}}`},
		{"cursor", "cursor-shell", silent, `{"permission":"allow"}`},
		{"claude", "cursor-mcp", silent, `{"permission":"allow"}`},
	} {
		got := hookFor(c.hook, func(*Call) (Reply, error) { return c.reply, nil }).awaitAnswer(strings.NewReader(sample(c.payload)))
		if string(got) != c.want {
			t.Errorf("%s to %s, %+v:\n got %s\nwant %s", c.payload, c.hook, c.reply, got, c.want)
		}
	}
}

func TestUnreadableCallIsRefusedForCopilotAndVSCode(t *testing.T) {
	answer := must(parseObject(hookFor("copilot", nil).awaitAnswer(strings.NewReader(sample("vscode-shell")[:80]))))
	if answer.text("permissionDecision") != "deny" || answer.child("hookSpecificOutput").text("permissionDecision") != "deny" {
		t.Errorf("got %s", encode(answer))
	}
}

func TestOnlyVSCodeIsTakenForVSCode(t *testing.T) {
	for _, name := range samples() {
		agent, _, _ := strings.Cut(name, "-")
		for _, owner := range []*Profile{&claudeProfile, &copilotProfile} {
			isSent := agent == "vscode" || agent == "copilot" || agent == owner.Name || agent == "cursor"
			if sender := owner.sender(must(parseObject([]byte(sample(name))))); isSent && (sender.Name == "vscode") != (agent == "vscode") {
				t.Errorf("%s, sent to the hook of %s, is taken for %s's", name, owner.Name, sender.Name)
			}
		}
	}
}

func TestVSCodeTasks(t *testing.T) {
	s := newSite(t)
	put(t, s.inProject(".vscode/tasks.json"), `{"tasks": [ // with a comment
		{"label": "all", "dependsOn": ["clean", "all"]},
		{"label": "clean", "type": "shell", "command": "rm", "args": ["-r", "*.o", {"value": "a b"}], "options": {"cwd": "out"}}]}`)
	for _, c := range [][3]string{
		{"run_task", `"id":"shell: all"`, "cd out\nrm -r *.o 'a b'"},
		{"run_task", `"id":"npm: build"`, "npm run build"},
		{"create_and_run_task", `"task":{"label":"x","type":"shell","command":"make","args":["test"]}`, "make test"},
	} {
		payload := toolPayload("vscode", c[0], `{"workspaceFolder":`+string(encode(s.Project))+`,`+c[1]+`}`)
		if a := must(hookFor("vscode", nil).read(strings.NewReader(payload))).Action; a.Command != c[2] || a.Dir != s.Project || !a.NoRewrite {
			t.Errorf("%s: %q in %s, want %q", c[1], a.Command, a.Dir, c[2])
		}
	}
}

func TestVSCodeSharesCopilotsRegistration(t *testing.T) {
	s := newSite(t)
	s.Program = "guard"
	put(t, s.inProject(".github/hooks/guard.json"), get("testdata/pre-tool-only/copilot.json"))
	if old := s.Inspect(&vscodeProfile).Registrations; len(old) != 1 || old[0].Problems != nil || len(old[0].Lacks) != 2 {
		t.Errorf("the older registration lacks events, and fails open: %+v", old)
	}
	if !must(s.Install(&vscodeProfile, ProjectScope)).Changed || must(s.Install(&copilotProfile, ProjectScope)).Changed {
		t.Error("the two are registered differently")
	}
	if now := s.Inspect(&vscodeProfile).Registrations; len(now) != 1 || now[0].Problems != nil || now[0].Lacks != nil {
		t.Errorf("%+v", now)
	}
}

func TestGoosePlugin(t *testing.T) {
	s := newSite(t)
	file := must(s.Install(&gooseProfile, ProjectScope)).File
	if text := get(file); strings.Contains(text, "matcher") || !strings.Contains(text, `"on_failure"`) || settingsIn(manifestOf(file)).text("name") != "guard" {
		t.Errorf("the plugin has %s and %s", text, get(manifestOf(file)))
	}
	must(s.Uninstall(&gooseProfile, ProjectScope))
	if left, _ := os.ReadDir(s.inProject(".agents/plugins")); len(left) > 0 {
		t.Errorf("%s is left, and would hide the user's plugin", left[0].Name())
	}
}

func TestWhatSwitchesOffDocumentedAgents(t *testing.T) {
	for _, c := range [][4]string{
		{"vscode", ".vscode/settings.json", `{"chat.useHooks": false, /* slow */}`, "chat.useHooks is false"},
		{"vscode", ".vscode/settings.json", `{"chat.hookFilesLocations": {"~/.copilot/hooks": false}}`, "leaves out ~/.copilot/hooks"},
		{"goose", ".config/goose/settings.json", `{"disabledPlugins":["guard"]}`, "disabledPlugins lists guard"},
		{"goose", ".agents/plugins/guard/README", "", "hides it"},
		{"goose", "../.config/goose/config.yaml", "plugins:\n  HOME/.agents/plugins/guard:\n    enabled: false\n", "not enabled"},
	} {
		s, agent := newSite(t), must(Named(c[0]))
		must(s.Install(agent, UserScope))
		put(t, s.inProject(c[1]), strings.Replace(c[2], "HOME", s.Home, 1))
		if problems := s.Inspect(agent).Registrations[0].Problems; len(problems) != 1 || !strings.Contains(problems[0], c[3]) {
			t.Errorf("%s: %q, want %s", c[1], problems, c[3])
		}
	}
}
