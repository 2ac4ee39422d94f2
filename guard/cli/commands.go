package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/manual"
)

// commands declares every subcommand, in the order of the help.
func (a *app) commands() []*cli.Command {
	agentNames := strings.Join(agents.Names(), "|")
	user := &cli.BoolFlag{Name: "user", Usage: "use the user's settings, not the project's"}
	shell := a.shellFlag()
	return []*cli.Command{{
		Name: "check", Usage: "judge a command without running it",
		UsageText: "guard check [--json] [--shell NAME] (-c LINE | -- PROGRAM [ARG...])\nguard check [--shell NAME] --batch",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "json", Usage: "answer in JSON"},
			&cli.BoolFlag{Name: "batch", Usage: "answer each JSON line of stdin with one of its own"},
			shell, a.whoFlag(),
		},
		Action: a.check,
	}, {
		Name: "explain", Usage: "show a command's effects, the rules that they meet, and how to change that",
		UsageText: "guard explain [--shell NAME] (-c LINE | -- PROGRAM [ARG...])\n" +
			"guard explain --sandbox [-c LINE | -- PROGRAM [ARG...]]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "json", Usage: "answer in JSON, as check does"},
			&cli.BoolFlag{Name: "sandbox", Usage: "list what a confined command can and cannot do here"},
			shell, a.whoFlag(),
		},
		Action: a.explain,
	}, {
		Name: "install", Usage: "register guard with coding agents and git; with no names, with all that it finds",
		ArgsUsage: "[" + agentNames + "|git...]",
		Flags:     []cli.Flag{user},
		Action:    a.install,
	}, {
		Name: "uninstall", Usage: "remove what install added; with no names, all of the project's, or with --user all of yours",
		ArgsUsage: "[" + agentNames + "|git...]",
		Flags:     []cli.Flag{user},
		Action:    a.uninstall,
	}, {
		Name: "doctor", Usage: "check that guard is really in force here",
		Before: atMost(0),
		Action: a.doctor,
	}, {
		Name: "hook", Usage: "answer one hook call of a coding agent",
		ArgsUsage: agentNames,
		Action:    func(c *cli.Context) error { return a.hook(c.Args().Slice()) },
	}, {
		Name: "init", Usage: "write a starter .progent.toml that fits this repository, with its agents' permission rules",
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "observe", Usage: "have its rules logged, and not yet enforced"}},
		Before: atMost(0),
		Action: a.writeStarter,
	}, {
		Name:      "lint",
		Usage:     "check policies: their examples, dead and conflicting rules, and conditions against the tools' schemas",
		UsageText: "guard lint [--strict] [--json] [--tools FILE] [--url URL] [FILE...] [-- SERVER [ARG...]]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "strict", Usage: "fail on warnings too"},
			&cli.BoolFlag{Name: "json", Usage: "print each problem as a line of JSON"},
			&cli.StringSliceFlag{Name: "tools", Usage: "check against the tools listed in the JSON `FILE`"},
			&cli.StringFlag{Name: "url", Usage: "check against the tools of the MCP server at `URL`"},
			&cli.StringSliceFlag{Name: "header", Usage: "send the header `'NAME: VALUE'` to that server"},
			&cli.StringFlag{Name: "token-env", Usage: "send it the bearer token that is in the variable `NAME`"},
		},
		Before: flagsFirst,
		Action: a.lint,
	}, {
		Name: "diff", Usage: "prove that a policy permits nothing that another did not",
		ArgsUsage: "OLD NEW",
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print each widening as a line of JSON"}},
		Before:    atMost(2),
		Action:    a.diffPolicies,
	}, {
		Name:      "trust",
		Usage:     "let this repository's policy loosen the defaults, skip prompts, substitute commands and stop sessions",
		ArgsUsage: "[FILE...]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "revoke", Usage: "withdraw the trust"},
			&cli.BoolFlag{Name: "yes", Usage: "do not ask at a terminal"},
		},
		Before: flagsFirst,
		Action: a.changeTrust,
	}, {
		Name: "approve", Usage: "let a refused action run when it is tried again; with no code, list those that wait",
		ArgsUsage: "[CODE]",
		Before:    atMost(1),
		Action:    a.approve,
	}, {
		Name: "undo", Usage: "restore the latest checkpoint, another one, or part of one",
		ArgsUsage: "[ID [PATH...]]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "list", Usage: "show this project's checkpoints, the latest first"},
			&cli.BoolFlag{Name: "diff", Usage: "show what would change, and restore nothing"},
		},
		Action: a.undo,
	}, {
		Name: "rewind", Usage: "take back the latest action, or all since a point: an id, prompt, session or a time",
		ArgsUsage: "[POINT [PATH...]]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "list", Usage: "show the points and what each action changed, the latest first"},
			&cli.BoolFlag{Name: "diff", Usage: "show what would change, and restore nothing"},
			&cli.BoolFlag{Name: "all", Usage: "also take back what others changed since the point"},
			&cli.StringFlag{Name: "session", Usage: "mean the session `ID`, and not this one or the latest"},
		},
		Action: a.rewind,
	}, {
		Name: "report", Usage: "show what happened in the latest session, or in a span of time",
		UsageText: "guard report [--session ID] [--since TIME] [--json | --html FILE]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "session", Usage: "mean the session `ID`, and not this one or the latest"},
			&cli.StringFlag{Name: "since", Usage: "cover all sessions since `TIME`: a duration such as 12h, or a date"},
			&cli.BoolFlag{Name: "json", Usage: "print all of it as one JSON object"},
			&cli.StringFlag{Name: "html", Usage: "write a page with the timeline and its diffs to `FILE`; - is stdout"},
		},
		Before: atMost(0),
		Action: a.report,
	}, {
		Name: "log", Usage: "show the latest decisions",
		Flags: []cli.Flag{
			&cli.IntFlag{
				Name: "lines", Aliases: []string{"n"}, Value: 20,
				Usage: "show the last `N` entries that pass the filters; 0 for all",
			},
			&cli.StringFlag{Name: "decision", Usage: "only these `DECISIONS`, separated by commas"},
			&cli.StringFlag{Name: "rule", Usage: "only rules whose id matches `GLOB`"},
			&cli.StringFlag{Name: "session", Usage: "only the session `ID`"},
			&cli.StringFlag{Name: "grep", Usage: "only actions that contain `TEXT`"},
			&cli.StringFlag{Name: "since", Usage: "only since `WHEN`: a duration such as 2h, or a date such as 2026-01-31"},
			&cli.BoolFlag{Name: "here", Usage: "only this project"},
			&cli.BoolFlag{Name: "observed", Usage: "only what observed rules would have stopped; the other filters then go by those rules"},
			&cli.BoolFlag{Name: "json", Usage: "print JSON Lines"},
		},
		Action: a.showLog,
	}, {
		Name: "session", Usage: "show or reset what guard remembers of a session",
		UsageText: "guard session [show [ID]]\nguard session reset [ID]",
		Action: func(c *cli.Context) error {
			// Before would also run for the subcommands.
			if err := atMost(0)(c); err != nil {
				return err
			}
			return a.showSessions(c)
		},
		Subcommands: []*cli.Command{{
			Name: "show", Usage: "show a session; with no id, this one and the project's others", ArgsUsage: "[ID]",
			Before: atMost(1),
			Action: a.showSessions,
		}, {
			Name: "reset", Usage: "resume a stopped session, and forget its matches, approvals and task",
			ArgsUsage: "[ID]",
			Before:    atMost(1),
			Action:    a.resetSession,
		}},
	}, {
		Name: "mcp", Usage: "stand between an agent and an MCP server, and judge each tool call",
		ArgsUsage: "(-- PROGRAM [ARG...] | --url URL)",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "name", Usage: "the server's `NAME` in rules such as NAME/tool"},
			&cli.StringFlag{Name: "project", Usage: "work in the project at `DIR`, as if started there"},
			&cli.StringFlag{Name: "url", Usage: "reach the server over HTTP at `URL`"},
			&cli.StringSliceFlag{Name: "header", Usage: "send `'NAME: VALUE'` with each HTTP request"},
			&cli.StringFlag{Name: "token-env", Usage: "send the bearer token that is in the variable `NAME`"},
			&cli.StringFlag{Name: "task", Usage: "have the model draft a policy for `TASK`, once the server's tools are known"},
		},
		Action: a.proxy,
	}, {
		Name: "task", Usage: "have a model draft a policy for one task; with no task, show those in force",
		UsageText: "guard task [--session ID] [--dry-run] [--tools FILE] TASK\n" +
			"guard task [--session ID] [--accept | --reject | --drop]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "session", Usage: "mean the session `ID`, and not this one"},
			&cli.BoolFlag{Name: "dry-run", Usage: "print the draft, and install nothing"},
			&cli.StringSliceFlag{Name: "tools", Usage: "tell the model of the tools listed in the JSON `FILE`"},
			&cli.BoolFlag{Name: "accept", Usage: "review the draft that waits, and install it"},
			&cli.BoolFlag{Name: "reject", Usage: "discard the draft that waits"},
			&cli.BoolFlag{Name: "drop", Usage: "end the task, and lift its policy"},
			&cli.BoolFlag{Name: "work", Hidden: true},
		},
		Action: a.runTask,
	}, {
		Name: "completion", Usage: "print a shell's completion script",
		Action: func(c *cli.Context) error { return usageError(c, "name the shell: bash, zsh or fish") },
		Subcommands: []*cli.Command{
			// The scripts call this.
			{Name: "words", Hidden: true, SkipFlagParsing: true, Action: a.completeWords},
			a.scriptCommand("bash"), a.scriptCommand("zsh"), a.scriptCommand("fish"),
		},
	}, {
		Name: "man", Usage: "print the man page, in roff",
		Before: atMost(0),
		Action: func(*cli.Context) error { return a.print(manual.Page(a.definitions(), version())) },
	}, {
		Name: "git-hook", Usage: "answer one of git's hooks",
		UsageText: "guard git-hook (pre-commit [FILE...] | pre-push REMOTE URL | pre-rebase UPSTREAM [BRANCH])",
		Action:    a.gitHook,
	}, {
		Name: "scan", Usage: "judge a pull request's changes by the policy of its base",
		UsageText: "guard scan [--format FORMAT] [--fail-on DECISION] [BASE[..HEAD]]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text, json, github or sarif"},
			&cli.StringFlag{Name: "fail-on", Value: "ask", Usage: "exit 1 from `DECISION` up: ask, deny or never"},
			a.whoFlag(),
		},
		Before: atMost(1),
		Action: a.scan,
	}}
}

