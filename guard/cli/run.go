package cli

import (
	"errors"
	"fmt"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/sandbox"
)

// runCommand is `guard -- ARGV…` and `guard -c LINE`.
func (a *app) runCommand(args []string) error {
	p, err := parseProposal(args, a.inv.Env)
	if err != nil {
		return err
	}
	engine, err := a.inv.Engine(guard.Options{Env: p.env, Via: "run"})
	if err != nil {
		return err
	}
	outcome := a.admitAtTerminal(engine, p.action)
	switch {
	case outcome.Rule == guard.RuleBrokenPolicy || outcome.Rule == guard.RuleBrokenState:
		return exitOwnError
	case !outcome.Admitted:
		return exitRefused
	}
	argv, env := p.action.Argv, p.env
	if outcome.Substitute != "" {
		argv, env = launch.Bash(p.shellOptions, outcome.Substitute), launch.ShellEnv(p.env)
	} else if argv == nil {
		argv = launch.Bash(p.shellOptions, p.action.Command)
	}
	if a.inv.Sandbox || outcome.Confine {
		admitted := confine.Admitted{Findings: outcome.Effects}
		return exitWith(confine.Run(a.inv, admitted, sandbox.Command{Argv: argv, Env: env}))
	}
	return launch.Exec(argv, env)
}

// runTicket is `guard --sandbox --ticket ID -c LINE`, which runs a line that a hook has admitted.
func (a *app) runTicket(args []string) error {
	if len(args) != 2 || args[0] != "-c" {
		return errors.New("--ticket goes with -c LINE")
	}
	return exitWith(confine.RunTicket(a.inv, a.ticket, args[1]))
}

// exitWith passes on the exit status of a command, or the error that kept it from running.
func exitWith(status int, err error) error {
	if err != nil {
		return err
	}
	return exitStatus(status)
}

// admitAtTerminal admits an action, asking the person at the terminal if there is one, and
// says on stderr what guard did.
func (a *app) admitAtTerminal(engine *guard.Engine, action guard.Action) guard.Outcome {
	var terminal *prompt.Terminal
	outcome := engine.Admit(action, func(question guard.Question) guard.Answer {
		if terminal == nil {
			var err error
			if terminal, err = prompt.Open(a.inv.Getenv); err != nil {
				return guard.Nobody
			}
		}
		return askPerson(terminal, question.Text)
	})
	if outcome.Notice != "" {
		fmt.Fprintln(a.stderr, outcome.Notice)
	}
	if terminal != nil {
		terminal.Close()
	}
	return outcome
}

func askPerson(terminal *prompt.Terminal, question string) guard.Answer {
	switch terminal.Ask(question + "\n  Allow it? [y] once, [s] for this session, [N] no: ") {
	case "y", "yes":
		return guard.Once
	case "s":
		return guard.ForSession
	}
	return guard.No
}
