package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

func (a *app) changeTrust(c *cli.Context) error {
	if err := a.requirePerson("trust"); err != nil {
		return err
	}
	here, err := a.inv.Here()
	if err != nil {
		return err
	}
	files := c.Args().Slice()
	if len(files) == 0 {
		if files = scope.PolicyFiles(workspace.Resolve(here.Dir)); len(files) == 0 {
			return fmt.Errorf("there is no %s here or above; `guard init` writes one", rules.FileName)
		}
	}
	action, change := "guard trust ", func(here invocation.Here, file string) error { return a.grantTrust(here, file, !c.Bool("yes")) }
	if c.Bool("revoke") {
		action, change = "guard trust --revoke ", a.revokeTrust
	}
	for _, file := range files {
		if file, err = a.inv.Abs(file); err != nil {
			return err
		}
		if filepath.Base(file) != rules.FileName {
			return fmt.Errorf("%s: only files named %s need trust", file, rules.FileName)
		}
		if err := change(here, file); err != nil {
			return err
		}
		a.logChange(audit.Entry{Via: "trust", Dir: here.Dir, Project: here.Workspace.Root, Action: action + file})
	}
	return nil
}

// grantTrust trusts the version of the file that it has shown, whatever is on disk by then.
func (a *app) grantTrust(here invocation.Here, file string, ask bool) error {
	policy, err := rules.Load(file)
	if err != nil {
		return err
	}
	grants := policy.Grants()
	if len(grants) == 0 {
		a.warn("%s has nothing that needs trust", display.Line(file))
		return nil
	}
	for i, text := range grants {
		grants[i] = display.Line(text)
	}
	who := file
	if extended := policy.Extended(); len(extended) > 0 {
		who += ", with " + display.List(extended, len(extended)) + ","
	}
	request := fmt.Sprintf("%s needs trust to:\n  %s", display.Line(who), strings.Join(grants, "\n  "))
	if !a.confirmTrust(request, ask) {
		a.warn("left %s as it was", display.Line(file))
		return exitNo
	}
	if err := here.Trust(file, policy); err != nil {
		return err
	}
	a.warn("trusted %s", display.Line(file))
	return nil
}

// confirmTrust shows a request, and asks if there is a terminal. A script has none, and running it is the answer.
func (a *app) confirmTrust(request string, ask bool) bool {
	if ask {
		if terminal, err := prompt.Open(a.inv.Getenv); err == nil {
			defer terminal.Close()
			answer := terminal.Ask("guard: " + request + "\nTrust it? [y] yes, [N] no: ")
			return answer == "y" || answer == "yes"
		}
	}
	a.warn("%s", request)
	return true
}

func (a *app) revokeTrust(here invocation.Here, file string) error {
	if err := here.RevokeTrust(file); err != nil {
		return err
	}
	a.warn("%s is no longer trusted", display.Line(file))
	return nil
}
