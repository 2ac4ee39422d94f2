package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const sampleProject = "/home/user/project"

func noEnv(string) string { return "" }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(name string) string { return string(must(os.ReadFile("testdata/" + name + ".json"))) }

func samples() (names []string) {
	for _, file := range must(filepath.Glob("testdata/*.json")) {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".json"))
	}
	return names
}

func hookFor(agent string, decide func(*Call) (Reply, error)) Hook {
	return Hook{Agent: must(Named(agent)), Getenv: noEnv, Deadline: time.Minute, Decide: decide}
}

// describe says in a line what a payload is read as.
func describe(agent, payload string) string {
	call, err := hookFor(agent, nil).read(strings.NewReader(payload))
	switch {
	case err != nil:
		return "error: " + err.Error()
	case call.Event != PreTool:
		return []string{Prompt: "prompt", PostTool: "post", TurnEnd: "stop", Other: "other"}[call.Event]
	case call.Inert:
		return "inert"
	}
	a := call.Action
	parts := append([]string{a.Command, textIf(a.Command != "", "in "+a.Dir), a.Tool, string(a.Args)}, a.URLs...)
	for _, op := range a.Files {
		parts = append(parts, string(op.Op), op.Path, op.To, op.Pattern, op.Glob, textIf(op.NamesOnly, "(names)"))
	}
	for _, effect := range a.Effects {
		parts = append(parts, string(effect.Kind), effect.Tool)
	}
	return strings.NewReplacer(sampleProject+"/", "", sampleProject, ".").Replace(strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
}

func TestAllAgentsAreReadAlike(t *testing.T) {
	kinds := map[string]string{
		"shell": "echo hello in .", "shell-workdir": "pwd in sub", "monitor": "true in .",
		"read": "read scratch.txt", "view_image": "read scratch.txt", "write": "write new.txt", "edit": "edit scratch.txt",
		"apply_patch": "write new.txt edit scratch.txt", "webfetch": "http://127.0.0.1:8787/page", "mcp": `demo/note {"text":"hi"}`,
		"event-prompt": "prompt", "event-post": "post", "event-post-failure": "post", "event-stop": "stop",
	}
	for _, name := range samples() {
		agent, kind, _ := strings.Cut(name, "-")
		kind, pascal := strings.CutPrefix(kind, "pascal-")
		payload := sample(name)
		if agent == "opencode" {
			payload = strings.Replace(payload, "{", `{"servers":["demo"],`, 1)
		}
		if name == "gemini-edit" {
			// The sample's project is not on disk, and a relative path has to be.
			payload = strings.Replace(payload, "scratch.txt", sampleProject+"/scratch.txt", 1)
		}
		hooks := []string{agent}
		if pascal || agent == "cursor" {
			hooks = append(hooks, "claude")
		} else if agent == "vscode" {
			hooks = append(hooks, "claude", "copilot")
		}
		for _, hook := range hooks {
			for _, text := range []string{payload, byteOrderMark + strings.ReplaceAll(payload, "\n", "\r\n")} {
				if got := describe(hook, text); got != kinds[kind] {
					t.Errorf("%s to the hook of %s: %s, want %s", name, hook, got, kinds[kind])
				}
			}
		}
		if call := must(hookFor(agent, nil).read(strings.NewReader(payload))); call.Action.Session == "" {
			t.Errorf("%s has no session", name)
		}
	}
}

func toolPayload(agent, name, input string) string {
	switch agent {
	case "copilot":
		return fmt.Sprintf(`{"cwd":%q,"toolName":%q,"toolArgs":%s}`, sampleProject, name, input)
	case "opencode", "kilo":
		return fmt.Sprintf(`{"directory":%q,"servers":["my_bank"],"input":{"tool":%q},"output":{"args":%s}}`, sampleProject, name, input)
	}
	return fmt.Sprintf(`{"cwd":%q,"tool_name":%q,"tool_input":%s}`, sampleProject, name, input)
}

func TestTools(t *testing.T) {
	for _, c := range [][4]string{
		{"claude", "Bash", `{"command":"rm x","Command":"ls"}`, "rm x in ."},
		{"claude", "Bash", `{"command":["rm"]}`, "error: the arguments of Bash: command is not a string"},
		{"claude", "Write", `{"path":"x"}`, "error: the arguments of Write: file_path is missing"},
		{"claude", "Monitor", `{"ws":{"url":"wss://example.com"}}`, "wss://example.com"},
		{"claude", "PowerShell", `{"command":"dir"}`, "dir in ."},
		{"claude", "NotebookEdit", `{"notebook_path":"a.ipynb"}`, "edit a.ipynb"},
		{"claude", "Grep", `{"pattern":"KEY"}`, "search . KEY (names)"},
		{"claude", "Grep", `{"pattern":"KEY","path":"src","glob":"*.{js,ts}","output_mode":"content"}`, "search src KEY *.{js,ts}"},
		{"claude", "Grep", `{"pattern":"a.b","glob":"*.go,.env","output_mode":"content","multiline":true}`, "search . {*.go,.env}"},
		{"claude", "TodoWrite", `{}`, "inert"},
		{"claude", "WebSearch", `{"query":"go"}`, `WebSearch {"query":"go"}`},
		{"codex", "mcp__a__b__c", `null`, "a/b__c {} call a__b/c"},
		{"codex", "apply_patch", `{"command":"hello"}`, `error: the arguments of apply_patch: the patch has no "*** Add File:", "*** Update File:" or "*** Delete File:" line`},
		{"gemini", "run_shell_command", `{"command":"ls","dir_path":"/srv"}`, "ls in /srv"},
		{"gemini", "read_many_files", `{"include":["src/**/*.go",".env","docs/**"]}`, "search src *.go search .env search docs"},
		{"gemini", "write_file", `{"file_path":"@%2eenv"}`, "write @%2eenv write %2eenv write @.env write .env"},
		{"gemini", "replace", `{"file_path":"001.sql","old_string":"a"}`, "error: the arguments of replace: there is no file 001.sql here; give its absolute path"},
		{"gemini", "grep_search", `{"pattern":"KEY","names_only":true}`, "search . KEY (names)"},
		{"gemini", "web_fetch", `{"prompt":"compare (https://a.example/x), and HTTP://b.example."}`, "https://a.example/x HTTP://b.example"},
		{"copilot", "bash", `"{\"command\":\"ls\"}"`, "ls in ."},
		{"copilot", "github-mcp-server-get_file", `{}`, "github-mcp-server/get_file {}"},
		{"copilot", "my-bank-pay", `{}`, "my/bank-pay {} call my-bank/pay"},
		{"copilot", "grep", `{"pattern":"x","paths":["a","b"],"output_mode":"content"}`, "search a x search b x"},
		{"cursor", "Delete", `{"file_path":"x"}`, "delete x"},
		{"opencode", "my_bank_send_money", `{}`, "my_bank/send_money {}"},
		{"opencode", "lint_all", `{}`, "lint/all {} call lint_all"},
		{"opencode", "grep", `{"pattern":"KEY","include":"*.go"}`, "search . KEY *.go"},
	} {
		if got := describe(c[0], toolPayload(c[0], c[1], c[2])); got != c[3] {
			t.Errorf("%s %s %s: %s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestAnswers(t *testing.T) {
	const event = `"hookSpecificOutput":{"hookEventName":"PreToolUse",`
	stop, approve := Reply{Stance: Stop, Text: "no"}, Reply{Stance: Approve}
	ask, swap := Reply{Stance: AskUser, Text: "ok?"}, Reply{Stance: NoOpinion, Text: "why", Command: "ls"}
	for _, c := range []struct {
		payload string
		reply   Reply
		want    string
	}{
		{"claude-shell", stop, `{"continue":false,"stopReason":"no",` + event + `"permissionDecision":"deny","permissionDecisionReason":"no"}}`},
		{"claude-shell", ask, `{` + event + `"permissionDecision":"ask","permissionDecisionReason":"ok?"}}`},
		{"claude-shell", approve, `{` + event + `"permissionDecision":"allow"}}`},
		{"claude-shell", swap, `{"systemMessage":"why",` + event + `"updatedInput":{"command":"ls","description":"test step"},"additionalContext":"why"}}`},
		{"codex-shell", stop, `{` + event + `"permissionDecision":"deny","permissionDecisionReason":"no"}}`},
		{"codex-shell", ask, `{` + event + `"permissionDecision":"deny","permissionDecisionReason":"ok?"}}`},
		{"codex-shell", approve, `{}`},
		{"codex-shell", swap, `{"systemMessage":"why",` + event + `"permissionDecision":"allow","updatedInput":{"command":"ls"},"additionalContext":"why"}}`},
		{"gemini-shell", stop, `{"decision":"deny","reason":"no","continue":false,"stopReason":"no"}`},
		{"gemini-shell", ask, `{"decision":"deny","reason":"ok?"}`},
		{"gemini-shell", approve, `{}`},
		{"gemini-shell-workdir", swap, `{"systemMessage":"why","hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":{"command":"echo why\nls","dir_path":"sub"}}}`},
		{"copilot-shell", stop, `{"permissionDecision":"deny","permissionDecisionReason":"no"}`},
		{"copilot-shell", ask, `{"permissionDecision":"ask","permissionDecisionReason":"ok?"}`},
		{"copilot-shell", swap, `{"modifiedArgs":{"command":"ls","description":"test step"},"additionalContext":"why"}`},
		{"cursor-shell", ask, `{"permission":"deny","user_message":"ok?","agent_message":"ok?"}`},
		{"cursor-shell-workdir", swap, `{"permission":"allow","user_message":"why","agent_message":"why","updated_input":{"command":"ls","working_directory":"/home/user/project/sub"}}`},
		{"opencode-shell", stop, `{"deny":"no","stop":true}`},
		{"opencode-shell", swap, `{"command":"ls","note":"why"}`},
	} {
		agent, _, _ := strings.Cut(c.payload, "-")
		got := hookFor(agent, func(*Call) (Reply, error) { return c.reply, nil }).awaitAnswer(strings.NewReader(sample(c.payload)))
		if string(got) != c.want {
			t.Errorf("%s, %+v:\n got %s\nwant %s", c.payload, c.reply, got, c.want)
		}
	}
}

func TestWhoCanAsk(t *testing.T) {
	for _, name := range []string{"claude", "codex", "copilot", "cursor", "gemini", "opencode"} {
		call := must(hookFor(name, nil).read(strings.NewReader(sample(name + "-shell"))))
		if call.CanAsk(false) != (name == "claude" || name == "copilot") || call.CanAsk(true) != (name == "claude") {
			t.Errorf("%s has the ability %d", name, call.asks)
		}
	}
}

func blocks(answer []byte) bool {
	return json.Valid(answer) && (bytes.Contains(answer, []byte(`"deny"`)) || bytes.Contains(answer, []byte(`"block"`))) &&
		bytes.Contains(answer, []byte("guard: not run: "))
}

func TestFailuresBlock(t *testing.T) {
	allow := func(*Call) (Reply, error) { return Reply{Stance: NoOpinion}, nil }
	silent, writer := io.Pipe()
	defer writer.Close()
	for _, agent := range All() {
		name := agent.Name
		good := sample(name + "-shell")
		check := func(what string, hook Hook, stdin io.Reader) {
			if answer := hook.awaitAnswer(stdin); !blocks(answer) {
				t.Errorf("%s, %s: %s", name, what, answer)
			}
		}
		for _, bad := range []string{"", "null", "[]", "{}", "ls", good[:len(good)/2], good + good, strings.ReplaceAll(good, `"command`, `"other`)} {
			check(bad, hookFor(name, allow), strings.NewReader(bad))
		}
		check("an error", hookFor(name, func(*Call) (Reply, error) { return Reply{Stance: NoOpinion}, errors.New("no") }), strings.NewReader(good))
		check("a panic", hookFor(name, func(*Call) (Reply, error) { panic("no") }), strings.NewReader(good))
		late := hookFor(name, func(*Call) (Reply, error) { <-t.Context().Done(); return allow(nil) })
		late.Deadline = time.Millisecond
		check("no decision", late, strings.NewReader(good))
		check("no payload", late, silent)
	}
	if answer := hookFor("claude", allow).awaitAnswer(strings.NewReader(sample("claude-shell") + strings.Repeat(" ", maxPayload))); !blocks(answer) {
		t.Errorf("a huge payload: %s", answer)
	}
}

func (h Hook) awaitAnswer(stdin io.Reader) []byte {
	answers := make(chan []byte, 1)
	go h.Answer(stdin, func(answer []byte, _ bool) { answers <- answer })
	return <-answers
}

func FuzzHook(f *testing.F) {
	for _, name := range samples() {
		f.Add(sample(name))
	}
	f.Fuzz(func(t *testing.T, payload string) {
		for _, agent := range All() {
			hook := hookFor(agent.Name, func(*Call) (Reply, error) { return Reply{Stance: NoOpinion, Text: "why", Command: "ls"}, nil })
			call, err := hook.read(strings.NewReader(payload))
			answer := hook.awaitAnswer(strings.NewReader(payload))
			if call.Event != PreTool {
				answer = answer[bytes.LastIndexByte(answer, '\n')+1:] // after Copilot's progress line
			}
			if !json.Valid(answer) && (!agent.saysNothing || len(answer) > 0) || blocks(answer) != (err != nil && call.Event == PreTool) && !strings.Contains(payload, "not run") {
				t.Errorf("%s: %v, and the answer %s", agent.Name, err, answer)
			}
			if a := call.Action; err == nil && call.Event == PreTool && !call.Inert && a.Command+a.Tool == "" && len(a.Files)+len(a.URLs)+len(a.Effects) == 0 {
				t.Errorf("%s: a tool call with nothing to judge", agent.Name)
			}
		}
	})
}

func BenchmarkReadClaude(b *testing.B) {
	hook, payload := hookFor("claude", func(*Call) (Reply, error) { return Reply{Stance: NoOpinion}, nil }), sample("claude-shell")
	for b.Loop() {
		hook.awaitAnswer(strings.NewReader(payload))
	}
}
