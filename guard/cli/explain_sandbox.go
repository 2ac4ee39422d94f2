package cli

import (
	"fmt"
	"os"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/sandbox"
)

// sandboxHere returns the sandbox of a command in the working directory.
func (a *app) sandboxHere(findings []guard.Finding) (*sandbox.Sandbox, error) {
	home, err := stateDir()
	if err != nil {
		return nil, err
	}
	request, err := a.sandboxRequest(home, "", guard.Action{}, findings)
	if err != nil {
		return nil, err
	}
	return sandbox.New(request, home, os.Environ())
}

// explainSandbox lists the limits, with what an approval of the findings would grant.
func (a *app) explainSandbox(findings []guard.Finding) error {
	box, err := a.sandboxHere(findings)
	if err != nil {
		return err
	}
	plan := box.Plan()
	lacks := box.Probe(plan)
	switch {
	case lacks != nil && !box.BestEffort:
		fmt.Println("guard cannot confine commands here, and refuses those that are to be confined.")
	case box.Enabled:
		fmt.Println("Commands run confined here.")
	default:
		fmt.Println("Commands run confined here only with --sandbox.")
	}
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Printf("\n%s\n", title)
		}
		for _, line := range lines {
			fmt.Println(" ", display.Line(line))
		}
	}
	list("Missing on this machine", lacks)
	path := func(path string) string {
		if path == box.Workspace().Root {
			return path
		}
		return phrase.Path(box.Workspace(), path)
	}
	regions := map[sandbox.Access][]string{}
	for _, region := range plan.Regions {
		line := path(region.Path)
		if region.Path == "/" {
			line = "/ and all that is not listed"
		}
		if region.Rule != "" {
			line += " (rule " + region.Rule + ")"
		}
		regions[region.Access] = append(regions[region.Access], line)
	}
	list("Writable", regions[sandbox.Writable])
	list("Read-only", regions[sandbox.ReadOnly])
	list("Unreadable", regions[sandbox.Hidden])
	network := "on"
	if box.Offline {
		network = "off: the command reaches only the servers that it starts itself"
	}
	list("Network", []string{network})
	list("Not enforced", box.Gaps(plan))
	fmt.Println("\nTo widen the limits, the user can add a [[path]] rule with decision = \"allow\" and disable = [\"RULE\"], and run `guard trust`.")
	if lacks != nil && !box.BestEffort {
		return exitNo
	}
	return nil
}

func checkSandbox(c *checkup) error {
	box, err := c.app.sandboxHere(nil)
	if err != nil {
		return nil // the section on the policy has reported it
	}
	c.section("Sandbox")
	plan := box.Plan()
	lacks := box.Probe(plan)
	wanted := box.Enabled || c.app.sandbox
	for _, lack := range lacks {
		if wanted && !box.BestEffort {
			c.problem("every command is refused: %s", lack)
		} else {
			c.note("%s", lack)
		}
	}
	if !wanted {
		if lacks == nil {
			c.ok("this machine can confine commands")
		}
		c.note("off: set sandbox = true in a policy; `guard explain --sandbox` shows the limits")
		return nil
	}
	if lacks == nil {
		c.ok("the kernel holds commands to the path rules; `guard explain --sandbox` lists them")
		if box.Offline {
			c.ok("commands have no network")
		}
	}
	for _, gap := range box.Gaps(plan) {
		c.note("not enforced: %s", gap)
	}
	c.note("not enforced: agents' own file tools and MCP servers, which are judged but not confined")
	site, err := newSite(c.ws, agents.UserScope)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, agent := range agents.All() {
		if len(site.Inspect(agent).Registrations) > 0 {
			c.note("%s: %s", agent.Title, agent.SandboxNote(self))
		}
	}
	return nil
}
