package cli

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/mask"
	"github.com/progent-guard/guard/guard/internal/report"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

func (a *app) report(c *cli.Context) error {
	switch {
	case c.IsSet("html") && c.Bool("json"):
		return usageError(c, "give --json or --html, not both")
	case c.IsSet("html") && c.String("html") == "":
		return usageError(c, "--html needs a file")
	}
	query, err := a.reportQuery(c)
	if err != nil {
		return err
	}
	if c.IsSet("html") {
		return a.writeReportPage(query, c.String("html"))
	}
	built, err := report.Build(query)
	if err != nil {
		return err
	}
	defer built.Close()
	if !c.Bool("json") {
		return a.print(built.Text(a.screen()))
	}
	text, err := built.JSON()
	if err != nil {
		return err
	}
	return a.print(text)
}

// reportQuery opens the project in which the session started, as guard rewind does.
func (a *app) reportQuery(c *cli.Context) (query report.Query, err error) {
	if c.IsSet("since") {
		if query.Since, err = audit.ParseSince(c.String("since")); err != nil {
			return query, fmt.Errorf("--since: %w", err)
		}
	}
	here, err := a.inv.Here()
	if err != nil {
		return query, err
	}
	query.StateDir, query.Session = here.StateDir, c.String("session")
	own, project := scope.Session(here.StateDir, query.Session, a.inv.Getenv)
	if project != "" {
		here.Workspace = workspace.Open(project, a.inv.Env)
	}
	// A broken policy must not hide the refusals that it caused.
	in, _ := here.Open(scope.Request{Dirs: []string{here.Dir}})
	query.Own, query.Workspace = own, in.Workspace
	query.Limits, query.TimelineOff = retention.Limits(in.Stack.Checkpoints()), !in.Stack.Timeline()
	return query, nil
}

// writeReportPage has the policy admit the page's reads and the write of its file, as one action of the caller's own
// session. That action gets no point, or a later guard rewind would take back the report.
func (a *app) writeReportPage(query report.Query, file string) error {
	engine, err := a.inv.Engine(guard.Options{Via: report.Via})
	if err != nil {
		return err
	}
	action, target := guard.Action{NoPoint: true}, ""
	if file != "-" {
		path, err := a.inv.Abs(file)
		if err != nil {
			return err
		}
		target = workspace.Resolve(path)
		if info, err := os.Lstat(target); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("--html: %s is not a regular file; for stdout, use -", file)
		}
		action.Files, action.NoCheckpoint = []shellparse.FileOp{{Op: shellparse.OpWrite, Path: path}}, report.IsPage(target)
	}
	page, reads, err := renderReport(engine, query)
	if err != nil {
		return err
	}
	if action.Effects = reads; target != "" || len(reads) > 0 {
		admit := func(ask func(guard.Question) guard.Answer) guard.Outcome { return engine.Admit(action, ask) }
		if !a.atTerminal(admit).Admitted {
			return exitRefused
		}
	}
	if target == "" {
		return a.print(string(page))
	}
	if err := state.WriteFile(target, page, 0o600); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	return nil
}

// renderReport returns the page, and a read of each file whose lines it shows. Those are the files that may be read
// both here and from the reported project, whose policy may be another.
func renderReport(engine *guard.Engine, query report.Query) (html []byte, reads []shellparse.Effect, err error) {
	built, err := report.Build(query)
	if err != nil {
		return nil, nil, err
	}
	defer built.Close()
	page := built.Page()
	for _, path := range page.Reads() {
		reads = append(reads, shellparse.Effect{
			Kind: shellparse.Read, Source: "guard report --html", Dir: built.Project, Path: path, Resolved: path,
		})
	}
	var readable map[string]bool
	for _, dir := range []string{"", built.Project} {
		findings := engine.Check(guard.Action{Effects: reads, Dir: dir}).Effects
		reads, readable = nil, map[string]bool{}
		for _, f := range findings {
			if f.Decision == guard.Allow {
				readable[f.Resolved], reads = true, append(reads, f.Effect)
			}
		}
	}
	html, err = page.Render(readable, mask.InProject(query.Workspace, query.StateDir))
	return html, reads, err
}

// screen returns the size of the terminal that stdout goes to, less a line for the shell's prompt.
func (a *app) screen() report.Screen {
	if file, ok := a.stdout.(*os.File); ok {
		if columns, lines := system.TerminalSize(file); lines > 1 {
			return report.Screen{Columns: columns, Lines: lines - 1}
		}
	}
	return report.Screen{}
}