func (a *app) parser() *cli.App {
	parser := &cli.App{
		Name:    "guard",
		Usage:   "judge what a command would do, before it runs",
		Version: version(),
		UsageText: "guard [--policy FILE] [--sandbox] -- PROGRAM [ARG...]\n" +
			"guard [--policy FILE] [--sandbox] [--shell NAME] -c LINE\n" +
			"guard [--policy FILE] COMMAND [ARG...]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "policy", Usage: "also apply the policy in `FILE`"},
			&cli.BoolFlag{Name: "sandbox", Usage: "have the kernel hold the command to the policy's path and host rules"},
			a.shellFlag(),
		},
		Commands:                  a.commands(),
		Reader:                    a.stdin,
		Writer:                    a.stdout,
		ErrWriter:                 a.stderr,
		DisableSliceFlagSeparator: true,
		OnUsageError:              onUsageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("%q is not one of guard's commands (see guard --help); to run a program, put -- before it",
					c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
	}
	disableImplicitHelp(parser.Commands)
	return parser
}

// disableImplicitHelp stops the library from treating an argument "help" as a subcommand, and from
// printing the help on stdout after a mistake.
func disableImplicitHelp(commands []*cli.Command) {
	for _, command := range commands {
		command.HideHelpCommand, command.OnUsageError = true, onUsageError
		disableImplicitHelp(command.Subcommands)
	}
}

