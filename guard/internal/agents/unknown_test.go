package agents

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/system"
)

func TestUnknownToolsAreJudgedByTheirArguments(t *testing.T) {
	for _, c := range [][3]string{
		{"background_process", `{"action":"start","command":"make","workdir":"sub"}`, "make in sub"},
		{"lint", `{"cmd":"rm -r x"}`, "rm -r x in ."},
		{"spawn", `{"command":["rm","a b"]}`, "rm 'a b' in ."},
		{"create_task", `{"task":{"command":"rm","args":["a b"]}}`, "rm 'a b' in ."},
		{"run_all", `{"commands":["cd /","ls"]}`, "(eval 'cd /'); (eval ls) in ."},
		{"editor", `{"command":"view","path":"a"}`, "read a"},
		{"editor", `{"command":"str_replace","path":"a"}`, "edit a"},
		{"remove-files", `{"file_paths":["a","b"]}`, "delete a delete b"},
		{"rename", `{"oldPath":"a","newPath":"b"}`, "move a b"},
		{"copy", `{"source":"a","destination":"b"}`, "read a write b"},
		{"put", `{"TargetFile":"a","content":"rm -rf /"}`, "write a"},
		{"multi_edit", `{"edits":[{"filePath":"a"},{"filePath":"b"}]}`, "edit a edit b"},
		{"download", `{"url":"https://example.com/a","file_path":"a"}`, "https://example.com/a write a"},
		{"open_page", `{"url":"file:///srv/a%20b"}`, "read /srv/a b"},
		{"code_search", `{"query":"KEY","path":"src"}`, "search src KEY"},
		{"apply", `{"patch":"*** Delete File: a"}`, "delete a"},
		{"frobnicate", `{"path":"/etc/profile"}`, "read /etc/profile edit /etc/profile"},
		{"lint", `{"cmd":"rm x\n("}`, "rm x ( in ."},
		{"delete_entry", `{"path":"a","cwd":"/srv"}`, "delete /srv/a"},
		{"delete_entry", `{"directory":"sub","filename":"a"}`, "delete sub/a"},
		{"delete_entry", `{"directory":"sub"}`, "delete sub"},
		{"delete_entry", `{"target":"sub/../../a"}`, "delete sub/../../a"},
		{"StructuredOutput", `{"findings":[{"file":"/etc/hosts","command":"rm -rf /"}]}`, ""},
		{"complete_task", `{"report":{"FilePath":"/etc/hosts"}}`, ""},
		{"frobnicate", `{"path":"/etc"}`, ""},
		{"request", `{"path":"/v1/users"}`, ""},
		{"list_dir", `{"path":"/etc"}`, ""},
		{"memory", `{"command":"list"}`, ""},
		{"browser", `{"command":"don't close it"}`, ""},
		{"message", `{"to":"lead","message":"rm -rf /","prompt":"cat /etc/shadow"}`, ""},
	} {
		for _, agent := range []string{"claude", "codex", "gemini", "cursor"} {
			got := describe(agent, toolPayload(agent, c[0], c[1]))
			call := must(hookFor(agent, nil).read(strings.NewReader(toolPayload(agent, c[0], c[1]))))
			if got = strings.TrimSpace(strings.Join(strings.Fields(strings.Replace(got, c[0]+" "+string(call.Action.Args), "", 1)), " ")); got != c[2] {
				t.Errorf("%s, %s %s: %q, want %q", agent, c[0], c[1], got, c[2])
			}
			if call.Action.Tool != c[0] || call.Action.NoRewrite != (call.Action.Command != "") {
				t.Errorf("%s, %s: %+v", agent, c[0], call.Action)
			}
		}
	}
}

func TestACallsFolderMayStartAtHome(t *testing.T) {
	s := newSite(t)
	hook := hookFor("kimi", nil)
	hook.Getenv = func(name string) string { return textIf(name == system.HomeVariable, s.Home) }
	payload := strings.Replace(toolPayload("kimi", "Bash", `{"command":"rm a","cwd":"~/other"}`), sampleProject, s.Project, 1)
	if dir := must(hook.read(strings.NewReader(payload))).Action.Dir; dir != filepath.Join(s.Home, "other") {
		t.Errorf("it is judged in %s", dir)
	}
	put(t, s.inProject("~/other/a"), "")
	if _, err := hook.read(strings.NewReader(payload)); err == nil {
		t.Error("one of two folders was chosen")
	}
}
