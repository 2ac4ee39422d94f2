package cli

import (
	"bufio"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/display"
)

// exitLeft says that a rewind could not take everything back.
const exitLeft exitStatus = 1

func (a *app) rewind(c *cli.Context) error {
	a.trustTerminal()
	engine, err := a.inv.Engine(guard.Options{Via: "rewind"})
	if err != nil {
		return err
	}
	if c.Bool("list") {
		if err := atMost(0)(c); err != nil {
			return err
		}
		return a.listPoints(engine, c.String("session"))
	}
	paths, err := pathOperands(c, "diff", "all", "session")
	if err != nil {
		return err
	}
	request := guard.RewindRequest{Point: c.Args().First(), Paths: paths, Session: c.String("session"), All: c.Bool("all")}
	if c.Bool("diff") {
		request.Diff = a.stdout
	}
	var outcome guard.RewindOutcome
	a.atTerminal(func(ask func(guard.Question) guard.Answer) guard.Outcome {
		outcome, err = engine.Rewind(request, ask)
		return outcome.Outcome
	})
	switch {
	case err != nil:
		return err
	case !outcome.Admitted:
		return exitRefused
	case len(outcome.Left) > 0 && request.Diff == nil:
		return exitLeft
	}
	return nil
}

func (a *app) listPoints(engine *guard.Engine, session string) error {
	const mostNames = 8
	points, err := engine.Points(session)
	if len(points) == 0 && err == nil {
		a.warn("the timeline has no point here")
	}
	if err != nil {
		return err
	}
	out := bufio.NewWriter(a.stdout)
	for i, p := range points {
		if p.Interrupted {
			p.Action += " (interrupted)"
		}
		if p.Merged > 0 {
			p.Action += " (and " + display.Count(p.Merged, "later action") + ")"
		}
		fmt.Fprintf(out, "%s  %s  %s\n", p.ID, p.Time.Local().Format(time.DateTime), display.Line(p.Action))
		if len(p.Changed) > 0 {
			fmt.Fprintf(out, "        %s\n", display.Line(display.List(p.Changed, mostNames)))
		}
		if p.Prompt != "" && (i+1 == len(points) || points[i+1].Prompt != p.Prompt) {
			fmt.Fprintf(out, "prompt  %s\n", display.Line(display.Clip(p.Prompt, 200)))
		}
	}
	return out.Flush()
}
