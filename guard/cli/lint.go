package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/lint"
	"github.com/progent-guard/guard/guard/internal/mcp"
	"github.com/progent-guard/guard/guard/internal/toollist"
	"github.com/progent-guard/guard/rules"
)

// listTimeout leaves time for a server that npx has yet to download.
const listTimeout = time.Minute

func lintCommand(a *app) *cli.Command {
	return &cli.Command{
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
		Action: a.lint,
	}
}

func (a *app) lint(c *cli.Context) error {
	if err := flagsFirst(c); err != nil {
		return err
	}
	tools, err := a.toolsToLintAgainst(c)
	if err != nil {
		return err
	}
	reports, err := lint.Run(a.inv, c.Args().Slice(), tools)
	if err != nil {
		return err
	}
	failed := false
	for _, report := range reports {
		for _, problem := range report.Problems {
			failed = failed || !problem.Warning || c.Bool("strict")
		}
		if err := a.printReport(report, c.Bool("json")); err != nil {
			return err
		}
	}
	if failed {
		return exitNo
	}
	return nil
}

func (a *app) printReport(r lint.Report, asJSON bool) error {
	if len(r.Problems) == 0 && !asJSON {
		a.println(display.Line(r.File + ": ok"))
	}
	for _, problem := range r.Problems {
		if asJSON {
			type line struct {
				File string `json:"file"`
				rules.Problem
			}
			if err := jsonLines(a.stdout).Encode(line{r.File, problem}); err != nil {
				return err
			}
			continue
		}
		level, place := "error: ", problem.Rule+": "
		if problem.Warning {
			level = "warning: "
		}
		if problem.Rule == "" {
			place = ""
		} else if !strings.HasPrefix(place, r.File+":") {
			place = r.File + ":" + place
		}
		a.println(display.Line(level + place + problem.Message))
	}
	return nil
}

func (a *app) toolsToLintAgainst(c *cli.Context) ([]rules.Tool, error) {
	tools, err := a.readTools(c.StringSlice("tools"))
	if err != nil {
		return nil, err
	}
	remote, err := a.namedServer(c, nil)
	if err != nil {
		return nil, err
	}
	var servers []mcp.Server
	if c.IsSet("url") {
		servers = append(servers, remote)
	}
	if a.command != nil {
		if len(a.command) < 2 || a.command[0] != "--" {
			return nil, usageError(c, errors.New("a server is given as -- PROGRAM [ARG...]"), true)
		}
		servers = append(servers, mcp.Server{Argv: a.command[1:], Stderr: a.stderr})
	}
	ctx, cancel := context.WithTimeout(c.Context, listTimeout)
	defer cancel()
	for _, server := range servers {
		listed, err := toollist.FromServer(ctx, server)
		if err != nil {
			return nil, err
		}
		tools = append(tools, listed...)
	}
	return tools, nil
}

func (a *app) readTools(files []string) (tools []rules.Tool, err error) {
	for _, file := range files {
		text, err := a.readInput(file)
		if err != nil {
			return nil, err
		}
		listed, err := toollist.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		tools = append(tools, listed...)
	}
	return tools, nil
}
