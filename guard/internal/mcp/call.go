package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/rawjson"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse"
)

// A call is a tools/call on its way to a decision. It belongs to the goroutine that judges it.
type call struct {
	// message is the request to answer or send on. Its id is nil while the client awaits no answer.
	message
	params    object
	tool      string
	args      json.RawMessage
	stateless bool
	// folders are those that the server allows, once it has been asked.
	folders []string
	// hasTurn is set while the reader of the client's stream waits for this call.
	hasTurn bool
}

func newCall(m message) *call {
	params := m.child("params")
	return &call{
		message: m, params: params, tool: params.text("name"), args: params.get("arguments"),
		stateless: params.child("_meta").text(metaVersion) >= firstStateless, hasTurn: true,
	}
}

// onCall returns once the call is sent, refused or put to a person, so that messages keep their order.
func (r *relay) onCall(m message) {
	c := newCall(m)
	if m.id == nil {
		r.tell(failure(nil, codeInvalidRequest, errors.New("a tool call needs an id")))
		return
	}
	if err := r.checkSpelling(c); err != nil {
		r.refuse(c, badInput(c, err))
		return
	}
	if strings.HasPrefix(c.params.text("requestState"), r.prefix) {
		r.onRetry(c)
		return
	}
	action, err := r.actionOf(c)
	if err != nil {
		r.refuse(c, badInput(c, err))
		return
	}
	r.judging.Go(func() {
		defer r.yield(c)
		r.admit(c, action)
	})
	<-r.turn
}

func (r *relay) yield(c *call) {
	if c.hasTurn {
		c.hasTurn = false
		r.turn <- struct{}{}
	}
}

// checkSpelling fails unless every server would read the call as guard does. One that passes is sent as it was written.
func (r *relay) checkSpelling(c *call) error {
	if !utf8.Valid(c.raw) {
		return errors.New("it is not valid UTF-8")
	}
	if err := c.params.spells("name", "arguments"); err != nil {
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
		if alike(c.tool, name) {
			return fmt.Errorf("the tool's name is %q", name)
		}
	}
	return nil
}

func badInput(c *call, cause error) string {
	return fmt.Sprintf("guard: not run: %s\n  The call cannot be judged: %s (rule %s)",
		display.Line(display.Clip(c.tool, 200)), display.Line(display.Clip(cause.Error(), 400)), guard.RuleBadInput)
}

// actionOf adds to the call what else it is known to do: send data to a server's host, or touch files.
func (r *relay) actionOf(c *call) (guard.Action, error) {
	action := guard.Action{Tool: ruleName(r.Name, c.tool), Args: c.args, NoRewrite: true}
	if host := r.Server.Host(); host != "" {
		action.Effects = []shellparse.Effect{{Kind: shellparse.Connect, Source: action.Tool, Dir: r.Dir, Host: host, Sends: true}}
		if !wellknown.IsLoopback(host) {
			return action, nil
		}
	}
	return action, addFiles(&action, c.tool, origins{home: r.Home, bases: func() ([][]string, error) { return r.bases(c) }})
}

func (r *relay) admit(c *call, action guard.Action) {
	outcome := r.Engine.Admit(action, func(q guard.Question) guard.Answer { return r.ask(c, q) })
	if !outcome.Admitted || c.id == nil {
		r.refuse(c, outcome.Notice)
		return
	}
	if outcome.Notice == "" && outcome.ApprovedBy == "" && r.Returned == nil {
		r.forward(c.message, nil)
		return
	}
	r.forward(c.message, func(m message) (message, bool) {
		result := m.child("result")
		if result.text("resultType") == inputRequired {
			if outcome.ApprovedBy != "" {
				r.expect(continuation{c.tool, string(c.args), result.text("requestState"), outcome.Message})
			}
			return m, true
		}
		if r.Returned != nil && result != nil {
			r.Returned(action.Tool, c.args, textOf(result))
		}
		return withNotice(m, result, outcome.Notice), true
	})
}

// withNotice tells the model what guard did on the way, such as saving a file.
func withNotice(m message, result object, notice string) message {
	var content []json.RawMessage
	if notice == "" || json.Unmarshal(result.get("content"), &content) != nil {
		return m
	}
	return newMessage(m.with("result", result.with("content", array(append(content, textBlock(notice))...)).json()))
}

// refuse answers with a tool's error, which the model gets to read, unlike one of the protocol.
func (r *relay) refuse(c *call, why string) {
	if c.id == nil {
		return
	}
	result := object{{"content", array(textBlock(why))}, {"isError", json.RawMessage("true")}}
	if c.stateless {
		result = result.with("resultType", quote("complete"))
	}
	r.tell(response(c.id, result))
}
