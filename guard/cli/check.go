package cli

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
)

func checkCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "judge a command without running it",
		UsageText: "guard check [--json] (-c LINE | -- PROGRAM [ARG...])\nguard check --batch",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "json", Usage: "answer in JSON"},
			&cli.BoolFlag{Name: "batch", Usage: "answer each JSON line of stdin with one of its own"},
		},
		Action: func(c *cli.Context) error {
			if c.Bool("batch") {
				if a.command != nil || c.Args().Present() {
					return errors.New("check --batch reads its actions from stdin, and takes no command")
				}
				return a.checkBatch()
			}
			return a.judge(c, func(verdict guard.Verdict) { a.println(verdict.String()) })
		},
	}
}

// judge is the action of check and explain, which differ only in how they show a verdict as text.
func (a *app) judge(c *cli.Context, show func(guard.Verdict)) error {
	if c.Args().Present() {
		return usageError(c, fmt.Errorf("put -c or -- before %q", c.Args().First()), true)
	}
	p, err := parseProposal(a.command, a.inv.Env)
	if err != nil {
		return err
	}
	engine, err := a.inv.Engine(guard.Options{Env: p.env})
	if err != nil {
		return err
	}
	verdict := engine.Check(p.action)
	if !c.Bool("json") {
		show(verdict)
	} else if err := jsonLines(a.stdout).Encode(verdict); err != nil {
		return err
	}
	if verdict.Decision != guard.Allow && verdict.Decision != guard.Checkpoint {
		return exitNo
	}
	return nil
}
