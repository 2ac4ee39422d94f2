package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/doctor"
)

func doctorCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:  "check that guard is really in force here",
		Action: a.doctor,
	}
}

func (a *app) doctor(c *cli.Context) error {
	if err := atMost(c, 0); err != nil {
		return err
	}
	summary, err := doctor.Run(a.inv, version(), func(level doctor.Level, text string) {
		if level == doctor.Heading {
			a.println(text)
		} else {
			a.printf("  %-8s %s\n", level, display.Line(text))
		}
	})
	switch {
	case err != nil:
		return err
	case summary.Problems > 0:
		a.printf("\nFound %s.\n", display.Count(summary.Problems, "problem"))
	case summary.Registrations == 0:
		a.println("\nNothing calls guard here. Run: guard install")
	default:
		a.println("\nFound no problem.")
		return nil
	}
	return exitNo
}
