package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/display"
)

func (a *app) undo(c *cli.Context) error {
	a.trustTerminal()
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
	paths, err := pathOperands(c, "diff")
	if err != nil {
		return err
	}
	request := guard.UndoRequest{ID: c.Args().First(), Paths: paths}
	if c.Bool("diff") {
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

// pathOperands returns the paths that follow an id, and sets the named flags that stand among them. The flag
// library stops at the id, and `guard undo ID --diff` must not restore anything.
func pathOperands(c *cli.Context, flags ...string) (paths []string, err error) {
	for args := c.Args().Tail(); len(args) > 0; args = args[1:] {
		name, value, hasValue := strings.Cut(strings.TrimPrefix(args[0], "--"), "=")
		_, isSwitch := c.Value(name).(bool)
		switch {
		case args[0] == "--":
			return append(paths, args[1:]...), nil
		case !strings.HasPrefix(args[0], "-"):
			paths = append(paths, args[0])
			continue
		case !slices.Contains(flags, name):
			return nil, usageError(c, "unexpected flag %q", args[0])
		case hasValue:
		case isSwitch:
			value = "true"
		case len(args) == 1:
			return nil, usageError(c, "%s needs a value", args[0])
		default:
			args = args[1:]
			value = args[0]
		}
		if err := c.Set(name, value); err != nil {
			return nil, usageError(c, "--%s: %v", name, err)
		}
	}
	return paths, nil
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
