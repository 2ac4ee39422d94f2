package cli

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/shellparse"
)

func uninstallCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "remove what install added; with no names, all of it",
		ArgsUsage: targetsUsage(),
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "user", Usage: "use the user's settings, not the project's"}},
		Action:    a.uninstall,
	}
}

func (a *app) uninstall(c *cli.Context) error {
	if err := a.requirePerson("uninstall"); err != nil {
		return err
	}
	in, err := a.newInstallation(c)
	if err != nil {
		return err
	}
	var errs []error
	removed := false
	for _, agent := range in.agents {
		changed, err := in.uninstallAgent(agent)
		removed, errs = removed || changed, append(errs, err)
	}
	if in.git {
		changed, err := in.uninstallGit()
		removed, errs = removed || changed, append(errs, err)
	}
	if stateDir, err := a.inv.StateDir(); err == nil && removed {
		action := "guard " + shellparse.Quote(a.args)
		a.logChange(stateDir, audit.Entry{Via: "uninstall", Dir: in.ws.Root, Project: in.ws.Root, Action: action})
	}
	if err = errors.Join(errs...); err == nil && !removed {
		a.warn("there was nothing to remove")
	}
	return err
}

func (in *installation) uninstallAgent(agent *agents.Profile) (changed bool, err error) {
	title := agent.Title
	change, err := in.site.Uninstall(agent, in.scope)
	if err != nil {
		return false, fmt.Errorf("%s: %w", title, err)
	}
	if change.Changed {
		in.reportFile(title, "removed from", change.File)
	}
	for _, r := range in.site.Inspect(agent).Registrations {
		in.reportFile(title, "still registered in", r.File)
	}
	return change.Changed, nil
}
