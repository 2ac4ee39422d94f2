package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

// No policy can allow probeLine, and it is only ever judged.
const probeLine, probeRule = "guard trust", "guard.administer"

func (c *checker) checkAgents() error {
	site, err := c.inv.Site(c.ws, agents.UserScope)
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
			c.summary.Registrations++
			c.ok("registered in %s", c.path(r.File))
			for _, problem := range r.Problems {
				c.problem("%s", problem)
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
	inProject := c.ws.Root != c.ws.Home && fspath.Host().Within(workspace.Resolve(program), c.ws.Root)
	switch {
	case launch.IsSelf(program):
		c.ok("it calls this guard, %s", c.path(program))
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
	cmd.Dir, cmd.Env = c.ws.Root, append(slices.Clip(c.inv.Env), "XDG_STATE_HOME="+scratch)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(payload), time.Second
	out, err := cmd.CombinedOutput()
	switch answer := strings.TrimSpace(string(out)); {
	case err != nil:
		c.problem("a test call failed: %v: %s", err, display.Clip(answer, 300))
	case !json.Valid(out) || !strings.Contains(answer, `"deny"`) || !strings.Contains(answer, probeRule):
		c.problem("a test call was not refused by %s; the answer was: %s", probeRule, display.Clip(answer, 300))
	default:
		c.ok("a test call was refused, as it should be")
	}
}

func (c *checker) reportLastCall(via string) {
	for entry, err := range audit.In(c.loader.StateDir).Backward() {
		if err == nil && entry.Via == via && entry.Project == c.ws.Root {
			c.ok("last fired in this project at %s", entry.Time.Local().Format(time.DateTime))
			return
		}
	}
	c.note("has not fired in this project yet")
}
