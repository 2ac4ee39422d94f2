package shellparse

import (
	"encoding/json"

	"github.com/progent-guard/guard/shellparse/internal/toolcall"
)

// ToolCall returns the effects of calling an MCP tool in dir: the Call itself, and then those of any shell
// line or code in its arguments. The tool's name may start with "server/".
func ToolCall(w World, dir, tool string, args json.RawMessage) []Effect {
	call := Effect{Kind: Call, Source: tool, Dir: dir, Tool: tool, Args: args}
	inner, _ := analyse(w, dir, func(a analysis) error {
		if does, detail := toolcall.Apply(a.call(tool), tool, args); does != "" {
			call.Does, call.Detail = []Consequence{Consequence(does)}, detail
		}
		targets, changesProduction := toolcall.Targets(a.call(tool), tool, args)
		for _, t := range targets {
			call.Targets = append(call.Targets, Target(t))
		}
		if changesProduction {
			call.Does = append(call.Does, ChangeProduction)
		}
		return nil
	})
	return append([]Effect{call}, inner.Effects...)
}
