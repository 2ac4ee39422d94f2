package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/doctor"
	"github.com/progent-guard/guard/guard/internal/githooks"
	"github.com/progent-guard/guard/guard/internal/hookpath"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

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
	if !in.named {
		in.agents = slices.DeleteFunc(in.agents, func(agent *agents.Profile) bool { return !in.site.Uses(agent) })
		if len(in.agents) == 0 {
			a.warn("found no coding agent; name one, as in: guard install %s", agents.Names()[0])
			if !in.git {
				return exitNo
			}
		}
	}
	if err := in.keepCopy(); err != nil {
		return err
	}
	var errs []error
	for _, agent := range in.agents {
		errs = append(errs, in.installAgent(agent))
	}
	if len(in.agents) > 0 && in.scope == agents.ProjectScope && filepath.IsAbs(in.site.Program) {
		a.warn("the project's settings name %s, which is not on PATH, and which others may not have",
			display.Line(in.site.Program))
	}
	if in.git {
		errs = append(errs, in.installGit())
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if len(in.agents) > 0 {
		a.warn("restart any agent that is running, and check with: guard doctor")
	}
	return nil
}

func (in *installation) installAgent(agent *agents.Profile) error {
	title := agent.Title
	change, err := in.site.Install(agent, in.scope)
	if errors.Is(err, agents.ErrUserOnly) && !in.named {
		in.app.warn("%s: %v", title, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", title, err)
	}
	in.reportFile(title, registered(change.Changed), change.File)
	if change.Changed && change.Step != "" {
		in.app.warn("%s: your step: %s", title, change.Step)
		return nil
	}
	for _, r := range in.site.Inspect(agent).Registrations {
		switch {
		case r.File != change.File:
		case len(r.Problems) > 0:
			in.app.warn("%s: not yet in force: %s", title, display.Line(r.Problems[0]))
		case len(r.Lacks) > 0:
			in.app.warn("%s: %s", title, display.Line(r.Lacks[0]))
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
	if removed {
		action := "guard " + shellparse.Quote(a.args)
		a.logChange(audit.Entry{Via: "uninstall", Dir: in.ws.Root, Project: in.ws.Root, Action: action})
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

func (in *installation) installGit() error {
	program, _, err := hookpath.Find(in.site.Home)
	if err != nil {
		return err
	}
	hooks, notes, err := githooks.Install(in.ws, program)
	for _, hook := range hooks {
		in.reportFile("git", registered(hook.Changed), hook.File)
	}
	for _, note := range notes {
		in.app.warn("git: %s", display.Line(note))
	}
	if err != nil {
		return fmt.Errorf("git: %w", err)
	}
	return nil
}

func (in *installation) uninstallGit() (changed bool, err error) {
	hooks, err := githooks.Uninstall(in.ws)
	for _, hook := range hooks {
		if hook.Changed {
			changed = true
			in.reportFile("git", "removed from", hook.File)
		}
	}
	return changed, err
}

func (a *app) doctor(*cli.Context) error {
	if inForce, err := doctor.Run(a.inv, version(), a.stdout); err != nil || inForce {
		return err
	}
	return exitNo
}
