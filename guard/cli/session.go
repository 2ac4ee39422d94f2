package cli

import (
	"cmp"
	"fmt"
	"os"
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

func (a *app) showSessions(c *cli.Context) error {
	named := c.Args().First()
	here, err := a.inv.Here()
	if err != nil {
		return err
	}
	store := session.In(here.StateDir)
	current, err := store.Read(cmp.Or(named, here.Session))
	if err != nil {
		return err
	}
	a.printSession(store, current)
	if named != "" {
		return nil
	}
	all, err := store.All()
	for _, other := range all {
		if other.ID != here.Session && other.Project == here.Workspace.Root {
			a.printSession(store, other)
		}
	}
	return err
}

func (a *app) printSession(store session.Store, s session.State) {
	lines := []string{"session " + s.ID + ": active"}
	if s.Stopped != nil {
		cause := fmt.Sprintf("  stopped by: %s (rule %s)", s.Stopped.Action, s.Stopped.Rule)
		lines = []string{"session " + s.ID + ": stopped", cause}
	}
	if project := store.Project(s.ID); project != "" {
		lines = append(lines, "  project: "+project)
	}
	if _, err := os.Stat(store.TaskPolicy(s.ID)); err == nil {
		lines = append(lines, "  task policy: "+store.TaskPolicy(s.ID))
	}
	for _, rule := range s.Matched {
		lines = append(lines, "  matched: "+rule)
	}
	for _, path := range s.Editable {
		lines = append(lines, "  may edit: "+path)
	}
	for _, approved := range s.Approved {
		lines = append(lines, fmt.Sprintf("  approved by %s: %s", approved.By, approved.Action))
	}
	for _, line := range lines {
		a.println(display.Line(line))
	}
}

func (a *app) resetSession(c *cli.Context) error {
	if err := a.requirePerson("session reset"); err != nil {
		return err
	}
	here, err := a.inv.Here()
	if err != nil {
		return err
	}
	id, project := cmp.Or(c.Args().First(), here.Session), here.Workspace.Root
	known, err := session.In(here.StateDir).Reset(id)
	if err != nil {
		return err
	}
	if !known {
		a.warn("session %s has nothing to reset; `guard session` lists this project's", display.Line(id))
		return nil
	}
	a.logChange(audit.Entry{
		Via: "session", Session: id, Dir: project, Project: project, Action: "guard session reset",
	})
	a.warn("session %s is reset", display.Line(id))
	return nil
}

func (a *app) approve(c *cli.Context) error {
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
	remedy := guard.Remedy{Rules: request.Remedy, WhyNot: request.WhyNoRemedy}
	answer, always := a.askPerson(terminal, request.Question+"\n  In "+display.Line(request.Dir), remedy)
	if always {
		return approval.In(dir).Drop(request.Code)
	}
	return a.applyAnswer(dir, request, answer)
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
	a.logChange(audit.Entry{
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
