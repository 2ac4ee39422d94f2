package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/trust"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

func trustCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "let this repository's policy disable built-in rules, substitute commands and stop sessions",
		ArgsUsage: "[FILE...]",
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "revoke", Usage: "withdraw the trust"}},
		Action:    a.changeTrust,
	}
}

func (a *app) changeTrust(c *cli.Context) error {
	if err := flagsFirst(c); err != nil {
		return err
	}
	if err := a.requirePerson("trust"); err != nil {
		return err
	}
	dir, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	stateDir, err := a.inv.StateDir()
	if err != nil {
		return err
	}
	files := c.Args().Slice()
	if len(files) == 0 {
		if files = policiesFrom(workspace.Resolve(dir)); len(files) == 0 {
			return fmt.Errorf("there is no %s here or above; `guard init` writes one", rules.FileName)
		}
	}
	for _, file := range files {
		if file, err = a.inv.Abs(file); err != nil {
			return err
		}
		if filepath.Base(file) != rules.FileName {
			return fmt.Errorf("%s: only files named %s need trust", file, rules.FileName)
		}
		action := "guard trust "
		if c.Bool("revoke") {
			action, err = "guard trust --revoke ", a.revokeTrust(trust.Of(stateDir, ws, file), file)
		} else {
			err = a.grantTrust(trust.Of(stateDir, ws, file), file)
		}
		if err != nil {
			return err
		}
		a.logChange(stateDir, audit.Entry{Via: "trust", Dir: dir, Project: ws.Root, Action: action + file})
	}
	return nil
}

// policiesFrom returns the path of each .progent.toml in dir and above it, the outermost first.
func policiesFrom(dir string) []string {
	var files []string
	if parent := filepath.Dir(dir); parent != dir {
		files = policiesFrom(parent)
	}
	file := filepath.Join(dir, rules.FileName)
	if _, err := os.Lstat(file); err == nil {
		files = append(files, file)
	}
	return files
}

func (a *app) grantTrust(entry trust.Record, file string) error {
	policy, err := rules.Load(file)
	if err != nil {
		return err
	}
	grants := policy.Grants()
	if len(grants) == 0 {
		a.warn("%s has nothing that needs trust", display.Line(file))
		return nil
	}
	if err := entry.Grant(policy); err != nil {
		return err
	}
	for i, text := range grants {
		grants[i] = display.Line(text)
	}
	a.warn("trusted %s for:\n  %s", display.Line(file), strings.Join(grants, "\n  "))
	return nil
}

func (a *app) revokeTrust(entry trust.Record, file string) error {
	if err := entry.Revoke(); err != nil {
		return err
	}
	a.warn("%s is no longer trusted", display.Line(file))
	return nil
}
