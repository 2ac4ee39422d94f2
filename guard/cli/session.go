package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/session"
)

func sessionCommand(a *app) *cli.Command {
	return &cli.Command{
		UsageText: "guard session [show [ID]]\nguard session reset [ID]",
		Usage:     "show or reset what guard remembers of a session",
		Action:    func(c *cli.Context) error { return a.showSessions(c, 0) },
		Subcommands: []*cli.Command{{
			Name: "show", Usage: "show a session; with no id, this one and the project's others", ArgsUsage: "[ID]",
			Action: func(c *cli.Context) error { return a.showSessions(c, 1) },
		}, {
			Name: "reset", Usage: "resume a stopped session, and forget its matches, approvals and task",
			ArgsUsage: "[ID]",
			Action:    a.resetSession,
		}},
	}
}

// currentSession returns the id of the session that guard was started in, its project, and the state folder.
func (a *app) currentSession() (id, project, stateDir string, err error) {
	_, ws, err := a.inv.Workspace()
	if err != nil {
		return "", "", "", err
	}
	stateDir, err = a.inv.StateDir()
	return a.inv.SessionID(ws), ws.Root, stateDir, err
}

func (a *app) showSessions(c *cli.Context, maxArgs int) error {
	if err := atMost(c, maxArgs); err != nil {
		return err
	}
	named := c.Args().First()
	id, project, stateDir, err := a.currentSession()
	if err != nil {
		return err
	}
	store := session.In(stateDir)
	current, err := store.Read(cmp.Or(named, id))
	if err != nil {
		return err
	}
	a.printSession(store, current)
	if named != "" {
		return nil
	}
	all, err := store.All()
	for _, other := range all {
		if other.ID != id && other.Project == project {
			a.printSession(store, other)
		}
	}
	return err
}

func (a *app) printSession(store session.Store, s session.State) {
	lines := []string{"session " + s.ID + ": active"}
	if s.Stopped != nil {
		cause := fmt.Sprintf("  stopped by: %s (rule %s)", s.Stopped.Action, s.Stopped.Rule)
		lines = []string{"session " + s.ID + ": stopped", cause}
	}
	if project := store.Project(s.ID); project != "" {
		lines = append(lines, "  project: "+project)
	}
	if _, err := os.Stat(store.TaskPolicy(s.ID)); err == nil {
		lines = append(lines, "  task policy: "+store.TaskPolicy(s.ID))
	}
	for _, rule := range s.Matched {
		lines = append(lines, "  matched: "+rule)
	}
	for _, approved := range s.Approved {
		lines = append(lines, fmt.Sprintf("  approved by %s: %s", approved.By, approved.Action))
	}
	for _, line := range lines {
		a.println(display.Line(line))
	}
}

func (a *app) resetSession(c *cli.Context) error {
	if err := atMost(c, 1); err != nil {
		return err
	}
	if err := a.requirePerson("session reset"); err != nil {
		return err
	}
	id, project, stateDir, err := a.currentSession()
	if err != nil {
		return err
	}
	id = cmp.Or(c.Args().First(), id)
	known, err := session.In(stateDir).Reset(id)
	if err != nil {
		return err
	}
	if !known {
		a.warn("session %s has nothing to reset; `guard session` lists this project's", display.Line(id))
		return nil
	}
	a.logChange(stateDir, audit.Entry{
		Via: "session", Session: id, Dir: project, Project: project, Action: "guard session reset",
	})
	a.warn("session %s is reset", display.Line(id))
	return nil
}
