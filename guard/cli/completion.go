package cli

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/manual"
)

func completionCommand(a *app) *cli.Command {
	command := &cli.Command{
		Usage: "print a shell's completion script",
		Action: func(c *cli.Context) error {
			return usageError(c, errors.New("name the shell: bash, zsh or fish"), true)
		},
		Subcommands: []*cli.Command{{
			// The scripts call this.
			Name: "words", Hidden: true, SkipFlagParsing: true,
			Action: func(c *cli.Context) error {
				_, err := fmt.Fprint(a.stdout, manual.Complete(a.definitions(), c.Args().Slice()))
				return err
			},
		}},
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		command.Subcommands = append(command.Subcommands, &cli.Command{
			Name: shell, Usage: "print the script for " + shell,
			Action: a.printText(func() string { return manual.Script(shell) }),
		})
	}
	return command
}

// definitions returns all of the command line as one tree.
func (a *app) definitions() *cli.Command {
	parser := a.parser(subcommands())
	return &cli.Command{
		Name: parser.Name, Usage: parser.Usage, UsageText: parser.UsageText,
		Flags: append(parser.Flags, cli.VersionFlag), Subcommands: parser.Commands,
	}
}

// printText is the action of a command that takes no argument and only prints.
func (a *app) printText(text func() string) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := atMost(c, 0); err != nil {
			return err
		}
		_, err := fmt.Fprint(a.stdout, text())
		return err
	}
}
