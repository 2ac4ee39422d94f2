package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/starter"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

func (a *app) writeStarter(c *cli.Context) error {
	_, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	// Only the machine is needed, so a broken policy elsewhere does not matter.
	machine, _ := (&scope.Loader{Workspace: ws}).Open(scope.Request{})
	around := rules.Surroundings{
		Facts:   machine.Facts,
		Effects: func(line string) ([]shellparse.Effect, error) { return shellparse.Line(machine.World, ws.Root, line) },
	}
	written, err := starter.Write(ws.Root, c.Bool("observe"), func(text string) ([]rules.Problem, error) {
		policy, err := rules.Parse(rules.FileName, ws.Root, []byte(text))
		if err != nil {
			return nil, err
		}
		return policy.Lint(around), nil
	})
	if err != nil {
		return err
	}
	if len(written.Covers) == 0 {
		a.warn("wrote %s, with examples to adapt", written.Path)
	} else {
		a.warn("wrote %s, with rules for %s", written.Path, display.List(written.Covers, len(written.Covers)))
	}
	if written.Count > 0 {
		a.warn("carried over %s from %s", display.Count(written.Count, "rule"), display.Line(display.List(written.Files, len(written.Files))))
	}
	if len(written.Skipped) > 0 {
		a.warn("could not carry over:\n  %s", strings.Join(written.Skipped, "\n  "))
	}
	if written.Approves {
		a.warn("the rules with approve take effect once you have run `guard trust`")
	}
	return nil
}
