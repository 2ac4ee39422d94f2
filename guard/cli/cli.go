// Package cli is guard's command line. It parses flags, calls the packages under guard/internal, and
// prints what they return.
//
// Each subcommand has a file, and an entry in subcommands. All input and output goes through an app,
// which only [Main] connects to the process.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/sandbox"
)

// A subcommand is built only when it is called, or listed in the help.
type subcommand struct {
	name  string
	build func(*app) *cli.Command
}

func subcommands() []subcommand {
	return []subcommand{
		{"check", checkCommand},
		{"explain", explainCommand},
		{"install", installCommand},
		{"uninstall", uninstallCommand},
		{"doctor", doctorCommand},
		{"hook", hookCommand},
		{"init", initCommand},
		{"lint", lintCommand},
		{"diff", diffCommand},
		{"trust", trustCommand},
		{"approve", approveCommand},
		{"undo", undoCommand},
		{"log", logCommand},
		{"session", sessionCommand},
		{"mcp", mcpCommand},
		{"task", taskCommand},
		{"completion", completionCommand},
		{"man", manCommand},
		{"git-hook", gitHookCommand},
		{"scan", scanCommand},
	}
}

// An exitStatus, returned as an error, ends guard without a message.
type exitStatus int

const (
	exitNo       exitStatus = 1
	exitOwnError exitStatus = 125
	exitRefused  exitStatus = launch.StatusNotRun
	exitNotFound exitStatus = launch.StatusNotFound
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs guard with the arguments that follow its name, and returns its exit status.
// It does not return if an admitted command replaces the process, or if a hook misses its deadline.
func Main(args []string) int {
	// Most runs end before a garbage collection would be worth its time.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(200 << 20)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, exit: os.Exit}
	a.inv = &invocation.Context{Env: os.Environ(), Getwd: sync.OnceValues(os.Getwd), Warn: a.warn}
	return a.run(os.Args[0], args)
}

// run is [Main] for a guard that was started under the given name.
func (a *app) run(name string, args []string) (status int) {
	defer func() {
		if cause := recover(); cause != nil {
			a.warn("internal error, and nothing was run: %v\n%s", cause, debug.Stack())
			status = int(exitOwnError)
		}
	}()
	a.args = args
	if name == sandbox.HelperName && len(args) > 0 {
		return a.statusOf(cmp.Or(confine.Enter(args), error(exitOwnError)))
	}
	return a.statusOf(a.dispatch(args))
}

// statusOf returns the exit status for the result of a command, and prints an error that has not been reported.
func (a *app) statusOf(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	a.warn("%v", err)
	if failure, ok := errors.AsType[launch.ExecError](err); ok {
		return failure.Status()
	}
	switch {
	case errors.Is(err, confine.ErrRefused):
		return int(exitRefused)
	case meantForHook(a.args):
		return int(exitBlock)
	}
	return int(exitOwnError)
}

// dispatch picks the subcommand. It takes out the command to be judged before the flag library sees the
// arguments, since the library would read parts of that as guard's own flags and subcommands.
func (a *app) dispatch(args []string) error {
	args, err := a.takeGlobalFlags(args)
	if err != nil {
		return err
	}
	if a.ticket != "" {
		return a.runTicket(args)
	}
	if len(args) == 0 {
		return a.parse(subcommands(), args)
	}
	if startsCommand(args[0]) {
		return a.runCommand(args)
	}
	if isHookCall(args) {
		return a.hook(args[1:])
	}
	if strings.HasPrefix(args[0], "-") {
		// Only --help and --version are left. The library would take what follows a -- for a subcommand.
		return a.parse(subcommands(), args[:1])
	}
	if a.inv.Sandbox && (args[0] == "mcp" || args[0] == "lint" || args[0] == "install") {
		return fmt.Errorf("--sandbox would confine nothing in guard %s (see guard explain --sandbox)", args[0])
	}
	if args[0] == "check" || args[0] == "explain" || args[0] == "lint" {
		args, a.command = cutCommand(args)
	}
	for _, sub := range subcommands() {
		if sub.name == args[0] {
			return a.parse([]subcommand{sub}, args)
		}
	}
	return a.parse(subcommands(), args)
}

func (a *app) takeGlobalFlags(args []string) ([]string, error) {
	for len(args) > 0 {
		switch name, value, joined := strings.Cut(args[0], "="); name {
		case "--policy", "-policy":
			if !joined && len(args) > 1 {
				value, args = args[1], args[1:]
			}
			if value == "" {
				return nil, errors.New("--policy needs a file")
			}
			file, err := a.inv.Abs(value)
			if err != nil {
				return nil, err
			}
			a.inv.PolicyFiles = append(a.inv.PolicyFiles, file)
		case "--sandbox", "-sandbox":
			if joined {
				return nil, errors.New("--sandbox takes no value")
			}
			a.inv.Sandbox = true
		case "--ticket":
			if joined || len(args) < 2 || args[1] == "" || !a.inv.Sandbox {
				return nil, errors.New("--ticket is for the lines that guard's hooks write")
			}
			a.ticket, args = args[1], args[1:]
		default:
			return args, nil
		}
		args = args[1:]
	}
	return args, nil
}

func (a *app) parse(subs []subcommand, args []string) error {
	return a.parser(subs).Run(append([]string{"guard"}, args...))
}

func (a *app) parser(subs []subcommand) *cli.App {
	parser := &cli.App{
		Name:    "guard",
		Usage:   "judge what a command would do, before it runs",
		Version: version(),
		UsageText: "guard [--policy FILE] [--sandbox] -- PROGRAM [ARG...]\n" +
			"guard [--policy FILE] [--sandbox] -c LINE\n" +
			"guard [--policy FILE] COMMAND [ARG...]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "policy", Usage: "also apply the policy in `FILE`"},
			&cli.BoolFlag{Name: "sandbox", Usage: "have the kernel hold the command to the policy's path rules"},
		},
		Reader:                    a.stdin,
		Writer:                    a.stdout,
		ErrWriter:                 a.stderr,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("%q is not one of guard's commands (see guard --help); to run a program, put -- before it",
					c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
	}
	for _, sub := range subs {
		command := sub.build(a)
		command.Name = sub.name
		parser.Commands = append(parser.Commands, command)
	}
	disableImplicitHelp(parser.Commands)
	return parser
}

// disableImplicitHelp stops the library from treating an argument "help" as a subcommand, and from
// printing the help on stdout after a mistake.
func disableImplicitHelp(commands []*cli.Command) {
	for _, command := range commands {
		command.HideHelpCommand, command.OnUsageError = true, usageError
		disableImplicitHelp(command.Subcommands)
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w (see %s --help)", err, c.Command.HelpName)
}

// atMost fails if a command got more than n arguments.
func atMost(c *cli.Context, n int) error {
	if c.NArg() > n {
		return cmp.Or(flagsFirst(c), usageError(c, fmt.Errorf("unexpected argument %q", c.Args().Get(n)), true))
	}
	return nil
}

// flagsFirst fails if a flag follows an argument, since the library would take it for another argument.
func flagsFirst(c *cli.Context) error {
	for _, arg := range c.Args().Tail() {
		if isFlag(arg) {
			return usageError(c, fmt.Errorf("put %s before the other arguments", arg), true)
		}
	}
	return nil
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
