package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/hook"
)

// exitBlock, with a message on stderr, is the one failure on which every agent blocks.
const exitBlock exitStatus = 2

// isHookCall reports whether args call a hook, and do not ask for help. Such a call bypasses the flag
// library, which is slow to set up, and whose errors have an exit status that would let the action run.
func isHookCall(args []string) bool {
	return args[0] == "hook" && (len(args) != 2 || strings.TrimLeft(args[1], "-") != "help" && args[1] != "-h")
}

// meantForHook detects a hook call after a mistyped flag, as in `guard --polcy FILE hook AGENT`.
func meantForHook(args []string) bool {
	return len(args) > 2 && strings.HasPrefix(args[0], "-") && args[len(args)-2] == "hook" &&
		!slices.ContainsFunc(args, startsCommand)
}

func (a *app) hook(args []string) error {
	return a.blockOn(a.answerHook(args))
}

// blockOn reports an error in the way that makes an agent block its call.
func (a *app) blockOn(err error) error {
	if err != nil {
		a.warn("not run: %v", err)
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
	decide := func(call *agents.Call) (agents.Reply, error) { return hook.Decide(a.inv, call) }
	responder := agents.Hook{Agent: agent, Getenv: a.inv.Getenv, Deadline: agents.Deadline, Decide: decide}
	responder.Answer(a.stdin, func(answer []byte, late bool) {
		if _, err = a.stdout.Write(append(answer, '\n')); !late {
			return
		}
		// The decision is stuck, so Answer may never return.
		a.exit(a.statusOf(a.blockOn(err)))
	})
	return err
}
