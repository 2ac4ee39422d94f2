package agents

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

func newSite(t *testing.T) Site {
	home := must(filepath.EvalSymlinks(t.TempDir()))
	return Site{Home: home, Project: filepath.Join(home, "my projét"), Getenv: noEnv, Program: "/opt/my tools/guard"}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := writeFile(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
}

func get(path string) string { return string(must(readFile(path))) }

func TestInstallThenUninstall(t *testing.T) {
	for _, agent := range All() {
		for _, scope := range []Scope{ProjectScope, UserScope} {
			s := newSite(t)
			if agent.setup(s).files[scope] == "" {
				continue
			}
			first := must(s.Install(agent, scope))
			if again := must(s.Install(agent, scope)); !first.Changed || again.Changed {
				t.Errorf("%s: changed %v, then %v", first.File, first.Changed, again.Changed)
			}
			s.Program = "/usr/bin/guard"
			must(s.Install(agent, scope))
			if found := s.Inspect(agent).Registrations; len(found) != 1 || found[0].Argv[0] != s.Program {
				t.Errorf("%s, after guard has moved: %+v", first.File, found)
			}
			must(s.Uninstall(agent, scope))
			if _, err := os.Lstat(first.File); err == nil {
				t.Errorf("%s is left with %s", first.File, get(first.File))
			}
		}
	}
}

func TestOlderRegistrationsWorkAndAreUpgraded(t *testing.T) {
	for _, file := range append(must(filepath.Glob("testdata/pre-tool-only/*")), "testdata/no-masking/opencode.js") {
		name, _, _ := strings.Cut(filepath.Base(file), ".")
		s, agent := newSite(t), must(Named(name))
		s.Program = "guard"
		format, path := agent.setup(s).format, agent.setup(s).files[UserScope]
		put(t, path, get(file))
		old := must(format.find([]byte(get(path)), s.command(agent)))
		if len(old) != 1 || old[0].Problems != nil || len(old[0].Lacks) != 1 {
			t.Fatalf("%s: %+v", name, old)
		}
		if lack := s.Inspect(agent).Registrations[0].Lacks[0]; !strings.Contains(lack, "`guard install --user`") {
			t.Errorf("%s: %s", name, lack)
		}
		must(s.Install(agent, UserScope))
		// Codex's approval holds only while the entry and its position stay the same.
		now := must(format.find([]byte(get(path)), s.command(agent)))
		if len(now) != 1 || now[0].Problems != nil || now[0].Lacks != nil ||
			name != "copilot" && codexHash("pre_tool_use", now[0]) != codexHash("pre_tool_use", old[0]) || now[0].groupIndex != 0 {
			t.Errorf("%s, upgraded: %+v", name, now)
		}
		if must(s.Uninstall(agent, UserScope)); get(path) != "" {
			t.Errorf("%s is left with %s", name, get(path))
		}
	}
}

func TestEveryEventGetsAnEditedCommand(t *testing.T) {
	format, cmd := lenientFormat()
	for line, want := range map[string]string{
		"guard --policy team.toml hook gemini" + blockOnFailure: "guard --policy team.toml hook gemini || exit 1",
		"env A=1 guard hook gemini || exit 2":                   "( env A=1 guard hook gemini || exit 2 ) || exit 1",
	} {
		with := must(format.with([]byte(`{"hooks":{"BeforeTool":[{"hooks":[{"command":"`+line+`"}]}]}}`), cmd))
		if strings.Count(string(with), want) != 3 || string(must(format.with(with, cmd))) != string(with) {
			t.Errorf("%s became %s", line, with)
		}
		if rest := must(format.without(with, cmd)); rest != nil {
			t.Errorf("%s left %s", line, rest)
		}
	}
}

func savedSettings() []string {
	const theirs = `{"matcher": "write_file", "hooks": [{"type": "command", "command": "safeguard hook gemini"}]}`
	return []string{
		`{"z":1.0,"a":"<\u00e9>"}`,
		"{\n\t\"a\": 12345678901234567890\n}\n",
		byteOrderMark + "{\r\n    \"a\": [1,\r\n  2]\r\n}\r\n",
		"// head\n{\n  \"a\": 1 // why\n  /* end */\n}\n// tail",
		"{\n  // nothing yet\n}\n",
		"{\n  \"a\": 1,\n}\n",
		"{\n  \"hooks\": {\n    \"SessionEnd\": []\n  },\n  \"b\": 2\n}\n",
		"{\n  \"hooks\": {\n    \"BeforeTool\": [\n      " + theirs + " // theirs\n    ]\n  }\n}\n",
		`{"hooks": {"BeforeTool": [` + theirs + `]}}`,
		`{"hooks": 1, "hooks": {"SessionEnd": []}}`,
	}
}

func lenientFormat() (hooksFile, hookCommand) {
	s := Site{Getenv: noEnv, Program: "guard"}
	format := gemini{}.setup(s).format.(hooksFile)
	format.comments, format.allowsBOM = true, true
	return format, s.command(&geminiProfile)
}

func TestSettingsComeBackByteForByte(t *testing.T) {
	format, cmd := lenientFormat()
	for _, text := range savedSettings() {
		with := must(format.with([]byte(text), cmd))
		if found := must(format.find(with, cmd)); len(found) != 1 || found[0].Problems != nil {
			t.Errorf("%+v in:\n%s", found, with)
		}
		if strings.Contains(text, "\r\n") && strings.Count(string(with), "\n") != strings.Count(string(with), "\r\n") {
			t.Errorf("mixed line ends in %q", with)
		}
		if got := string(must(format.without(with, cmd))); got != text {
			t.Errorf("%q came back as %q", text, got)
		}
	}
}

func FuzzSettings(f *testing.F) {
	for _, text := range savedSettings() {
		f.Add([]byte(text))
	}
	format, cmd := lenientFormat()
	others := func(file []byte) string {
		settings := plain(&must(parseDocument(file)).root)
		delete(settings, "hooks")
		return string(encode(settings))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := format.parse(file); err != nil {
			return
		}
		with := must(format.with(file, cmd))
		without := must(format.without(with, cmd))
		if len(must(format.find(with, cmd))) != 1 || others(with) != others(file) || others(without) != others(file) {
			t.Errorf("%q became %q, then %q", file, with, without)
		}
		if _, err := hujson.Parse(with); json.Valid(file) && (err != nil || !json.Valid(with)) {
			t.Errorf("%q became %q, which is not standard", file, with)
		}
	})
}

