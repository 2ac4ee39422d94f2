package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/task"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

func installCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "register guard with coding agents and git; with no names, with all that it finds",
		ArgsUsage: targetsUsage(),
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "user", Usage: "use the user's settings, not the project's"}},
		Action:    a.install,
	}
}

func targetsUsage() string { return "[" + strings.Join(agents.Names(), "|") + "|git...]" }

// An installation is one run of install or uninstall.
type installation struct {
	app    *app
	ws     *workspace.Workspace
	site   agents.Site
	scope  agents.Scope
	agents []*agents.Profile
	git    bool
	// named is set if the user named the agents, or git.
	named bool
}

func (a *app) newInstallation(c *cli.Context) (*installation, error) {
	_, ws, err := a.inv.Workspace()
	if err != nil {
		return nil, err
	}
	in := &installation{app: a, ws: ws}
	// The flag library takes a flag that follows a name for another name.
	names := slices.DeleteFunc(c.Args().Slice(), func(arg string) bool { return arg == "--user" })
	if c.Bool("user") || len(names) < c.NArg() {
		in.scope = agents.UserScope
	}
	if in.site, err = a.inv.Site(ws, in.scope); err != nil {
		return nil, err
	}
	if in.named = len(names) > 0; !in.named {
		in.agents, in.git = agents.All(), in.scope == agents.ProjectScope && ws.Repo != nil
	}
	for _, name := range names {
		agent, err := agents.Named(name)
		switch {
		case name == "git" && in.scope == agents.UserScope:
			return nil, errors.New("git's hooks belong to a repository: leave out --user")
		case name == "git":
			in.git = true
		case err != nil:
			return nil, fmt.Errorf("%w; nor is it git", err)
		case !slices.Contains(in.agents, agent):
			in.agents = append(in.agents, agent)
		}
	}
	return in, nil
}

func (a *app) install(c *cli.Context) error {
	if len(a.inv.PolicyFiles) > 0 {
		return errors.New("install does not register --policy: put the rules in .progent.toml or the user's policy")
	}
	in, err := a.newInstallation(c)
	if err != nil {
		return err
	}
	if config, err := task.LoadConfig(in.ws); err == nil {
		in.site.Follows = agents.Follows{Prompts: config.OnPrompt, Results: config.OnResult}
	} else if !errors.Is(err, task.ErrNoModel) {
		return err
	}
	if !in.named {
		in.agents = slices.DeleteFunc(in.agents, func(agent *agents.Profile) bool { return !in.site.Uses(agent) })
		if len(in.agents) == 0 {
			a.warn("found no coding agent; name one, as in: guard install %s", agents.Names()[0])
			if !in.git {
				return exitNo
			}
		}
	}
	var errs []error
	for _, agent := range in.agents {
		errs = append(errs, in.installAgent(agent))
	}
	if len(in.agents) > 0 && in.scope == agents.ProjectScope && filepath.IsAbs(in.site.Program) {
		a.warn("this guard is not on PATH, so the project's settings name %s, which others may not have",
			display.Line(in.site.Program))
	}
	if in.git {
		errs = append(errs, in.installGit())
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	a.warn("restart any agent that is running, and check with: guard doctor")
	return nil
}

func (in *installation) installAgent(agent *agents.Profile) error {
	title := agent.Title
	change, err := in.site.Install(agent, in.scope)
	if err != nil {
		return fmt.Errorf("%s: %w", title, err)
	}
	in.reportFile(title, registered(change.Changed), change.File)
	if change.Changed && change.Step != "" {
		in.app.warn("%s: your step: %s", title, change.Step)
		return nil
	}
	for _, r := range in.site.Inspect(agent).Registrations {
		if r.File == change.File && len(r.Problems) > 0 {
			in.app.warn("%s: not yet in force: %s", title, display.Line(r.Problems[0]))
		}
	}
	return nil
}

func registered(changed bool) string {
	if changed {
		return "registered in"
	}
	return "already registered in"
}

func (in *installation) reportFile(title, did, file string) {
	in.app.warn("%s: %s %s", title, did, display.Line(phrase.Path(in.ws, file)))
}
