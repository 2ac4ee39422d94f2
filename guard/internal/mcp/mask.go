package mcp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard"
)

// carriesContent reports a method whose result or parameters may reach the model. The empty one is that of a
// response that nothing waits for, as to a call that was cancelled.
func carriesContent(method string) bool {
	return strings.Contains(method, "tasks") || slices.Contains([]string{
		"", methodCall, "resources/read", "prompts/get", "sampling/createMessage", "notifications/message", "notifications/progress",
	}, method)
}

// isOpaque reports a member that the client must send back as it is, and that may well look like a token.
func isOpaque(part member) bool {
	return slices.Contains([]string{"requestState", "nextCursor", "progressToken", "taskId", "task", "_meta"}, part.key)
}

// mask returns a message from the server with its secrets masked. request is what it answers, or has its own method.
func (r *relay) mask(request, m message) message {
	if !carriesContent(request.method) {
		return m
	}
	action := guard.Action{Tool: ruleName(r.Name, "") + request.method}
	if request.admitted != nil {
		action = *request.admitted
	}
	for _, key := range []string{"result", "error", "params"} {
		body := m.child(key)
		content := slices.DeleteFunc(slices.Clone(body), isOpaque)
		if len(content) == 0 {
			continue
		}
		notice := r.Engine.Mask(action, content.json(), func(masked json.RawMessage) bool {
			content, _ = parseObject(masked) // it has the same shape
			body = append(content, slices.DeleteFunc(body, func(part member) bool { return !isOpaque(part) })...)
			return true
		})
		if notice == "" {
			continue
		}
		var blocks []json.RawMessage
		if key == "result" && json.Unmarshal(body.get("content"), &blocks) == nil {
			body = body.with("content", array(append(blocks, textBlock(notice))...))
		}
		m = withChild(m, key, body)
	}
	return m
}
