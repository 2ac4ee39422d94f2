package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/lift"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse"
)

const maxAdvice = 5

// advise says what to add to which policy to change a verdict.
func advise(ws *workspace.Workspace, verdict guard.Verdict, remedy guard.Remedy) (advice []string) {
	if remedy.Rules != "" {
		return []string{addToOwnPolicy(ws, verdict, remedy.Rules)}
	}
	for _, f := range verdict.Effects {
		if text := adviceFor(ws, verdict, f); text != "" && !slices.Contains(advice, text) && len(advice) < maxAdvice {
			advice = append(advice, text)
		}
	}
	return advice
}

func addToOwnPolicy(ws *workspace.Workspace, verdict guard.Verdict, rules string) string {
	aim := "allow this"
	if verdict.Decision == guard.Checkpoint {
		aim = "run this without a checkpoint"
	}
	return fmt.Sprintf("To %s, add to %s:\n%s", aim, display.Line(phrase.Path(ws, scope.UserPolicy(ws))), strings.TrimSuffix(indent(rules), "\n"))
}

// adviceFor is about one effect, where the person's own policy cannot lift them all.
func adviceFor(ws *workspace.Workspace, verdict guard.Verdict, f guard.Finding) string {
	switch {
	case verdict.Decision == guard.Allow && f.Kind == shellparse.Run:
		return adviceToAsk(f.Command)
	case f.Decision == guard.Allow, f.Decision == guard.Checkpoint && verdict.Decision > guard.Checkpoint:
		return ""
	case f.Policy == scope.TaskName:
		return "To allow this, set a wider task with `guard task 'WHAT TO DO'`, or end it with `guard task --drop`."
	case f.Policy != "":
		return adviceOnPolicy(ws, f)
	case !f.Liftable:
		return fmt.Sprintf("No policy of yours can lift rule %s.", f.Rule)
	}
	rule, err := lift.For(ws, f.Effect, lift.Person)
	if rule.Disable = []string{f.Rule}; err != nil {
		return fmt.Sprintf("No rule allows just this: %v. To allow all that rule %s stops, add at the top of %s:\n    disable = [%q]",
			err, f.Rule, display.Line(phrase.Path(ws, scope.UserPolicy(ws))), f.Rule)
	}
	return addToOwnPolicy(ws, verdict, rule.String())
}

// adviceOnPolicy is about a rule of a file, to which only that file can make an exception.
func adviceOnPolicy(ws *workspace.Workspace, f guard.Finding) string {
	name, id := display.Line(phrase.Path(ws, f.Policy)), display.Line(phrase.ShortenPolicy(ws.Root, f.Rule))
	rule, err := lift.For(ws, f.Effect, lift.Team)
	// The rule's paths start at the project's root.
	if err != nil || fspath.Host().Dir(f.Policy) != ws.Root {
		return fmt.Sprintf("To allow this, change rule %s in %s.", id, name)
	}
	return fmt.Sprintf("To allow this, change rule %s, or add to %s:\n%s    priority = 100 # above that rule's", id, name, indent(rule.String()))
}

// adviceToAsk names a program and its subcommand, since a restriction is better wide.
func adviceToAsk(c *shellparse.Command) string {
	const subcommandLetters = "abcdefghijklmnopqrstuvwxyz-"
	match := c.Program
	if len(c.Words) > 0 && strings.Trim(c.Words[0].Text, subcommandLetters) == "" && !c.Words[0].MaybeValue {
		match += " " + c.Words[0].Text
	}
	if match == "" || strings.Contains(match, shellparse.Unknown) || display.Line(match) != match {
		return ""
	}
	return "To be asked about this, add to .progent.toml:\n    [[command]]\n    match = " + strconv.Quote(match) + "\n    decision = \"ask\""
}
