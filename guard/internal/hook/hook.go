// Package hook decides what to answer to a hook call of a coding agent.
//
// Package agents decodes the call and encodes the reply. In between, [Decide] masks tool results, passes them and
// prompts on to the session's task and to the timeline, has the engine admit a tool call, and rewrites an admitted command
// if it must run in the sandbox.
package hook

import (
	"cmp"
	"errors"
	"strings"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/task"
)

// Decide returns the reply to a call. An error blocks the call.
func Decide(inv *invocation.Context, call *agents.Call) (agents.Reply, error) {
	reply, err := decide(inv, call)
	if err != nil {
		return reply, err
	}
	return repeatNote(inv, call, reply), nil
}

func decide(inv *invocation.Context, call *agents.Call) (agents.Reply, error) {
	// The model that drafts a task policy may itself be an agent with guard's hooks installed.
	drafting := inv.Getenv(session.Drafting) != ""
	switch {
	case drafting && call.Event == agents.PreTool:
		return agents.Reply{}, errors.New("a model that drafts a policy has no tools; reply with the policy")
	case drafting, call.Event == agents.Other, call.Inert && call.Event == agents.PreTool:
		return agents.Reply{Stance: agents.NoOpinion}, nil
	}
	engine, err := inv.Engine(guard.Options{Project: call.Project, Via: "hook " + call.Agent.Name})
	switch {
	case err != nil:
		return agents.Reply{}, err
	case call.Event == agents.PreTool:
		return admit(inv, engine, call)
	}
	return agents.Reply{Stance: agents.NoOpinion, Text: follow(inv, engine, call)}, nil
}

// follow handles a call that proposes no action, and returns what to tell the agent. It masks first: the rest may
// take long, and must not see the secrets either.
func follow(inv *invocation.Context, engine *guard.Engine, call *agents.Call) (notice string) {
	if call.Event == agents.PostTool {
		notice = engine.Mask(actionOf(call), call.Output(), call.Replace)
	}
	if call.Event != agents.TurnEnd {
		task.FollowCall(inv, call)
	}
	if call.Inert {
		return notice
	}
	return strings.TrimSpace(notice + "\n" + engine.Observe(eventOf(call)))
}

// eventOf returns a call that proposes no action in the engine's type.
func eventOf(call *agents.Call) guard.Event {
	event := guard.Event{
		Kind: guard.ActionEnded, Session: call.Action.Session, Key: call.Action.Key, Background: call.Action.Background,
		Quiet: !call.CanTell(), Failed: call.Failed(),
	}
	switch call.Event {
	case agents.Prompt:
		event.Kind, event.Prompt = guard.PromptSubmitted, call.Prompt()
	case agents.TurnEnd:
		event.Kind = guard.TurnEnded
	}
	return event
}

func admit(inv *invocation.Context, engine *guard.Engine, call *agents.Call) (agents.Reply, error) {
	needsSandbox := func(v guard.Verdict) bool { return (v.Confine || inv.Sandbox) && call.Action.Command != "" }
	action := actionOf(call)
	action.Obstacle = func(v guard.Verdict) error {
		if !needsSandbox(v) {
			return nil
		}
		return confine.Obstacle(inv, call, v.Effects, cmp.Or(v.Substitute, call.Action.Command))
	}
	outcome := engine.Admit(action, func(question guard.Question) guard.Answer {
		if call.CanAsk(needsSandbox(question.Verdict) || question.Substitute != "") {
			return guard.Delegate
		}
		return guard.Nobody
	})
	reply := replyTo(outcome)
	if reply.Stance < agents.AskUser || !needsSandbox(outcome.Verdict) {
		return reply, nil
	}
	// Only the command changes, not the stance, so the agent's own permission rules still apply.
	confined, err := confine.Rewrite(inv, call, outcome.Effects, cmp.Or(reply.Command, call.Action.Command), func(part string) []guard.Finding {
		action := actionOf(call)
		action.Command = part
		return engine.Check(action).Effects
	})
	if reply.Command = cmp.Or(confined, reply.Command); err != nil {
		logUnconfined(inv, call, err)
	}
	return reply, err
}

// logUnconfined records that an admitted command does not run after all, since its ticket could not be issued.
func logUnconfined(inv *invocation.Context, call *agents.Call, cause error) {
	dir, err := inv.StateDir()
	if err == nil {
		err = audit.In(dir).Append(audit.Entry{
			Session: call.Action.Session, Via: "hook " + call.Agent.Name, Dir: call.Action.Dir, Project: call.Project,
			Action: call.Action.Command, Decision: guard.Deny.String(), Reason: cause.Error(), Outcome: audit.Refused,
		})
	}
	if err != nil {
		inv.Warn("cannot write the audit log: %v", err)
	}
}

// actionOf returns a call's action in the engine's type.
func actionOf(call *agents.Call) guard.Action {
	a := call.Action
	return guard.Action{
		Command: cmp.Or(a.Command, a.Equivalent), Shells: a.Shells,
		Files: a.Files, URLs: a.URLs, Tool: a.Tool, Args: a.Args, Effects: a.Effects,
		Dir: a.Dir, Session: a.Session, ID: a.ID, NoRewrite: a.NoRewrite, Key: a.Key, Background: a.Background,
		Input: call.Input(),
	}
}

// replyTo returns the reply that tells an agent of an outcome.
func replyTo(outcome guard.Outcome) agents.Reply {
	reply := agents.Reply{Stance: agents.Block, Text: outcome.Notice}
	switch {
	case outcome.Harmless:
		reply.Stance = agents.Approve
	case outcome.Admitted:
		reply.Stance, reply.Command = agents.NoOpinion, outcome.Substitute
	case outcome.Delegated:
		reply.Stance, reply.Command = agents.AskUser, outcome.Substitute
	case outcome.Decision == guard.Terminate:
		reply.Stance = agents.Stop
	}
	return reply
}