func onUsageError(c *cli.Context, err error, _ bool) error { return usageError(c, "%v", err) }

func usageError(c *cli.Context, format string, args ...any) error {
	return fmt.Errorf("%s (see %s --help)", fmt.Sprintf(format, args...), c.Command.HelpName)
}

// atMost returns a check that a command got no more than n arguments.
func atMost(n int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		if c.NArg() > n {
			return cmp.Or(flagsFirst(c), usageError(c, "unexpected argument %q", c.Args().Get(n)))
		}
		return nil
	}
}

// flagsFirst fails if a flag follows an argument, since the library would take it for another argument.
func flagsFirst(c *cli.Context) error {
	for _, arg := range c.Args().Tail() {
		if isFlag(arg) {
			return usageError(c, "put %s before the other arguments", arg)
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

// definitions returns all of the command line as one tree.
func (a *app) definitions() *cli.Command {
	parser := a.parser()
	return &cli.Command{
		Name: parser.Name, Usage: parser.Usage, UsageText: parser.UsageText,
		Flags: append(parser.Flags, cli.VersionFlag), Subcommands: parser.Commands,
	}
}

func (a *app) scriptCommand(shell string) *cli.Command {
	return &cli.Command{
		Name: shell, Usage: "print the script for " + shell,
		Before: atMost(0),
		Action: func(*cli.Context) error { return a.print(manual.Script(shell)) },
	}
}

func (a *app) completeWords(c *cli.Context) error {
	return a.print(manual.Complete(a.definitions(), c.Args().Slice()))
}

const shellNames = "bash, zsh, powershell or cmd"

// shellFlag is --shell, which may stand before a subcommand or after it.
func (a *app) shellFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "shell", Usage: "read the line as the shell `NAME` does: " + shellNames + " (default: bash)",
		Action: func(_ *cli.Context, name string) error {
			a.shell = name
			return nil
		},
	}
}
