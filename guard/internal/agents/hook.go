package agents

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
)

const (
	// Deadline is how long a hook may take. Some agents run the action when their own time-out expires, and the
	// shortest of those is 30 s.
	Deadline = 20 * time.Second
	// maxPayload leaves room for any file that a model writes in one call.
	maxPayload = 32 << 20
	// usualPayload is the buffer's initial capacity. Untouched pages cost nothing, whereas growing the buffer
	// copies it.
	usualPayload = 64 << 10
)

// A Hook answers the calls of one agent.
type Hook struct {
	Agent    *Profile
	Getenv   func(string) string
	Deadline time.Duration
	// Decide is given each call that could be read.
	Decide func(*Call) (Reply, error)
}

// Answer reads one payload and calls respond exactly once, with the JSON object to print. Bad input, an error,
// a panic and the deadline all produce an answer that blocks. At the deadline, respond is called from another
// goroutine with late set, and Answer itself may never return.
func (h Hook) Answer(stdin io.Reader, respond func(answer []byte, late bool)) {
	var known atomic.Pointer[Call]
	known.Store(&Call{Agent: h.Agent})
	var once sync.Once
	finish := func(answer []byte) { once.Do(func() { respond(answer, false) }) }
	refusal := func(cause error) []byte {
		call := known.Load()
		text := "guard: not run: " + display.Line(display.Clip(cause.Error(), 1000))
		return call.Agent.answer(call, Reply{Stance: Block, Text: text})
	}
	defer time.AfterFunc(h.Deadline, func() {
		once.Do(func() {
			late := fmt.Errorf("there was no decision within %v; try again, in smaller steps", h.Deadline)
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
	} else if reply == (Reply{Stance: NoOpinion}) {
		finish([]byte("{}"))
	} else {
		finish(call.Agent.answer(call, reply))
	}
}

func (h Hook) read(stdin io.Reader) (*Call, error) {
	call := &Call{Agent: h.Agent, getenv: h.Getenv}
	buffer := bytes.NewBuffer(make([]byte, 0, usualPayload))
	if _, err := buffer.ReadFrom(io.LimitReader(stdin, maxPayload+1)); err != nil {
		return call, err
	}
	data := buffer.Bytes()
	if len(data) > maxPayload {
		// Drain the input: an agent whose write fails may consider the hook broken, and ignore its answer.
		_, _ = io.Copy(io.Discard, stdin)
		return call, fmt.Errorf("it is larger than %d MB", maxPayload>>20)
	}
	payload, err := parseObject(bytes.TrimPrefix(data, []byte(byteOrderMark)))
	if err != nil {
		return call, err
	}
	call.payload, call.Agent = payload, h.Agent.sender(payload)
	call.borrowed = call.Agent != h.Agent
	return call, call.Agent.read(payload, call)
}
