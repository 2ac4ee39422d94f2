package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/lint"
	"github.com/progent-guard/guard/guard/internal/mcp"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/toollist"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// listTimeout leaves time for a server that npx has yet to download.
const listTimeout = time.Minute

func (a *app) lint(c *cli.Context) error {
	tools, err := a.toolsToLintAgainst(c)
	if err != nil {
		return err
	}
	reports, err := lint.Run(a.inv, c.Args().Slice(), tools)
	if err != nil {
		return err
	}
	_, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	var status error
	for _, report := range reports {
		if len(report.Problems) == 0 && !c.Bool("json") {
			a.println(display.Line(phrase.ShortenPolicy(ws.Root, report.File) + ": ok"))
		}
		for _, problem := range report.Problems {
			if !problem.Warning || c.Bool("strict") {
				status = exitNo
			}
			line := fileProblem{report.File, problem}
			if err := a.show(c, line, phrase.ShortenPolicy(ws.Root, line.String())); err != nil {
				return err
			}
		}
	}
	return status
}

// A fileProblem is one line of lint's output.
type fileProblem struct {
	File string `json:"file"`
	rules.Problem
}

func (p fileProblem) String() string {
	level, place := "error: ", p.Rule+": "
	if p.Warning {
		level = "warning: "
	}
	if p.Rule == "" {
		place = ""
	} else if !strings.HasPrefix(place, p.File+":") && !strings.Contains(place, ".toml:") { // an extended file's rule names that file
		place = p.File + ":" + place
	}
	return display.Line(level + place + p.Message)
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
			return nil, usageError(c, "a server is given as -- PROGRAM [ARG...]")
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

// maxInput bounds what is read of a pipe or a list of tools.
const maxInput = 64 << 20

func (a *app) diffPolicies(c *cli.Context) error {
	if c.NArg() < 2 || c.Args().Get(0) == "-" && c.Args().Get(1) == "-" {
		return usageError(c, "name two policies, the old one first")
	}
	old, err := a.loadPolicy(c.Args().Get(0))
	if err != nil {
		return err
	}
	next, err := a.loadPolicy(c.Args().Get(1))
	if err != nil {
		return err
	}
	widenings := rules.Compare(old, next)
	for _, w := range widenings {
		line := widening{Rule: w.Rule, Reason: w.Reason}
		if w.Example != nil {
			line.Example = &wideningExample{w.Example.Effect, w.Example.After, w.Was, w.Now}
		}
		if err := a.show(c, line, display.Text(w.String())); err != nil {
			return err
		}
	}
	if len(widenings) > 0 {
		return exitNo
	}
	if !c.Bool("json") {
		a.println(display.Line(fmt.Sprintf("not wider: %s permits nothing that %s did not", next.Name(), old.Name())))
	}
	return nil
}

type widening struct {
	Rule    string           `json:"rule"`
	Reason  string           `json:"reason"`
	Example *wideningExample `json:"example,omitempty"`
}

type wideningExample struct {
	Effect shellparse.Effect `json:"effect"`
	After  []string          `json:"after,omitempty"`
	Was    rules.Decision    `json:"was"`
	Now    rules.Decision    `json:"now"`
}

// loadPolicy loads a policy from a file, stdin or a process substitution such as <(git show ...).
func (a *app) loadPolicy(name string) (*rules.Policy, error) {
	if name != "-" && !strings.HasPrefix(name, "/dev/fd/") {
		return rules.Load(a.inv.Operand(name))
	}
	text, err := a.readInput(name)
	if err != nil {
		return nil, err
	}
	dir, err := a.inv.Getwd()
	if err != nil {
		return nil, err
	}
	if name == "-" {
		name = "stdin"
	}
	policy, err := rules.Parse(name, dir, text)
	if files := policy.Extended(); len(files) > 0 {
		a.warn("%s is read as it is now, also for %s; `guard scan` compares two commits whole", display.Line(display.List(files, 3)), name)
	}
	return policy, err
}

func (a *app) readInput(name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(io.LimitReader(a.stdin, maxInput))
	}
	file, err := os.Open(a.inv.Operand(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxInput))
}
