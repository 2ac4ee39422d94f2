package hook

import (
	"cmp"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
)

// repeatNote keeps a note that the agent shows to only one of the person and the model, and adds it to the
// reply once the tool has run. A failure changes no decision.
func repeatNote(inv *invocation.Context, call *agents.Call, reply agents.Reply) agents.Reply {
	if call.Event == agents.Other || call.Event == agents.PreTool && !call.RepeatsNote(reply) {
		return reply
	}
	dir, err := state.Dir(inv.Getenv)
	if err != nil {
		return reply
	}
	store, id := session.In(dir), cmp.Or(call.Action.Session, call.Project)
	switch call.Event {
	case agents.PreTool:
		err = store.KeepNote(id, call.Action.Key, reply.Text)
	case agents.PostTool:
		reply.Repeat, err = store.TakeNotes(id, call.Action.Key)
	default:
		err = store.DropNotes(id) // those that are left are about calls that never ran
	}
	if err != nil {
		inv.Warn("a note is not repeated after the tool: %v", err)
	}
	return reply
}
