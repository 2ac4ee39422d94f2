package cli

import (
	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/sandbox"
)

// explainSandbox lists the sandbox's limits, widened as they would be if the findings were approved.
func (a *app) explainSandbox(findings []guard.Finding) error {
	box, err := confine.Open(a.inv, confine.Admitted{Findings: findings})
	if err != nil {
		return err
	}
	plan := box.Plan()
	obstacles := box.Check(plan)
	switch {
	case obstacles != nil && !box.BestEffort:
		a.println("guard cannot confine commands here, and refuses those that are to be confined.")
	case box.Enabled:
		a.println("Commands run confined here.")
	default:
		a.println("Commands run confined here only with --sandbox.")
	}
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			a.printf("\n%s\n", title)
		}
		for _, line := range lines {
			a.println("  " + display.Line(line))
		}
	}
	list("Missing on this machine", obstacles)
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
	a.println("\nTo widen the limits, the user can add a [[path]] rule " +
		"with decision = \"allow\" and disable = [\"RULE\"], and run `guard trust`.")
	if obstacles != nil && !box.BestEffort {
		return exitNo
	}
	return nil
}
