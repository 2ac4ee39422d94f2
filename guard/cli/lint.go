package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/mcp"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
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

// A lintReport is the problems of one file.
type lintReport struct {
	file     string
	problems []rules.Problem
}

func (a *app) lint(c *cli.Context) error {
	if err := flagsFirst(c); err != nil {
		return err
	}
	tools, err := a.toolsToLintAgainst(c)
	if err != nil {
		return err
	}
	reports, err := a.lintFiles(c.Args().Slice(), tools)
	if err != nil {
		return err
	}
	failed := false
	for _, report := range reports {
		for _, problem := range report.problems {
			failed = failed || !problem.Warning || c.Bool("strict")
		}
		if err := report.print(c.Bool("json")); err != nil {
			return err
		}
	}
	if failed {
		return exitNo
	}
	return nil
}

// lintFiles lints the named policies, or else all that are in force here.
func (a *app) lintFiles(files []string, tools []rules.Tool) (reports []lintReport, err error) {
	dir, ws, err := here()
	if err != nil {
		return nil, err
	}
	home, err := stateDir()
	if err != nil {
		return nil, err
	}
	lintIn := func(dir string, policy *rules.Policy) {
		finder := &scope.Loader{Workspace: workspace.Open(dir, os.Environ()), StateDir: home, PolicyFiles: a.policyFiles}
		// A broken neighbour is not this file's problem.
		opened, _ := finder.Open(scope.Request{Dirs: []string{dir}})
		reports = append(reports, lintReport{policy.Name(), policy.Lint(rules.Surroundings{
			Stack: opened.Stack, Facts: opened.Facts, Tools: tools,
			Effects: func(line string) ([]shellparse.Effect, error) { return shellparse.Line(opened.World, dir, line) },
		})})
	}
	if len(files) == 0 {
		opened, err := (&scope.Loader{Workspace: ws, StateDir: home, PolicyFiles: a.policyFiles}).Open(scope.Request{Dirs: []string{dir}})
		if err != nil {
			return []lintReport{unloadable("", err)}, nil
		}
		if len(opened.Stack) == 0 {
			return nil, fmt.Errorf("there is no %s here or above, and no other policy; `guard init` writes one", rules.FileName)
		}
		for _, layer := range opened.Stack {
			if layer.Kind == rules.Machine || layer.Kind == rules.User {
				lintIn(dir, layer.Policy)
			} else {
				lintIn(folderOf(dir, layer.Policy.Name()), layer.Policy)
			}
		}
	}
	for _, file := range files {
		switch policy, err := rules.Load(file); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, err
		case err != nil:
			reports = append(reports, unloadable(file, err))
		default:
			lintIn(folderOf(dir, file), policy)
		}
	}
	return reports, nil
}

func folderOf(dir, file string) string {
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	return workspace.Resolve(filepath.Dir(file))
}

func unloadable(file string, err error) lintReport {
	return lintReport{file, []rules.Problem{{Check: "load", Message: err.Error()}}}
}

func (r lintReport) print(asJSON bool) error {
	if len(r.problems) == 0 && !asJSON {
		fmt.Println(display.Line(r.file + ": ok"))
	}
	for _, problem := range r.problems {
		if asJSON {
			type line struct {
				File string `json:"file"`
				rules.Problem
			}
			if err := jsonLines(os.Stdout).Encode(line{r.file, problem}); err != nil {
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
		} else if !strings.HasPrefix(place, r.file+":") {
			place = r.file + ":" + place
		}
		fmt.Println(display.Line(level + place + problem.Message))
	}
	return nil
}

func (a *app) toolsToLintAgainst(c *cli.Context) ([]rules.Tool, error) {
	tools, err := readTools(c.StringSlice("tools"))
	if err != nil {
		return nil, err
	}
	remote, err := namedServer(c, nil)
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
		servers = append(servers, mcp.Server{Argv: a.command[1:], Stderr: os.Stderr})
	}
	ctx, cancel := context.WithTimeout(c.Context, listTimeout)
	defer cancel()
	for _, server := range servers {
		listed, err := mcp.ListTools(ctx, server)
		if err != nil {
			// A failed request is worded for an agent, with guard's name and the server's page.
			return nil, errors.New(strings.Join(strings.Fields(strings.Replace(err.Error(), "guard: ", "", 1)), " "))
		}
		if len(listed) == 0 {
			return nil, errors.New("the server has no tools")
		}
		for _, tool := range listed {
			tools = append(tools, rules.Tool{Name: tool.Name, Schema: tool.InputSchema})
		}
	}
	return tools, nil
}

func readTools(files []string) (tools []rules.Tool, err error) {
	for _, file := range files {
		text, err := readInput(file)
		if err != nil {
			return nil, err
		}
		listed, err := parseTools(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		tools = append(tools, listed...)
	}
	return tools, nil
}

// A listedTool is a tool as MCP, Anthropic or OpenAI spell it.
type listedTool struct {
	Name       string          `json:"name"`
	MCP        json.RawMessage `json:"inputSchema"`
	Anthropic  json.RawMessage `json:"input_schema"`
	Parameters json.RawMessage `json:"parameters"`
	Function   *listedTool     `json:"function"`
}

// parseTools reads a list of tools, bare or under "tools", which may be under "result".
func parseTools(text []byte) (tools []rules.Tool, err error) {
	var file struct {
		Tools  []listedTool
		Result struct{ Tools []listedTool }
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); bytes.HasPrefix(text, []byte("[")) {
		err = json.Unmarshal(text, &file.Tools)
	} else {
		err = json.Unmarshal(text, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("not a JSON list of tools: %w", err)
	}
	for i, entry := range slices.Concat(file.Tools, file.Result.Tools) {
		tool := cmp.Or(entry.Function, &entry)
		if tool.Name == "" {
			return nil, fmt.Errorf("tool %d has no name", i+1)
		}
		tools = append(tools, rules.Tool{Name: tool.Name, Schema: slices.Concat(tool.MCP, tool.Anthropic, tool.Parameters)})
	}
	if tools == nil {
		return nil, errors.New(`lists no tools; expected {"tools": [{"name": …, "inputSchema": …}]}`)
	}
	return tools, nil
}
