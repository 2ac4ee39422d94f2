package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/githooks"
	"github.com/progent-guard/guard/guard/internal/history"
)

func gitHookCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "answer one of git's hooks",
		UsageText: "guard git-hook (pre-commit | pre-push REMOTE URL | pre-rebase UPSTREAM [BRANCH])",
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return usageError(c, errors.New("no hook named"), true)
			}
			hook, args := c.Args().First(), c.Args().Tail()
			return a.gitHook(githooks.Call{Hook: hook, Args: args, Stdin: a.stdin, Getenv: a.inv.Getenv})
		},
	}
}

func (a *app) gitHook(call githooks.Call) error {
	dir, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	repo := history.Open(dir, ws)
	effects, err := githooks.Effects(repo, call)
	if err != nil || len(effects) == 0 {
		return err
	}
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
