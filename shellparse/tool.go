package shellparse

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/toolcall"
)

// ToolCall returns the effects of calling an MCP tool in dir: the Call itself, and then those of any shell
// line or code in its arguments. The tool's name may start with "server/".
func ToolCall(w World, dir, tool string, args json.RawMessage) []Effect {
	return ToolCallWith(w, dir, tool, args, nil)
}

// An Argument says what an argument of a tool holds, where its name does not.
type Argument struct {
	// Name leads into objects with dots, as in "steps.run".
	Name string
	// Holds is "shell", "powershell", "python", "javascript", "sql" or "url", or for a path "read", "write" or "delete".
	Holds string
}

// ToolCallWith is [ToolCall] with the effects of the declared arguments added.
func ToolCallWith(w World, dir, tool string, args json.RawMessage, declared []Argument) []Effect {
	call := Effect{Kind: Call, Source: tool, Dir: dir, Tool: tool, Args: args, Onto: toolcall.Branches(tool, args)}
	inner, _ := analyse(w, dir, func(a analysis) error {
		var all effect.Set[effect.Consequence]
		if does, detail := toolcall.Apply(a.call(tool), tool, args); does != "" {
			all, call.Detail = effect.SetOf(does), detail
		}
		call.Does = exportSet[Consequence](all) // it stands even if an argument is past a limit
		targets, known, changes := toolcall.Targets(a.call(tool), tool, args)
		for _, argument := range declared {
			harm := toolcall.ApplyDeclared(a.call(tool), tool, args, argument.Name, argument.Holds)
			for does := range harm.Does.All() {
				all.Add(effect.Consequence(does))
			}
			call.Detail = cmp.Or(call.Detail, harm.Detail)
			known, changes = known || argument.Holds == "sql", changes || harm.Changes
		}
		for _, t := range targets {
			if known && (t.Kind != "server" || t.From != "" || t.Production) {
				call.Targets = append(call.Targets, Target(t))
			} else {
				call.guessedTargets = append(call.guessedTargets, Target(t))
			}
		}
		if changes && slices.ContainsFunc(call.Targets, func(t Target) bool { return t.Production }) {
			all.Add(effect.ChangeProduction)
		}
		call.Routine = exportSet[Consequence](toolcall.Routine(tool, args, targets, known && changes))
		call.Does = exportSet[Consequence](all)
		return nil
	})
	return append([]Effect{call}, inner.Effects...)
}
