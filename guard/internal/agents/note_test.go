package agents

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func readSample(name string, replacements ...string) *Call {
	agent, _, _ := strings.Cut(name, "-")
	return must(hookFor(agent, nil).read(strings.NewReader(strings.NewReplacer(replacements...).Replace(sample(name)))))
}

func TestNotes(t *testing.T) {
	both := func(event, model string) string {
		return `{"systemMessage":"new","hookSpecificOutput":{"hookEventName":"` + event + `","additionalContext":"` + model + `"}}`
	}
	const personOnly, progress = `{"systemMessage":"new"}`, `{"message":"old\nnew","type":"progress"}` + "\n"
	for name, want := range map[string]string{
		"claude-event-post":          both("PostToolUse", "new"),
		"claude-event-post-failure":  both("PostToolUseFailure", "new"),
		"claude-event-prompt":        both("UserPromptSubmit", "new"),
		"claude-event-stop":          personOnly,
		"codex-event-post":           both("PostToolUse", "new"),
		"codex-event-stop":           personOnly,
		"gemini-event-post":          both("AfterTool", `old\nnew`),
		"gemini-event-stop":          personOnly,
		"copilot-event-post":         progress + `{"additionalContext":"new"}`,
		"copilot-event-post-failure": progress + `{"additionalContext":"new"}`,
		"copilot-event-stop":         progress + `{}`,
		"cursor-event-post":          `{"additional_context":"old\nnew"}`,
		"cursor-event-prompt":        `{}`,
		"cursor-event-stop":          `{}`,
		"opencode-event-post":        `{}`, // from the plugin of format 1
	} {
		call := readSample(name)
		// No stance has an effect at these events.
		for stance := Block; stance <= Approve; stance++ {
			if got := string(call.encodeReply(Reply{Stance: stance, Text: "new", Repeat: "old"})); got != want {
				t.Errorf("%s:\n got %s\nwant %s", name, got, want)
			}
		}
		if call.CanTell() != strings.Contains(want, "additional") {
			t.Errorf("%s: CanTell is %v", name, call.CanTell())
		}
	}
	if !readSample("opencode-event-post", `"input"`, `"event":"tool.execute.after","input"`).CanTell() {
		t.Error("opencode's plugin adds a note to the output")
	}
	if readSample("gemini-event-post", `"llmContent"`, `"error"`).CanTell() {
		t.Error("Gemini drops the note about a failed tool")
	}
}

func TestFailuresBlockOnlyToolCalls(t *testing.T) {
	stuck := func(*Call) (Reply, error) { <-t.Context().Done(); return Reply{}, nil }
	failing := func(*Call) (Reply, error) { return Reply{}, errors.New("no") }
	check := func(name string, hook Hook, payload string) {
		answer := string(hook.awaitAnswer(strings.NewReader(payload)))
		decides := func(word string) bool { return strings.Contains(answer, word) }
		if answer != "{}" && answer != "" && !decides("the hook failed") || slices.ContainsFunc([]string{`"deny"`, `ecision"`, `"continue"`}, decides) {
			t.Errorf("%s: %s", name, answer)
		}
	}
	for _, name := range samples() {
		if agent, _, _ := strings.Cut(name, "-"); strings.Contains(name, "-event-") {
			check(name, hookFor(agent, failing), sample(name))
			check(name, hookFor(agent, func(*Call) (Reply, error) { panic("no") }), sample(name))
		}
	}
	const name = "gemini-event-post"
	check(name, hookFor("gemini", failing), strings.Replace(sample(name), "Output: hello", strings.Repeat("x", maxPayload), 1))
	if !testing.Short() {
		late := hookFor("gemini", stuck)
		late.Deadline = time.Second
		check(name, late, sample(name))
	}
}

func TestKeyPairsAToolCallWithItsEnd(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "gemini", "copilot", "copilot-pascal", "cursor", "opencode"} {
		before, after := readSample(agent+"-shell"), readSample(agent+"-event-post", "echo hello", "rewritten")
		if key := before.Action.Key; key == "" || key != after.Action.Key || after.Action.Dir != sampleProject && agent != "opencode" {
			t.Errorf("%s: %+v, then %+v", agent, before.Action, after.Action)
		}
	}
	if readSample("gemini-write").Action.Key == readSample("gemini-write", "new.txt", "other.txt").Action.Key {
		t.Error("writes to two files have one key")
	}
	after := readSample("cursor-event-post", "Shell", "MCP:note", `"command"`, `"text"`, "echo hello", "hi")
	if after.Inert || after.Action.Key != readSample("cursor-mcp").Action.Key {
		t.Errorf("after Cursor's MCP call: %+v", after.Action)
	}
}

func TestBackground(t *testing.T) {
	for _, c := range [][3]string{
		{"claude-shell", `"command"`, `"run_in_background":true,"command"`},
		{"claude-shell", `"Bash"`, `"Monitor"`},
		{"claude-event-post", `"stdout"`, `"backgroundTaskId"`},
		{"gemini-shell", `"command"`, `"is_background":true,"command"`},
		{"copilot-shell", `"command"`, `"mode":"async","command"`},
		{"copilot-event-post", "completed with exit code 0", "is still running after 30 seconds"},
	} {
		if readSample(c[0]).Action.Background || !readSample(c[0], c[1], c[2]).Action.Background {
			t.Errorf("%s with %s", c[0], c[2])
		}
	}
}

func TestNotificationsAreNotPrompts(t *testing.T) {
	for name, tag := range map[string]string{"claude": "<task-notification>", "copilot": "<system_notification>"} {
		if event := readSample(name+"-event-prompt", "run the", tag).Event; event != Other {
			t.Errorf("%s: event %d", name, event)
		}
	}
}
