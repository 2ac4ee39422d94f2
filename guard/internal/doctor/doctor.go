// Package doctor checks that guard is really in force in a project: that the policies load, that the
// hooks of agents and of git call a guard which refuses a test command, and that the sandbox works.
//
// Each check reports its results as it goes, since a test call can take seconds.
package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/githooks"
	"github.com/progent-guard/guard/guard/internal/hookpath"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
)

// Run runs all checks in the working directory, and writes the report to out. version is guard's own.
// It reports whether guard is in force there, with no problem.
func Run(inv *invocation.Context, version string, out io.Writer) (inForce bool, err error) {
	here, err := inv.Here()
	if err != nil {
		return false, err
	}
	c := &checker{Here: here, inv: inv, version: version, out: out}
	for _, check := range []func() error{c.checkPolicy, c.checkTimeline, c.checkCopy, c.checkAgents, c.checkGit, c.checkSandbox} {
		if err := check(); err != nil {
			c.problem("%s", strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	switch {
	case c.problems > 0:
		fmt.Fprintf(out, "\nFound %s.\n", display.Count(c.problems, "problem"))
	case !c.registered:
		fmt.Fprintln(out, "\nNothing calls guard here. Run: guard install")
	case c.warnings > 0:
		fmt.Fprintf(out, "\nguard is in force, with %s about its rules.\n", display.Count(c.warnings, "warning"))
	default:
		fmt.Fprintln(out, "\nFound no problem.")
	}
	return c.registered && c.problems == 0, nil
}

// A checker has a method for each section of the report. An error from one is reported as a problem.
type checker struct {
	invocation.Here
	inv     *invocation.Context
	version string
	out     io.Writer
	// registered is set once a hook is found that calls guard.
	registered         bool
	problems, warnings int
}

func (c *checker) section(title string)            { fmt.Fprintln(c.out, title) }
func (c *checker) ok(format string, args ...any)   { c.line("ok", format, args...) }
func (c *checker) note(format string, args ...any) { c.line("note", format, args...) }

func (c *checker) problem(format string, args ...any) {
	c.problems++
	c.line("PROBLEM", format, args...)
}

func (c *checker) line(level, format string, args ...any) {
	fmt.Fprintf(c.out, "  %-8s %s\n", level, display.Line(fmt.Sprintf(format, args...)))
}

func (c *checker) path(path string) string { return phrase.Path(c.Workspace, path) }

func (c *checker) checkPolicy() error {
	c.section("Policy")
	c.ok("built-in rules of guard %s", c.version)
	stack, err := c.Policies()
	if err != nil {
		return fmt.Errorf("every action is refused: %w", err)
	}
	for _, layer := range stack {
		name, grants := c.path(layer.Policy.Name()), layer.Policy.Grants()
		switch {
		case layer.Kind != rules.Repository:
			c.ok("%s (%s)", name, layer.Kind)
		case len(grants) == 0:
			c.ok("%s (repository; needs no trust)", name)
		case layer.Trusted:
			c.ok("%s (repository; trusted)", name)
		default:
			c.note("%s (repository; not trusted): read it, then run `guard trust` to let it %s",
				name, display.List(grants, 3))
		}
	}
	if len(stack) > 0 {
		if err := c.checkRules(); err != nil {
			return err
		}
	}
	if err := c.checkSession(); err != nil {
		return fmt.Errorf("every action is refused: %w", err)
	}
	probe, err := state.OpenFile(filepath.Join(c.StateDir, "doctor"), os.O_WRONLY)
	if err != nil {
		return fmt.Errorf("no checkpoint, approval or log entry can be written: %w", err)
	}
	c.ok("state in %s", c.path(c.StateDir))
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// checkSession reports the session's task policies, and whether it has been stopped.
func (c *checker) checkSession() error {
	opened, err := c.Open(scope.Request{Dirs: []string{c.Dir}, Session: c.Session})
	if err != nil {
		return err
	}
	for _, layer := range opened.Stack {
		if layer.Kind == rules.Task {
			c.note("a task policy is in force: `guard task` shows it")
		}
	}
	current, err := session.In(c.StateDir).Read(c.Session)
	if current.Stopped != nil {
		c.problem("rule %s has stopped this session; to resume it: guard session reset", current.Stopped.Rule)
	}
	return err
}

// checkCopy reports that the hooks have missed an upgrade of npm's package.
func (c *checker) checkCopy() error {
	path := hookpath.Copy(c.Workspace.Home)
	if path == "" || !hookpath.Differs(path) {
		return nil
	}
	c.section("Copy for the hooks")
	return fmt.Errorf("%s is %s, and is not this guard; to replace it: guard install", c.path(path), hookpath.VersionOf(path))
}

func (c *checker) checkGit() error {
	hooks, err := githooks.Inspect(c.Workspace)
	if errors.Is(err, githooks.ErrNoRepository) {
		return nil
	}
	if c.section("git"); err != nil {
		return err
	}
	if !slices.ContainsFunc(hooks, func(hook githooks.Hook) bool { return hook.Program != "" }) {
		c.note("not registered: guard install git")
		return nil
	}
	c.registered = true
	for _, hook := range hooks {
		if hook.Problem != "" {
			c.problem("%s: %s", c.path(hook.File), hook.Problem)
		} else {
			c.ok("%s calls %s", c.path(hook.File), hook.Program)
		}
	}
	c.note("blind spot: --no-verify skips these hooks, and merges and cherry-picks run no pre-commit")
	return nil
}

func (c *checker) checkSandbox() error {
	box, err := confine.Open(c.inv, nil)
	if err != nil {
		return nil // checkPolicy has reported the cause
	}
	c.section("Sandbox")
	plan := box.Plan()
	obstacles := box.Check(plan)
	wanted := box.Enabled || c.inv.Sandbox
	for _, obstacle := range obstacles {
		if wanted && !box.BestEffort {
			c.problem("every command is refused: %s", obstacle)
		} else {
			c.note("%s", obstacle)
		}
	}
	for _, remedy := range box.Remedies(obstacles...) {
		c.note("%s", remedy)
	}
	if !wanted {
		if obstacles == nil {
			c.ok("this machine can confine commands")
		}
		c.note("off: set sandbox = true in a policy; `guard explain --sandbox` shows the limits")
		return nil
	}
	if obstacles == nil {
		c.ok("the kernel holds commands to the path rules; `guard explain --sandbox` lists them")
		if box.Offline {
			c.ok("commands have no network")
		} else {
			c.ok("network: %s", strings.Join(plan.DescribeNetwork(), "; "))
		}
	}
	for _, gap := range box.Gaps(plan) {
		c.note("not enforced: %s", gap)
	}
	c.note("not enforced: agents' own file tools and MCP servers, which are judged but not confined")
	site, err := c.inv.Site(c.Workspace, agents.UserScope)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, agent := range agents.All() {
		if len(site.Inspect(agent).Registrations) > 0 {
			c.note("%s: %s", agent.Title, agent.SandboxNote(cmp.Or(hookpath.Copy(site.Home), self)))
		}
	}
	return nil
}

// No policy can allow probeLine, and it is only ever judged.
const probeLine, probeRule = "guard trust", "guard.administer"

func (c *checker) checkAgents() error {
	site, err := c.inv.Site(c.Workspace, agents.UserScope)
	if err != nil {
		return err
	}
	for _, agent := range agents.All() {
		report := site.Inspect(agent)
		if len(report.Registrations)+len(report.Unreadable) == 0 && !site.Uses(agent) {
			continue
		}
		c.section(agent.Title)
		for _, err := range report.Unreadable {
			c.problem("%v", err)
		}
		if len(report.Registrations) == 0 {
			c.note("not registered: guard install %s", agent.Name)
			continue
		}
		for _, r := range report.Registrations {
			c.registered = true
			c.ok("registered in %s", c.path(r.File))
			for _, problem := range r.Problems {
				c.problem("%s", problem)
			}
			for _, lack := range r.Lacks {
				c.note("%s", lack)
			}
			c.testCall(r, site.Sample(agent, probeLine))
		}
		c.reportLastCall("hook " + agent.Name)
		for _, spot := range report.BlindSpots {
			c.note("blind spot: %s", spot)
		}
	}
	return nil
}

// testCall sends the payload to a registered hook, which must refuse it. Settings may have come with a
// clone, so it runs nothing but a plain call of guard, and no program that lies in the project.
func (c *checker) testCall(r agents.Registration, payload []byte) {
	if r.Argv == nil {
		c.note("not tested, since it does more than call guard: %s", r.Command)
		return
	}
	program, err := exec.LookPath(r.Argv[0])
	if err != nil {
		c.problem("it calls %s, which cannot be run; run guard install again", r.Argv[0])
		return
	}
	project := c.Workspace.Root
	inProject := project != c.Workspace.Home && fspath.Host().Within(workspace.Resolve(program), project)
	switch {
	case hookpath.IsSelf(program):
		c.ok("it calls this guard, %s", c.path(program))
	case program == hookpath.Copy(c.Workspace.Home):
		c.ok("it calls guard's copy, %s", c.path(program))
	case !filepath.IsAbs(program) || inProject:
		c.note("not tested, since it calls a program of the project: %s", c.path(program))
		return
	default:
		c.note("it calls another program than this guard: %s", c.path(program))
	}
	// A state folder of its own keeps the test out of the log and the sessions.
	scratch, err := os.MkdirTemp("", "guard-doctor")
	if err != nil {
		c.problem("cannot make a test call: %v", err)
		return
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(context.Background(), agents.Deadline+time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, r.Argv[1:]...)
	cmd.Dir, cmd.Env = project, append(slices.Clip(c.inv.Env), "XDG_STATE_HOME="+scratch)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(payload), time.Second
	out, err := cmd.CombinedOutput()
	switch answer := strings.TrimSpace(string(out)); {
	case err != nil:
		c.problem("a test call failed: %v: %s", err, display.Clip(answer, 300))
	case !json.Valid(out) || !strings.Contains(answer, `"deny"`) && !strings.Contains(answer, `"block"`) || !strings.Contains(answer, probeRule):
		c.problem("a test call was not refused by %s; the answer was: %s", probeRule, display.Clip(answer, 300))
	default:
		c.ok("a test call was refused, as it should be")
	}
}

func (c *checker) reportLastCall(via string) {
	for entry, err := range audit.In(c.StateDir).Backward() {
		if err == nil && entry.Via == via && entry.Project == c.Workspace.Root {
			c.ok("last fired in this project at %s", entry.Time.Local().Format(time.DateTime))
			return
		}
	}
	c.note("has not fired in this project yet")
}
