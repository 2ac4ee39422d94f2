package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/session"
)

// exitBlock, with a message on stderr, is the one failure on which every agent blocks.
const exitBlock exitStatus = 2

func hookCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "answer one hook call of a coding agent",
		ArgsUsage: "claude|codex|gemini|copilot|cursor|opencode",
		Action:    func(c *cli.Context) error { return a.hook(c.Args().Slice()) },
	}
}

// isHookCall reports a call that skips the flag library: that costs time, and the
// status of its errors would let the action run.
func isHookCall(args []string) bool {
	return args[0] == "hook" && (len(args) != 2 || strings.TrimLeft(args[1], "-") != "help" && args[1] != "-h")
}

// meantForHook reports a hook's call whatever mistake precedes it, as in `guard --polcy FILE hook claude`.
func meantForHook(args []string) bool {
	return len(args) > 2 && strings.HasPrefix(args[0], "-") && args[len(args)-2] == "hook" && !slices.ContainsFunc(args, startsCommand)
}

func (a *app) hook(args []string) error {
	if err := a.answerHook(args); err != nil {
		warn("not run: %v", err)
		return exitBlock
	}
	return nil
}

func (a *app) answerHook(args []string) error {
	if len(args) != 1 {
		return errors.New("guard hook takes the agent's name and nothing else (see guard hook --help)")
	}
	agent, err := agents.Named(args[0])
	if err != nil {
		return err
	}
	hook := agents.Hook{Agent: agent, Getenv: os.Getenv, Deadline: agents.Deadline, Decide: a.decideCall}
	hook.Answer(os.Stdin, func(answer []byte, late bool) {
		if _, err = os.Stdout.Write(append(answer, '\n')); !late {
			return
		}
		if err != nil {
			warn("not run: %v", err)
			os.Exit(int(exitBlock))
		}
		os.Exit(0)
	})
	return err
}

func (a *app) decideCall(call *agents.Call) (agents.Reply, error) {
	switch drafting := os.Getenv(session.Drafting) != ""; {
	case drafting && call.Event == agents.PreTool:
		return agents.Reply{}, errors.New("a model that drafts a policy has no tools; reply with the policy")
	case !drafting && (call.Event == agents.Prompt || call.Event == agents.PostTool):
		followCall(call)
	}
	if call.Event != agents.PreTool || call.Inert {
		return agents.Reply{Stance: agents.NoOpinion}, nil
	}
	engine, err := a.engine(guard.Options{Project: call.Project, Via: "hook " + call.Agent.Name})
	if err != nil {
		return agents.Reply{}, err
	}
	outcome := engine.Admit(actionOf(call), func(question guard.Question) guard.Answer {
		confined := (question.Confine || a.sandbox) && call.Action.Command != ""
		if call.CanAsk(confined || question.Substitute != "") {
			return guard.Delegate
		}
		return guard.Nobody
	})
	return a.confineReply(call, outcome, replyTo(outcome))
}

// actionOf returns a call's action in the engine's type.
func actionOf(call *agents.Call) guard.Action {
	a := call.Action
	return guard.Action{
		Command: a.Command, Files: a.Files, URLs: a.URLs, Tool: a.Tool, Args: a.Args, Effects: a.Effects,
		Dir: a.Dir, Session: a.Session, ID: a.ID, NoRewrite: a.NoRewrite,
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
