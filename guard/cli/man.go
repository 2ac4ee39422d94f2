package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/manual"
)

func manCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:  "print the man page, in roff",
		Action: a.printText(func() string { return manual.Page(a.definitions(), version()) }),
	}
}
