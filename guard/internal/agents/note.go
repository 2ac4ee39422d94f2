package agents

import (
	"cmp"
	"strings"
)

// An audience says who is shown a note: the text of a reply that decides nothing.
type audience struct{ person, model bool }

// A note holds the text for each of its readers.
type note struct{ person, model string }

// text is for an agent that takes one text for both readers.
func (n note) text() string { return cmp.Or(n.person, n.model) }

// CanTell reports whether a note in the answer to this call reaches the model.
func (c *Call) CanTell() bool { return c.Agent.audience(c).model }

// RepeatsNote reports whether the agent hides the note of a PreTool reply from the person or the model. The
// caller then passes it again, as the Repeat of its reply to the PostTool call with the same Key.
func (c *Call) RepeatsNote(reply Reply) bool {
	echoed := c.Agent.echoesNote && reply.Command != "" && c.Action.IsPOSIX()
	return c.Event == PreTool && reply.note() != "" && c.Agent.missesNote != (audience{}) && !echoed
}

// encodeReply returns what the hook prints. Only a PreTool call can be refused or rewritten.
func (c *Call) encodeReply(reply Reply) []byte {
	if c.Event == PreTool && reply != (Reply{Stance: NoOpinion}) {
		return c.Agent.answer(c, reply)
	}
	if c.Event == PreTool {
		return []byte(cmp.Or(c.Agent.noOpinion, "{}"))
	}
	if c.Event == Other {
		return []byte("{}")
	}
	textFor := func(hears, missed bool) string {
		return textIf(hears, strings.Trim(textIf(missed, reply.Repeat)+"\n"+reply.Text, "\n"))
	}
	hears, missed := c.Agent.audience(c), c.Agent.missesNote
	n := note{person: textFor(hears.person, missed.person), model: textFor(hears.model, missed.model)}
	if masked := c.masked.Load(); masked != nil {
		return c.Agent.replace(c, *masked, n)
	}
	if n == (note{}) {
		return []byte(textIf(!c.Agent.saysNothing, "{}"))
	}
	return c.Agent.tell(c, n)
}

// audience leaves the model out at the end of a turn, where anything said to it would start another.
func (defaults) audience(call *Call) audience {
	return audience{person: call.Event != Other, model: call.Event != Other && call.Event != TurnEnd}
}

func (defaults) tell(call *Call, n note) []byte {
	type output struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	answer := struct {
		SystemMessage string  `json:"systemMessage,omitempty"`
		Output        *output `json:"hookSpecificOutput,omitempty"`
	}{SystemMessage: n.person}
	if n.model != "" {
		answer.Output = &output{call.payload.text("hook_event_name"), n.model}
	}
	return encode(answer)
}
