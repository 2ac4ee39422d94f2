package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/display"
)

func (a *app) undo(c *cli.Context) error {
	engine, err := a.inv.Engine(guard.Options{Via: "undo"})
	if err != nil {
		return err
	}
	if c.Bool("list") {
		if err := atMost(0)(c); err != nil {
			return err
		}
		return a.listCheckpoints(engine)
	}
	paths, diff, err := undoOperands(c)
	if err != nil {
		return err
	}
	request := guard.UndoRequest{ID: c.Args().First(), Paths: paths}
	if diff {
		request.Diff = a.stdout
	}
	admitted := a.atTerminal(func(ask func(guard.Question) guard.Answer) guard.Outcome {
		var outcome guard.UndoOutcome
		outcome, err = engine.Undo(request, ask)
		return outcome.Outcome
	}).Admitted
	if err == nil && !admitted {
		return exitRefused
	}
	return err
}

// undoOperands reads what follows the id. The flag library stops there, and
// `guard undo ID --diff` must not restore anything.
func undoOperands(c *cli.Context) (paths []string, diff bool, err error) {
	literal := false
	for _, arg := range c.Args().Tail() {
		switch {
		case literal || !strings.HasPrefix(arg, "-"):
			paths = append(paths, arg)
		case arg == "--":
			literal = true
		case arg == "--diff":
			diff = true
		default:
			return nil, false, usageError(c, "unexpected flag %q", arg)
		}
	}
	return paths, diff || c.Bool("diff"), nil
}

func (a *app) listCheckpoints(engine *guard.Engine) error {
	list, err := engine.Checkpoints()
	if len(list) == 0 && err == nil {
		a.warn("this project has no checkpoint")
	}
	for _, c := range list {
		if c.Err != nil {
			a.warn("%v", c.Err)
			continue
		}
		if c.Interrupted {
			c.Action += " (interrupted)"
		}
		names := display.List(c.Names, len(c.Names))
		if more := c.Count - len(c.Names); more > 0 {
			names = fmt.Sprintf("%s and %d more", strings.Join(c.Names, ", "), more)
		}
		a.printf("%s  %s  %s\n        %s\n",
			display.Line(c.ID), c.Time.Local().Format(time.DateTime), display.Line(c.Action), display.Line(names))
	}
	return err
}
