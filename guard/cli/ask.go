package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/lift"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/scope"
)

const answersHelp = `    y  run it this once
    s  run it, and do not ask about this same action again in this session
    a  always: see the narrowest rule that allows it, and add that to your own policy
    n  do not run it; so does any other answer
`

// askPerson asks until it has an answer. With always, the person has added the remedy's rules to their policy.
func (a *app) askPerson(terminal *prompt.Terminal, question string, remedy guard.Remedy) (answer guard.Answer, always bool) {
	choices := "  Allow it? [y] once, [s] for this session, [?] help, [N] no: "
	if remedy.Rules != "" {
		choices = strings.Replace(choices, "[?]", "[a] always, [?]", 1)
	}
	for text := question + "\n"; ; {
		switch terminal.Ask(text + choices) {
		case "y", "yes":
			return guard.Once, false
		case "s":
			return guard.ForSession, false
		case "?", "h", "help":
			text = answersHelp
		case "a", "always":
			err := a.addRules(terminal, remedy)
			if err == nil {
				return guard.Once, true
			}
			if terminal.Interrupted() {
				return guard.No, false
			}
			text = "  No rule was added: " + display.Line(err.Error()) + ".\n"
		default:
			return guard.No, false
		}
	}
}

// addRules shows a remedy, and adds it to the person's policy if they agree.
func (a *app) addRules(terminal *prompt.Terminal, remedy guard.Remedy) error {
	if remedy.Rules == "" {
		return errors.New(cmp.Or(remedy.WhyNot, "none is known for this question"))
	}
	here, err := a.inv.Here()
	if err != nil {
		return err
	}
	file := scope.UserPolicy(here.Workspace)
	name := display.Line(phrase.Path(here.Workspace, file))
	if answer := terminal.Ask(fmt.Sprintf("\n%s\n  Add this to %s? [y] yes, [N] no: ", indent(remedy.Rules), name)); answer != "y" && answer != "yes" {
		return errors.New("you said no")
	}
	if err := lift.Save(here.StateDir, file, remedy.Rules); err != nil {
		return err
	}
	a.logChange(audit.Entry{Via: "always", Dir: here.Dir, Action: "add a rule to " + file, Remedy: remedy.Rules})
	a.warn("added to %s", name)
	return nil
}

// indent returns lines of a policy as they are shown.
func indent(rules string) string {
	var text strings.Builder
	for line := range strings.Lines(display.Text(rules)) {
		if line != "\n" {
			text.WriteString("    ")
		}
		text.WriteString(line)
	}
	return text.String()
}
