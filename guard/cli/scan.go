package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/githooks"
	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/scan"
	"github.com/progent-guard/guard/rules"
)

func scanCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "judge a pull request's changes by the policy of its base",
		UsageText: "guard scan [--format FORMAT] [--fail-on DECISION] [BASE[..HEAD]]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text, json, github or sarif"},
			&cli.StringFlag{Name: "fail-on", Value: "ask", Usage: "exit 1 from `DECISION` up: ask, deny or never"},
		},
		Action: func(c *cli.Context) error {
			if err := atMost(c, 1); err != nil {
				return err
			}
			write, err := scan.FormatNamed(c.String("format"))
			if err != nil {
				return err
			}
			limits := map[string]rules.Decision{"ask": rules.Ask, "deny": rules.Deny, "never": rules.Terminate + 1}
			limit, ok := limits[c.String("fail-on")]
			if !ok {
				return fmt.Errorf("--fail-on takes ask, deny or never, not %q", c.String("fail-on"))
			}
			report, err := a.scan(c.Args().First())
			if err != nil {
				return err
			}
			if err := write(a.stdout, report); err != nil || report.Decision < limit {
				return err
			}
			return exitNo
		},
	}
}

func (a *app) scan(span string) (scan.Report, error) {
	dir, loader, err := a.inv.Loader()
	if err != nil {
		return scan.Report{}, err
	}
	if loader.Workspace.Repo == nil {
		return scan.Report{}, githooks.ErrNoRepository
	}
	return scan.Run(history.Open(dir, loader.Workspace), loader, span)
}
