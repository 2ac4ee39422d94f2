package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/realshell"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/shellparse"
)

// runCommand is `guard -- ARGV…` and `guard -c LINE`.
func (a *app) runCommand(args []string) error {
	p, err := parseProposal(args, a.inv.Env, a.dialect())
	if err != nil {
		return err
	}
	a.trustTerminal()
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
		argv, env = p.shell(outcome.Substitute), realshell.Env(p.env)
	} else if argv == nil {
		argv = p.shell(p.action.Command)
	}
	if a.inv.Sandbox || outcome.Confine {
		return exitWith(confine.Run(a.inv, outcome.Effects, sandbox.Command{Argv: argv, Env: env}))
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
	return a.atTerminal(func(ask func(guard.Question) guard.Answer) guard.Outcome { return engine.Admit(action, ask) })
}

// atTerminal calls admit with a way to ask the person at the terminal, and prints the outcome's notice.
func (a *app) atTerminal(admit func(ask func(guard.Question) guard.Answer) guard.Outcome) guard.Outcome {
	var terminal *prompt.Terminal
	outcome := admit(func(question guard.Question) guard.Answer {
		if terminal == nil {
			var err error
			if terminal, err = prompt.Open(a.inv.Getenv); err != nil {
				return guard.Nobody
			}
		}
		answer, _ := a.askPerson(terminal, question.Text, question.Remedy) // the engine judges the action again
		return answer
	})
	if outcome.Notice != "" {
		fmt.Fprintln(a.stderr, outcome.Notice)
	}
	if terminal != nil {
		terminal.Close()
	}
	return outcome
}

// A proposal is the command given after `--` or `-c`.
type proposal struct {
	action guard.Action
	// dialect is that of the shell which runs a line, and shellOptions are passed on to it.
	dialect      shellparse.Dialect
	shellOptions []string
	// env is the environment in which the command is judged and run.
	env []string
}

// shell returns the argv that runs a line.
func (p proposal) shell(line string) []string { return realshell.Argv(p.dialect, p.shellOptions, line) }

// dialect returns that of the shell which --shell names.
func (a *app) dialect() shellparse.Dialect { return shellparse.DialectOf(cmp.Or(a.shell, "bash")) }

// startsCommand reports whether an argument is `--`, or an option with which shells are called.
func startsCommand(arg string) bool {
	switch arg {
	case "--", "--login", "--norc", "--noprofile":
		return true
	}
	letters, ok := strings.CutPrefix(arg, "-")
	return ok && letters != "" && strings.Trim(letters, "clieuxo") == ""
}

// cutCommand separates a subcommand's own arguments from the command that it is to judge.
func cutCommand(args []string) (own, command []string) {
	start := slices.IndexFunc(args, startsCommand)
	if start < 0 {
		return args, nil
	}
	if args[start] != "--" && len(args) == start+3 && args[start+2] == "--json" {
		return append(args[:start:start], "--json"), args[start : start+2]
	}
	return args[:start], args[start:]
}

func parseProposal(args, env []string, dialect shellparse.Dialect) (proposal, error) {
	if len(args) == 0 || len(args) == 1 && args[0] == "--" {
		return proposal{}, errors.New("no command given: use -c LINE or -- PROGRAM [ARG...]")
	}
	if args[0] != "--" {
		return parseShellCall(args, env, dialect)
	}
	argv := args[1:]
	if len(argv) == 1 && strings.ContainsAny(argv[0], " \t\n") {
		if _, err := launch.Find(argv[0]); err != nil {
			return parseShellCall([]string{"-c", "--", argv[0]}, env, dialect)
		}
	}
	p := proposal{action: guard.Action{Argv: argv}, dialect: shellparse.Bash, env: env}
	isShell := func(word string) bool {
		name := strings.TrimSuffix(strings.ToLower(filepath.Base(word)), ".exe")
		return name == "bash" || name == "sh"
	}
	if slices.ContainsFunc(argv, isShell) {
		p.env = realshell.Env(p.env)
	}
	return p, nil
}

// parseShellCall reads arguments as Bash does: options, then the line, then $0 and its arguments.
// -l and -i have no effect, since a start-up file could change what the line means.
func parseShellCall(args, env []string, dialect shellparse.Dialect) (proposal, error) {
	p := proposal{dialect: dialect, env: realshell.Env(env)}
	hasLine := false
	for len(args) > 0 && startsCommand(args[0]) {
		option := args[0]
		if args = args[1:]; option == "--" {
			break
		}
		if strings.HasPrefix(option, "--") {
			continue
		}
		for _, letter := range option[1:] {
			switch letter {
			case 'c':
				hasLine = true
			case 'e', 'u', 'x':
				p.shellOptions = append(p.shellOptions, "-"+string(letter))
			case 'o':
				if len(args) == 0 || !slices.Contains([]string{"errexit", "nounset", "pipefail", "xtrace"}, args[0]) {
					return p, errors.New("-o takes errexit, nounset, pipefail or xtrace")
				}
				p.shellOptions, args = append(p.shellOptions, "-o", args[0]), args[1:]
			}
		}
	}
	switch {
	case !hasLine || len(args) == 0:
		return p, errors.New("no line given: use -c LINE; guard is not an interactive shell")
	case len(args) > 1 && strings.HasPrefix(args[0], "-"):
		return p, fmt.Errorf("guard does not take the shell option %s", args[0])
	case !dialect.IsPOSIX() && len(args)+len(p.shellOptions) > 1:
		return p, fmt.Errorf("a line for %s takes no options and no arguments", dialect)
	case len(args) > 1:
		p.action.Argv = append(p.shell(args[0]), args[1:]...)
		p.dialect, p.shellOptions = shellparse.Bash, nil // a substitute for an argv is a line of Bash
	default:
		p.action.Command, p.action.Shells = args[0], []shellparse.Dialect{dialect}
	}
	return p, nil
}
