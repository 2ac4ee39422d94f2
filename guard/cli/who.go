package cli

import (
	"fmt"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/session"
)

// whoFlag says whom to judge for, where guard cannot see who acts.
func (a *app) whoFlag() cli.Flag {
	return &cli.StringFlag{Name: "who", Usage: "judge as if `WHO` acts: agent or person", Action: func(_ *cli.Context, who string) error {
		if who != "agent" && who != "person" {
			return fmt.Errorf("--who takes agent or person, not %q", who)
		}
		a.inv.Person = func() bool { return who == "person" }
		return nil
	}}
}

// trustAncestry takes for a person's whatever no agent has started. That suits git's hooks, which editors run too.
func (a *app) trustAncestry() {
	a.inv.Person = sync.OnceValue(func() bool { return !session.UnderAgent(a.inv.Getenv) })
}

// trustTerminal also requires a terminal, since an agent that guard does not know may use guard as its shell.
func (a *app) trustTerminal() {
	a.inv.Person = sync.OnceValue(func() bool {
		terminal, err := prompt.Open(a.inv.Getenv)
		if err != nil {
			return false
		}
		terminal.Close()
		return !session.UnderAgent(a.inv.Getenv)
	})
}
