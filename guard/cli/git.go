package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/githooks"
	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/scan"
	"github.com/progent-guard/guard/rules"
)

func (a *app) gitHook(c *cli.Context) error {
	if !c.Args().Present() {
		return usageError(c, "no hook named")
	}
	call := githooks.Call{Hook: c.Args().First(), Args: c.Args().Tail(), Stdin: a.stdin, Env: a.inv.Env}
	dir, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	repo := history.Open(dir, ws)
	effects, err := githooks.Effects(repo, call)
	if err != nil || len(effects) == 0 {
		return err
	}
	a.trustAncestry()
	// A first push can hold any number of files, and cannot be made in smaller steps.
	engine, err := a.inv.Engine(guard.Options{Dir: repo.Top, Project: repo.Top, Via: "git", Timeout: 2 * time.Minute})
	if err != nil {
		return err
	}
	action := guard.Action{Git: "git " + strings.TrimPrefix(call.Hook, "pre-"), Effects: effects, NoCheckpoint: true}
	if !a.admitAtTerminal(engine, action).Admitted {
		return exitRefused
	}
	return nil
}

func (a *app) scan(c *cli.Context) error {
	write, err := scan.FormatNamed(c.String("format"))
	if err != nil {
		return err
	}
	limits := map[string]rules.Decision{"ask": rules.Ask, "deny": rules.Deny, "never": rules.Terminate + 1}
	limit, ok := limits[c.String("fail-on")]
	if !ok {
		return fmt.Errorf("--fail-on takes ask, deny or never, not %q", c.String("fail-on"))
	}
	here, err := a.inv.Here()
	if err != nil {
		return err
	}
	if here.Workspace.Repo == nil {
		return githooks.ErrNoRepository
	}
	report, err := scan.Run(history.Open(here.Dir, here.Workspace), here.Loader, c.Args().First())
	if err != nil {
		return err
	}
	if err := write(a.stdout, report); err != nil || report.Decision < limit {
		return err
	}
	return exitNo
}
