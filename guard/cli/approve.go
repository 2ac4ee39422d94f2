package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/approval"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/session"
)

func approveCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "let a refused action run when it is tried again; with no code, list those that wait",
		ArgsUsage: "[CODE]",
		Action:    a.approve,
	}
}

func (a *app) approve(c *cli.Context) error {
	if err := atMost(c, 1); err != nil {
		return err
	}
	if err := a.requirePerson("approve"); err != nil {
		return err
	}
	dir, err := a.inv.StateDir()
	if err != nil {
		return err
	}
	waiting, err := approval.In(dir).Waiting()
	if err != nil {
		return err
	}
	if !c.Args().Present() {
		a.listWaiting(waiting)
		return nil
	}
	code := c.Args().First()
	i := slices.IndexFunc(waiting, func(r approval.Request) bool { return strings.EqualFold(r.Code, code) })
	if i < 0 {
		return fmt.Errorf("nothing waits under the code %q: it has expired or been answered; "+
			"`guard approve` lists what does", code)
	}
	terminal, err := prompt.Open(a.inv.Getenv)
	if err != nil {
		a.warn("approving needs a person at a terminal, and %v", err)
		return exitRefused
	}
	defer terminal.Close()
	request := waiting[i]
	return a.applyAnswer(dir, request, askPerson(terminal, request.Question+"\n  In "+display.Line(request.Dir)))
}

func (a *app) applyAnswer(stateDir string, request approval.Request, answer guard.Answer) error {
	requests, by := approval.In(stateDir), prompt.User()
	switch answer {
	case guard.Once:
		if err := requests.Grant(request, by); err != nil {
			return err
		}
		a.warn("approved for one run, within %.0f minutes", approval.Lifetime.Minutes())
	case guard.ForSession:
		err := session.In(stateDir).Update(request.Session, func(s *session.State) {
			s.Approved = append(s.Approved, session.Approval{Key: request.SessionKey, Action: request.Action, By: by})
		})
		if err != nil {
			return err
		}
		if err := requests.Drop(request.Code); err != nil {
			return err
		}
		a.warn("approved for the rest of the session")
	default:
		a.warn("not approved")
		return exitNo
	}
	a.logChange(stateDir, audit.Entry{
		Via: "approve", Session: request.Session, Dir: request.Dir, Action: request.Action, Code: request.Code,
	})
	return nil
}

func (a *app) listWaiting(waiting []approval.Request) {
	if len(waiting) == 0 {
		a.warn("nothing waits for approval")
	}
	for _, request := range waiting {
		action := display.Line(display.Clip(request.Action, 120))
		a.printf("%s  %s  (in %s)\n", request.Code, action, display.Line(request.Dir))
	}
}
