package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/shellparse"
)

const (
	// Deadline is how long a hook may take. Some agents run the action when their own time-out expires, and the
	// shortest of those is 30 s.
	Deadline = 20 * time.Second
	// maxPayload leaves room for any file that a model writes in one call.
	maxPayload = 32 << 20
)

// A Hook answers the calls of one agent.
type Hook struct {
	Agent    *Profile
	Getenv   func(string) string
	Deadline time.Duration
	// Decide is given each call that could be read.
	Decide func(*Call) (Reply, error)
}

// Answer reads one payload and calls respond exactly once, with the answer to print. Bad input, an error,
// a panic and the deadline all block a tool call; at any other event they are only reported. At the deadline,
// respond is called from another goroutine with late set, and Answer itself may never return.
func (h Hook) Answer(stdin io.Reader, respond func(answer []byte, late bool)) {
	var known atomic.Pointer[Call]
	known.Store(&Call{Agent: h.Agent})
	var once sync.Once
	finish := func(answer []byte) { once.Do(func() { respond(answer, false) }) }
	refusal := func(cause error) []byte {
		call := known.Load()
		text := display.Line(display.Clip(cause.Error(), 1000))
		if call.Event == PostTool && call.masked.Load() == nil {
			text += "; secrets in this output may not be masked"
		}
		if call.Event != PreTool {
			return call.encodeReply(Reply{Stance: NoOpinion, Text: "guard: the hook failed, and blocks nothing: " + text})
		}
		return call.encodeReply(Reply{Stance: Block, Text: "guard: not run: " + text})
	}
	defer time.AfterFunc(h.Deadline, func() {
		once.Do(func() {
			late := fmt.Errorf("there was no decision within %v; try again, in smaller steps", h.Deadline)
			if known.Load().Event != PreTool {
				late = fmt.Errorf("it did not finish within %v", h.Deadline)
			}
			respond(refusal(late), true)
		})
	}).Stop()
	defer func() {
		if cause := recover(); cause != nil {
			finish(refusal(fmt.Errorf("a bug in guard: %v", cause)))
		}
	}()
	call, err := h.read(stdin)
	if known.Store(call); err != nil {
		finish(refusal(fmt.Errorf("cannot read the call from %s: %w", call.Agent.Name, err)))
	} else if reply, err := h.Decide(call); err != nil {
		finish(refusal(err))
	} else {
		finish(call.encodeReply(reply))
	}
}

func (h Hook) read(stdin io.Reader) (*Call, error) {
	call := &Call{Agent: h.Agent, getenv: h.Getenv}
	data, err := io.ReadAll(io.LimitReader(stdin, maxPayload+1))
	if err != nil {
		return call, err
	}
	if len(data) > maxPayload {
		// Drain the input: an agent whose write fails may consider the hook broken, and ignore its answer.
		_, _ = io.Copy(io.Discard, stdin)
		_ = h.decode(leadingMembers(data), call) // only to learn the event
		return call, fmt.Errorf("it is larger than %d MB", maxPayload>>20)
	}
	payload, err := parseObject(bytes.TrimPrefix(data, []byte(byteOrderMark)))
	if err != nil {
		return call, err
	}
	return call, h.decode(payload, call)
}

func (h Hook) decode(payload object, call *Call) error {
	call.payload, call.Agent = payload, h.Agent.sender(payload)
	call.borrowed = call.Agent != h.Agent
	return call.Agent.read(payload, call)
}

// An Event is the point in the agent's loop at which a hook is called.
type Event int

// The events.
const (
	PreTool  Event = iota // a tool is about to run
	Prompt                // the user has submitted a prompt
	PostTool              // a tool has run, or has failed
	TurnEnd               // the agent has finished, and waits for the next prompt
	Other                 // nothing that concerns guard
)

// An Action is what a tool call would do. Fields without a comment mean the same as those of guard.Action.
type Action struct {
	Command string
	Shells  []shellparse.Dialect
	Files   []shellparse.FileOp
	URLs    []string
	Tool    string
	Args    json.RawMessage
	Effects []shellparse.Effect

	// Equivalent is a line of Bash that does what the tool does. It is judged in place of Command, and never run.
	Equivalent string

	Dir, Session, ID string
	NoRewrite        bool

	// Key is the same in a tool call's PreTool and PostTool events. Where the agent has no ids, calls of one
	// tool that differ only in their command line share it. It has no part in approvals.
	Key string
	// Background is set if the command is still running when the tool returns.
	Background bool
}

