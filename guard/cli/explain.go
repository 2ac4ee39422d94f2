package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

func (a *app) explain(c *cli.Context) error {
	_, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	if !a.inv.Sandbox && !c.Bool("sandbox") {
		return a.judge(c, func(verdict guard.Verdict) { a.explainVerdict(ws, verdict) })
	}
	if c.Bool("json") {
		return usageError(c, "--sandbox has no JSON form")
	}
	if a.command == nil && !c.Args().Present() {
		return a.explainSandbox(nil)
	}
	var sandboxErr error
	err = a.judge(c, func(verdict guard.Verdict) {
		a.explainVerdict(ws, verdict)
		a.println("")
		sandboxErr = a.explainSandbox(verdict.Effects)
	})
	return cmp.Or(sandboxErr, err)
}

func (a *app) explainVerdict(ws *workspace.Workspace, verdict guard.Verdict) {
	a.println(verdict.String())
	if o := verdict.Observed; o != nil {
		a.println(display.Line(fmt.Sprintf("observed: rule %s would %s. %s", o.Rule, o.Decision, o.Reason)))
	}
	source := ""
	var advice []string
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
		a.println(display.Line(line))
		if text := adviceFor(ws, verdict, f); text != "" && !slices.Contains(advice, text) {
			advice = append(advice, text)
		}
	}
	const maxAdvice = 5
	for _, text := range advice[:min(len(advice), maxAdvice)] {
		a.printf("\n%s\n", display.Text(text))
	}
}

// adviceFor says what to add to a policy to change the decision about an effect.
func adviceFor(ws *workspace.Workspace, verdict guard.Verdict, f guard.Finding) string {
	rule := ruleFor(ws, f.Effect)
	switch {
	case verdict.Decision == guard.Allow && f.Kind == shellparse.Run && rule != "":
		return "To be asked about this, add to .progent.toml:\n" + rule + `    decision = "ask"`
	case f.Decision == guard.Allow, f.Decision == guard.Checkpoint && verdict.Decision > guard.Checkpoint:
		return ""
	case f.Policy == scope.TaskName:
		return "To allow this, set a wider task with `guard task 'WHAT TO DO'`, or end it with `guard task --drop`."
	case f.Policy != "" && rule != "":
		return fmt.Sprintf("To allow this, change rule %s, or add to %s:\n"+
			"%s    decision = \"allow\"\n    priority = 100 # above that rule's",
			display.Line(f.Rule), display.Line(phrase.Path(ws, f.Policy)), rule)
	case f.Policy != "":
		return fmt.Sprintf("To allow this, change rule %s in %s.",
			display.Line(f.Rule), display.Line(phrase.Path(ws, f.Policy)))
	case !f.Liftable:
		return fmt.Sprintf("No policy of yours can lift rule %s.", f.Rule)
	case rule == "":
		return fmt.Sprintf("To allow all that this rule stops, add at the top of .progent.toml and run `guard trust`:\n"+
			"    disable = [%q]", f.Rule)
	}
	return fmt.Sprintf("To allow this, add to .progent.toml and run `guard trust`:\n"+
		"%s    decision = \"allow\"\n    disable = [%q]", rule, f.Rule)
}

// ruleFor returns the start of a rule that matches an effect, or "" where no kind of rule does.
func ruleFor(ws *workspace.Workspace, e shellparse.Effect) string {
	var kind, match, more string
	switch e.Kind {
	case shellparse.Run:
		kind, match = "command", cmp.Or(e.Command.Program, shellparse.Unknown)
		if !e.Command.OnPath && strings.Contains(e.Command.Argv[0], "/") {
			match = e.Command.Argv[0]
		}
		const subcommandLetters = "abcdefghijklmnopqrstuvwxyz-"
		words := e.Command.Words
		if len(words) > 0 && strings.Trim(words[0].Text, subcommandLetters) == "" && !words[0].MaybeValue {
			match += " " + words[0].Text
		}
	case shellparse.Connect:
		kind, match = "network", e.Host
	case shellparse.Read, shellparse.Create, shellparse.Write, shellparse.Delete:
		kind, more = "path", fmt.Sprintf("    access = [%q]\n", e.Kind)
		if e.Remote == "" && e.Resolved != "" {
			escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
			match = escape.Replace(phrase.Path(ws, e.Resolved))
		}
	}
	if match == "" || strings.Contains(match, shellparse.Unknown) || display.Line(match) != match {
		return ""
	}
	return fmt.Sprintf("    [[%s]]\n    match = %s\n%s", kind, strconv.Quote(match), more)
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