func TestUnreadableSettingsAreLeftAlone(t *testing.T) {
	for text, cause := range map[string]string{
		"{\n\"a\": }":                   "line 2",
		"[]":                            "does not hold a JSON object",
		`{"hooks":[]}`:                  `"hooks" is not an object`,
		`{"hooks":{"PreToolUse":"ls"}}`: `"PreToolUse" is not a list`,
		"\xff\xfe{\x00}\x00":            "not UTF-8",
		"{} // mine":                    "has a comment",
	} {
		s := newSite(t)
		file := s.inProject(".codex/hooks.json")
		put(t, file, text)
		if _, err := s.Install(&codexProfile, ProjectScope); err == nil || !strings.Contains(err.Error(), cause) || get(file) != text {
			t.Errorf("%q: %v, and the file holds %q", text, err, get(file))
		}
	}
}

func TestInstallMendsARegistration(t *testing.T) {
	s := newSite(t)
	file := s.inProject(".claude/settings.json")
	put(t, file, `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"guard --policy team.toml hook claude","timeout":10},{"command":"lint"}]}]}}`)
	if problems := s.Inspect(&claudeProfile).Registrations[0].Problems; len(problems) != 3 {
		t.Errorf("want the matcher, the time-out and onFailure: %q", problems)
	}
	must(s.Install(&claudeProfile, ProjectScope))
	found := s.Inspect(&claudeProfile).Registrations
	if len(found) != 1 || found[0].Problems != nil || found[0].Argv[2] != "team.toml" || !strings.Contains(get(file), `{"matcher":"Bash","hooks":[{"command":"lint"}]}`) {
		t.Errorf("%+v in %s", found, get(file))
	}
}

func TestOnlyAPlainCallOfGuardHasAnArgv(t *testing.T) {
	cmd := hookCommand{program: "guard", agent: "claude", getenv: noEnv}
	for _, line := range []string{"guard hook claude; ls", "ls; guard hook claude", "guard -- ls hook claude", "$(ls)/guard hook claude", "env A=1 guard hook claude", "sh guard hook claude"} {
		if argv, ours := cmd.recognise(line); argv != nil || !ours {
			t.Errorf("%s: %q, %v", line, argv, ours)
		}
	}
}

func TestInspectFindsWhatSwitchesTheHookOff(t *testing.T) {
	for _, c := range [][4]string{
		{"claude", ".claude/settings.local.json", byteOrderMark + `{"disableAllHooks": true}`, "disableAllHooks is true"},
		{"codex", ".codex/config.toml", "[features]\r\nhooks = false\r\n", "features.hooks is false"},
		{"codex", "README", "", "not approved"},
		{"gemini", ".gemini/settings.json", `{"hooksConfig": {"enabled": false}} // slow`, "hooksConfig.enabled is false"},
		{"copilot", ".github/copilot/settings.json", `{"disableAllHooks":true}`, "disableAllHooks is true"},
	} {
		s, agent := newSite(t), must(Named(c[0]))
		must(s.Install(agent, UserScope))
		put(t, s.inProject(c[1]), c[2])
		if problems := s.Inspect(agent).Registrations[0].Problems; len(problems) == 0 || !strings.Contains(problems[0], c[3]) {
			t.Errorf("%s: %q, want %s", c[1], problems, c[3])
		}
	}
}
