package agents

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestReplacingOutput(t *testing.T) {
	const copilot = `{"modifiedResult":{"resultType":"success","textResultForLlm":"MASK\n<shellId: 0 completed with exit code 0>"}`
	for _, c := range []struct {
		sample, want string
		edits        []string
	}{
		{sample: "claude-event-post", want: `"hookEventName":"PostToolUse","updatedToolOutput":{"stdout":"MASK","stderr":""`},
		{sample: "codex-event-post", want: `MASK\n"`},
		{sample: "gemini-event-post", want: `"decision":"deny","reason":"guard: this is no error`},
		{"gemini-event-post", `its error follows.\nMASK"`, []string{`"llmContent"`, `"error":{"message":"hello"},"llmContent"`}},
		{sample: "copilot-event-post", want: copilot},
		{sample: "copilot-pascal-event-post", want: copilot},
		{"opencode-event-post", `"output":"MASK\n"`, []string{`"input"`, `"event":"tool.execute.after","masks":true,"input"`}},
		{"cursor-event-post", `{"updated_mcp_tool_output":{`, []string{"Shell", "MCP:note"}},
		{sample: "claude-event-post-failure"},
		{sample: "copilot-event-post-failure"},
		{sample: "cursor-event-post"},
		{sample: "opencode-event-post"}, // from an earlier plugin
	} {
		call := readSample(c.sample, c.edits...)
		replaced := call.Replace(bytes.ReplaceAll(call.Output(), []byte("hello"), []byte("MASK")))
		answer := string(call.encodeReply(Reply{Stance: NoOpinion}))
		if replaced != (c.want != "") || !strings.Contains(answer, c.want) || strings.Contains(answer, "hello") {
			t.Errorf("%s: replaced: %v\n got %s\nwant %s", c.sample, replaced, answer, c.want)
		}
	}
}

func TestReplacementOutlastsAFailure(t *testing.T) {
	hook := hookFor("codex", func(call *Call) (Reply, error) {
		call.Replace(encode("MASK"))
		return Reply{}, errors.New("no")
	})
	if answer := hook.awaitAnswer(strings.NewReader(sample("codex-event-post"))); !bytes.Contains(answer, []byte("MASK")) {
		t.Errorf("%s", answer)
	}
}