// A Call is one invocation of a hook, decoded from the agent's format.
type Call struct {
	// Agent is the agent that made the call. It differs from the hook's agent when one runs another's hooks.
	Agent *Profile
	Event Event
	// Action is what a PreTool call proposes. In a PostTool call it is what ran, after any rewrite, as far as
	// that can be read. For other events only Dir and Session are set.
	Action Action
	// Inert is set for a tool with nothing to judge, such as the agent's to-do list.
	Inert bool
	// Unconfinable says why the command cannot be rewritten for the sandbox and what to do instead, if the tool is the cause.
	Unconfinable string
	// Project is the folder that the agent was started in, if it reports that.
	Project string

	asks askAbility
	// borrowed is set when the agent runs a hook that was registered for another agent.
	borrowed bool
	// callID is the agent's id for the tool call, if it has one.
	callID string
	// input holds the tool's arguments. A rewrite must send all of them back.
	input   object
	payload object
	getenv  func(string) string
	// withoutSecrets is what Replace was given. masked is that too if the agent takes it, and is read from another
	// goroutine at the deadline.
	withoutSecrets json.RawMessage
	masked         atomic.Pointer[json.RawMessage]
}

// An askAbility says when an agent can ask its user to confirm a call.
type askAbility int

const (
	asksNever           askAbility = iota
	asksUnlessRewritten            // it would show and run the original command, not the rewritten one
	asksAlways
)

// CanAsk reports whether the agent can ask its user to confirm the call. rewritten says that guard
// would replace the command, with a substitute or to run it in the sandbox.
func (c *Call) CanAsk(rewritten bool) bool {
	return c.asks == asksAlways || c.asks == asksUnlessRewritten && !rewritten
}

// Failed reports a PostTool call that tells of an error, which may be that the user refused the tool.
func (c *Call) Failed() bool {
	result := cmp.Or(c.payload.child("toolResult").text("resultType"), c.payload.child("tool_result").text("result_type"), "success")
	return strings.HasSuffix(c.payload.text("hook_event_name"), "Failure") || result != "success" ||
		c.payload.has("error") || c.payload.child("tool_response").has("error")
}

// Prompt returns what the user submitted, in a Prompt call.
func (c *Call) Prompt() string { return c.Agent.prompt(c.payload) }

// Result returns the tool that ran, its arguments and its output, in a PostTool call.
// They are in the agent's own format, and meant for a model to read. After [Call.Replace] the output is masked.
func (c *Call) Result() (tool, args, output string) {
	if tool, args, output = c.Agent.result(c.payload); c.withoutSecrets != nil {
		output = plainText(c.withoutSecrets)
	}
	return tool, args, output
}

// A Stance is what guard tells an agent to do.
type Stance int

// The stances.
const (
	Block     Stance = iota // do not run it
	Stop                    // do not run it, and stop
	AskUser                 // run it if the user agrees
	NoOpinion               // leave it to the agent's own permissions
	Approve                 // run it without a prompt
)

// A Reply is guard's answer, independent of any agent's format.
type Reply struct {
	Stance Stance
	// Text is the reason for a refusal or a question. Otherwise it says what was saved or replaced.
	Text string
	// Command, if set, replaces the tool's command line.
	Command string
	// Repeat is a note from before the tool ran, for whoever missed it then. See [Call.RepeatsNote].
	Repeat string
}

// permission returns the value that most agents use for a stance.
func (s Stance) permission() string {
	return [...]string{Block: "deny", Stop: "deny", AskUser: "ask", NoOpinion: "", Approve: "allow"}[s]
}

// withoutPrompts returns the reply for an agent in which a hook can neither raise a prompt nor skip one.
func (r Reply) withoutPrompts() Reply {
	if r.Stance == Approve {
		r.Stance = NoOpinion
	}
	return r.withoutQuestions()
}

// withoutQuestions turns a question into a refusal.
func (r Reply) withoutQuestions() Reply {
	if r.Stance == AskUser {
		return Reply{Stance: Block, Text: r.Text}
	}
	return r
}

// reason returns the text if the reply carries a decision, and note returns it if not.
func (r Reply) reason() string { return textIf(r.Stance != NoOpinion, r.Text) }
func (r Reply) note() string   { return textIf(r.Stance == NoOpinion, r.Text) }

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
