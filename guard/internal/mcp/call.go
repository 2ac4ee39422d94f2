package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/rawjson"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse"
)

// A call is a tools/call request that awaits a decision. It belongs to the goroutine that judges it.
type call struct {
	// message is the request to answer or forward. Its id is nil while the client expects no response.
	message
	params    object
	tool      string
	args      json.RawMessage
	stateless bool
	// folders caches the server's allowed folders.
	folders []string
	// blocksReader is set while the goroutine that reads from the client waits for this call.
	blocksReader bool
}

func newCall(m message) *call {
	params := m.child("params")
	return &call{
		message: m, params: params, tool: params.text("name"), args: params.get("arguments"),
		stateless: m.statelessVersion() != "", blocksReader: true,
	}
}

// onCall handles a tool call. To keep messages in order, it returns only when the call has been forwarded or
// refused, or is waiting for a person.
func (r *relay) onCall(m message) {
	c := newCall(m)
	if m.id == nil {
		r.client.send(failure(nil, codeInvalidRequest, errors.New("a tool call needs an id")))
		return
	}
	if err := r.checkUnambiguous(c); err != nil {
		r.refuseInput(c, err)
		return
	}
	if strings.HasPrefix(c.params.text("requestState"), r.prefix) {
		r.onRetry(c)
		return
	}
	action, err := r.actionOf(c)
	if err != nil {
		r.refuseInput(c, err)
		return
	}
	r.judging.Go(func() {
		defer r.releaseReader(c)
		r.admit(c, action)
	})
	<-r.resumeReader
}

// releaseReader lets the proxy read the client's next message, if it was waiting for c.
func (r *relay) releaseReader(c *call) {
	if c.blocksReader {
		c.blocksReader = false
		r.resumeReader <- struct{}{}
	}
}

// checkUnambiguous fails if a server might read the call differently from guard. A call that passes is
// forwarded unchanged.
func (r *relay) checkUnambiguous(c *call) error {
	if !utf8.Valid(c.raw) {
		return errors.New("it is not valid UTF-8")
	}
	if err := c.params.checkExactKeys("name", "arguments"); err != nil {
		return err
	}
	if c.tool == "" {
		return errors.New("it names no tool")
	}
	if c.args != nil && string(c.args) != "null" {
		if c.args[0] != '{' {
			return errors.New("its arguments are not a JSON object")
		}
		if err := rawjson.CheckUniqueKeys(c.args); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listed[c.tool] {
		return nil
	}
	for name := range r.listed {
		if confusable(c.tool, name) {
			return fmt.Errorf("the tool's name is %q", name)
		}
	}
	return nil
}

// refuseInput refuses a call that cannot be judged.
func (r *relay) refuseInput(c *call, cause error) {
	r.refuse(c, fmt.Sprintf("guard: not run: %s\n  The call cannot be judged: %s (rule %s)",
		display.Line(display.Clip(c.tool, 200)), display.Line(display.Clip(cause.Error(), 400)), guard.RuleBadInput))
}

// actionOf returns the action for a call, with its other known effects: sending data to the server's host and,
// for a local server, touching files.
func (r *relay) actionOf(c *call) (guard.Action, error) {
	action := guard.Action{Tool: ruleName(r.Name, c.tool), Args: c.args, NoRewrite: true, Key: r.newID()}
	if host := r.Server.Host(); host != "" {
		action.Effects = []shellparse.Effect{
			{Kind: shellparse.Connect, Source: action.Tool, Dir: r.Dir, Host: host, Sends: true},
		}
		if action.NoPoint = !wellknown.IsLoopback(host); action.NoPoint {
			return action, nil
		}
	}
	return action, r.addFiles(&action, c)
}

// admit asks the engine about a call, and forwards or refuses it.
func (r *relay) admit(c *call, action guard.Action) {
	outcome := r.Engine.Admit(action, func(q guard.Question) guard.Answer { return r.ask(c, q) })
	if !outcome.Admitted || c.id == nil {
		r.refuse(c, outcome.Notice)
		return
	}
	end := r.endingOf(c, action, outcome)
	c.admitted = &action
	r.forward(c.message, func(m message) {
		switch result := m.child("result"); {
		case taskIn(result) != "":
			r.noteTask(task{taskIn(result), end})
			m = r.followStatus(m, "result")
		case result.text("resultType") != inputRequired:
			m = withChild(m, "result", r.conclude(result, end))
		case outcome.ApprovedBy != "":
			r.expect(continuation{c.tool, string(c.args), result.text("requestState"), outcome.Message})
		}
		r.client.send(m)
	})
}

// An ending records that a call is over, and returns what the model should be told, such as that a file was saved.
// The result is nil if there is none, and quiet is set if the notice cannot be shown. A task's result can be
// fetched many times, and has the same notice each time.
type ending func(result object, quiet bool) (notice string)

func (r *relay) endingOf(c *call, action guard.Action, outcome guard.Outcome) ending {
	var returned, observed sync.Once
	notice := outcome.Notice
	return func(result object, quiet bool) string {
		if r.Returned != nil && result != nil {
			returned.Do(func() { r.Returned(action.Tool, c.args, textOf(result)) })
		}
		if outcome.Point != "" {
			observed.Do(func() {
				ended := guard.Event{Kind: guard.ActionEnded, Key: action.Key, Quiet: quiet}
				notice = strings.TrimSpace(notice + "\n" + r.Engine.Observe(ended))
			})
		}
		return notice
	}
}

// conclude returns a tool's result as the client is to see it, or nil if it stays as it is. Every result comes
// through here, whether it answers the call or a task holds it.
func (r *relay) conclude(result object, end ending) object {
	notice := end(result, result == nil) // an error has no result to carry a notice
	var content []json.RawMessage
	if notice == "" || json.Unmarshal(result.get("content"), &content) != nil {
		return nil
	}
	return result.with("content", array(append(content, textBlock(notice))...))
}

// withChild replaces a member of a message, unless child is nil.
func withChild(m message, key string, child object) message {
	if child == nil {
		return m
	}
	return newMessage(m.with(key, child.json()))
}

// refuse answers with a tool error. Unlike a protocol error, that is shown to the model.
func (r *relay) refuse(c *call, why string) {
	if c.id == nil {
		return
	}
	result := object{{"content", array(textBlock(why))}, {"isError", json.RawMessage("true")}}
	if c.stateless {
		result = result.with("resultType", quote("complete"))
	}
	r.client.send(response(c.id, result))
}
