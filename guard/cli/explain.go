package cli

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

func (a *app) explain(c *cli.Context) error {
	_, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	if !a.inv.Sandbox && !c.Bool("sandbox") {
		return a.judge(c, func(verdict guard.Verdict, remedy func() guard.Remedy) { a.explainVerdict(ws, verdict, remedy()) })
	}
	if c.Bool("json") {
		return usageError(c, "--sandbox has no JSON form")
	}
	if a.command == nil && !c.Args().Present() {
		return a.explainSandbox(nil)
	}
	var sandboxErr error
	err = a.judge(c, func(verdict guard.Verdict, remedy func() guard.Remedy) {
		a.explainVerdict(ws, verdict, remedy())
		a.println("")
		sandboxErr = a.explainSandbox(verdict.Effects)
	})
	return cmp.Or(sandboxErr, err)
}

func (a *app) explainVerdict(ws *workspace.Workspace, verdict guard.Verdict, remedy guard.Remedy) {
	a.println(verdict.String())
	if verdict.SkipsPrompt {
		a.println("The agent skips its own prompt.")
	} else if verdict.WhyPrompt != "" {
		a.println("The prompt is left to the agent: " + verdict.WhyPrompt + ".")
	}
	if o := verdict.Observed; o != nil {
		a.println(display.Line(phrase.ShortenPolicy(ws.Root, fmt.Sprintf("observed: rule %s would %s. %s", o.Rule, o.Decision, o.Reason))))
	}
	source := ""
	for i, f := range verdict.Effects {
		if i == 0 || f.Source != source {
			source = f.Source
			a.printf("\n%s\n", display.Line(audit.RedactPasswords(display.Clip(source, 400))))
		}
		line := fmt.Sprintf("  %-10s  %s", f.Decision, phrase.Effect(ws, f.Effect))
		for _, fact := range f.Facts {
			line += fmt.Sprintf(" [%s]", fact)
		}
		if f.Rule != "" {
			line += fmt.Sprintf(": rule %s (%s)", f.Rule, cmp.Or(phrase.Path(ws, f.Policy), "built in"))
		}
		if o := f.Observed; o != nil {
			line += fmt.Sprintf(" (observed: rule %s would %s)", o.Rule, o.Decision)
		}
		a.println(display.Line(phrase.ShortenPolicy(ws.Root, line)))
	}
	for _, text := range advise(ws, verdict, remedy) {
		a.printf("\n%s\n", display.Text(text))
	}
}

// explainSandbox lists the sandbox's limits, widened as they would be if the findings were approved.
func (a *app) explainSandbox(findings []guard.Finding) error {
	box, err := confine.Open(a.inv, findings)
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
			a.println("  " + display.Line(phrase.ShortenPolicy(box.Workspace().Root, line)))
		}
	}
	list("Missing on this machine", append(obstacles, box.Remedies(obstacles...)...))
	if plan.Refusal != "" {
		list("Not run", []string{plan.Refusal})
	}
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
	list("Network", plan.DescribeNetwork())
	list("Not enforced", box.Gaps(plan))
	a.println("\nTo widen the limits, the user can add a [[path]] rule " +
		"with decision = \"allow\" and disable = [\"RULE\"], and run `guard trust`.")
	if obstacles != nil && !box.BestEffort {
		return exitNo
	}
	return nil
}
