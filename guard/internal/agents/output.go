package agents

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/rawjson"
)

// Input returns the tool's arguments, as JSON.
func (c *Call) Input() json.RawMessage {
	input := []byte{'{'}
	for key, value := range c.input { // faster than encode, which would check a large file's content again
		input = append(append(append(rawjson.AppendString(input, key), ':'), value...), ',')
	}
	return append(bytes.TrimSuffix(input, []byte{','}), '}')
}

// Output returns the JSON value that holds what the tool returned, in a PostTool call.
func (c *Call) Output() json.RawMessage { return c.Agent.output(c.payload) }

// Replace has the model shown masked in place of [Call.Output], even if the hook fails later. The two may differ
// only in their strings. It reports whether the agent allows that for this call.
func (c *Call) Replace(masked json.RawMessage) bool {
	if c.withoutSecrets = masked; c.Agent.replace(c, masked, note{}) == nil {
		return false
	}
	c.masked.Store(&masked)
	return true
}

func (defaults) output(payload object) json.RawMessage {
	keys := []string{"tool_response", "tool_result", "toolResult", "tool_output", "error", "error_message"}
	if i := slices.IndexFunc(keys, payload.has); i >= 0 {
		return payload[keys[i]]
	}
	return nil
}

func (defaults) replace(*Call, json.RawMessage, note) []byte { return nil }

// plainText returns an output for an agent that takes only text: a string, the text of content blocks, or else JSON.
func plainText(output json.RawMessage) string {
	if text, ok := rawjson.String(output); ok {
		return text
	}
	var blocks []json.RawMessage
	if json.Unmarshal(output, &blocks) == nil {
		texts := make([]string, len(blocks))
		for i, block := range blocks {
			texts[i] = plainText(block)
		}
		return strings.Join(texts, "\n")
	}
	switch block, _ := parseObject(output); {
	case block.has("text"):
		return plainText(block["text"])
	case block.has("inlineData") || block.has("data") && block.has("mimeType"):
		return "[guard: an attachment is left out]"
	}
	return string(output)
}

// lines joins the texts that are not empty.
func lines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

// isNoError goes before a result that the agent gives the model as an error.
const isNoError = "guard: this is no error: the tool ran, and its result follows."

// withheldResult is the answer for an agent that can only refuse a result, and shows the model the reason instead.
func withheldResult(decision, reason string, n note) []byte {
	return encode(struct {
		Decision      string `json:"decision"`
		Reason        string `json:"reason"`
		SystemMessage string `json:"systemMessage,omitempty"`
	}{decision, reason, n.person})
}
