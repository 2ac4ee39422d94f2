package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

func doctorCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:  "check that guard is really in force here",
		Action: a.doctor,
	}
}

// checkups are the sections of the report. One that returns an error has found a problem.
func checkups() []func(*checkup) error {
	return []func(*checkup) error{
		checkPolicy,
		checkAgents,
		checkGit,
		checkSandbox,
	}
}

// A checkup prints what `guard doctor` finds.
type checkup struct {
	app           *app
	dir, stateDir string
	ws            *workspace.Workspace
	// registrations counts the hooks that call guard.
	registrations, problems int
}

func (c *checkup) section(title string) { fmt.Println(title) }

func (c *checkup) ok(format string, args ...any)   { c.line("ok", format, args...) }
func (c *checkup) note(format string, args ...any) { c.line("note", format, args...) }

func (c *checkup) problem(format string, args ...any) {
	c.problems++
	c.line("PROBLEM", format, args...)
}

func (c *checkup) line(label, format string, args ...any) {
	fmt.Printf("  %-8s %s\n", label, display.Line(fmt.Sprintf(format, args...)))
}

func (c *checkup) path(path string) string { return phrase.Path(c.ws, path) }

func (a *app) doctor(context *cli.Context) (err error) {
	if err := atMost(context, 0); err != nil {
		return err
	}
	c := &checkup{app: a}
	if c.dir, c.ws, err = here(); err != nil {
		return err
	}
	if c.stateDir, err = stateDir(); err != nil {
		return err
	}
	for _, check := range checkups() {
		if err := check(c); err != nil {
			c.problem("%s", strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	switch {
	case c.problems > 0:
		fmt.Printf("\nFound %s.\n", display.Count(c.problems, "problem"))
	case c.registrations == 0:
		fmt.Println("\nNothing calls guard here. Run: guard install")
	default:
		fmt.Println("\nFound no problem.")
		return nil
	}
	return exitNo
}

func checkPolicy(c *checkup) error {
	c.section("Policy")
	c.ok("built-in rules of guard %s", version())
	finder, err := c.app.finder(c.ws)
	if err != nil {
		return err
	}
	opened, err := finder.Open(scope.Request{Dirs: []string{c.dir}})
	if err != nil {
		return fmt.Errorf("every action is refused: %w", err)
	}
	for _, layer := range opened.Stack {
		name, grants := c.path(layer.Policy.Name()), layer.Policy.Grants()
		switch {
		case layer.Kind != rules.Repository:
			c.ok("%s (%s)", name, layer.Kind)
		case len(grants) == 0:
			c.ok("%s (repository; needs no trust)", name)
		case layer.Trusted:
			c.ok("%s (repository; trusted)", name)
		default:
			c.note("%s (repository; not trusted): read it, then run `guard trust` to let it %s", name, display.List(grants, 3))
		}
	}
	if err := c.checkSession(finder); err != nil {
		return fmt.Errorf("every action is refused: %w", err)
	}
	probe, err := state.OpenFile(filepath.Join(c.stateDir, "doctor"), os.O_WRONLY)
	if err != nil {
		return fmt.Errorf("no checkpoint, approval or log entry can be written: %w", err)
	}
	c.ok("state in %s", c.path(c.stateDir))
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// checkSession reports what binds this session beyond the standing policies.
func (c *checkup) checkSession(finder *scope.Loader) error {
	id, _, err := currentSession()
	if err != nil {
		return err
	}
	opened, err := finder.Open(scope.Request{Dirs: []string{c.dir}, Session: id})
	if err != nil {
		return err
	}
	for _, layer := range opened.Stack {
		if layer.Kind == rules.Task {
			c.note("a task policy is in force: `guard task` shows it")
		}
	}
	current, err := session.In(c.stateDir).Read(id)
	if current.Stopped != nil {
		c.problem("rule %s has stopped this session; to resume it: guard session reset", current.Stopped.Rule)
	}
	return err
}
