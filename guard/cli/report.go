package cli

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/report"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

func (a *app) report(c *cli.Context) error {
	query, err := a.reportQuery(c)
	if err != nil {
		return err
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

// screen returns the size of the terminal that stdout goes to, less a line for the shell's prompt.
func (a *app) screen() report.Screen {
	if file, ok := a.stdout.(*os.File); ok {
		if size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ); err == nil && size.Row > 1 {
			return report.Screen{Columns: int(size.Col), Lines: int(size.Row) - 1}
		}
	}
	return report.Screen{}
}
