package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/shellparse"
)

const (
	// maxParts is how many parts of an action a message describes.
	maxParts = 8
	// A question shows more of a line than a refusal does, because a refusal is read by the line's author.
	maxPartLength, maxQuestionLength = 400, 4000
)

// printable shortens text, and makes it safe to show on one line of a terminal.
func printable(text string) string {
	return display.Line(audit.RedactPasswords(display.Clip(text, maxPartLength)))
}

// message says, for each part of the action that got the verdict's decision, what it would do and
// which rule it met.
func (ev *evaluation) message() string { return ev.describe("") }

// describe gives the message. With whole, it is for a person: it opens with that text, and has no advice for an agent.
func (ev *evaluation) describe(whole string) string {
	findings := slices.DeleteFunc(slices.Clone(ev.Effects), func(f Finding) bool { return f.Decision != ev.Decision })
	var lines, reasons []string
	source := ""
	for parts := 0; len(findings) > 0; parts++ {
		if parts == maxParts {
			lines = append(lines, "and "+display.Count(len(findings), "more effect")+", which `guard explain` lists")
			break
		}
		first := findings[0]
		var effects []shellparse.Effect
		findings = slices.DeleteFunc(findings, func(f Finding) bool {
			alike := f.Source == first.Source && f.Rule == first.Rule
			if alike && len(effects) < 1000 {
				effects = append(effects, f.narrowedEffect())
			}
			return alike
		})
		if whole != "" {
			first.Reason = first.risk()
		}
		if parts == 0 && whole != "" {
			if lines = append(lines, whole); first.Source != "" && first.Source != cmp.Or(ev.Substitute, ev.action.String()) {
				lines = append(lines, "at: "+printable(first.Source))
			}
		} else if parts == 0 {
			lines = append(lines, printable(cmp.Or(first.Source, ev.action.String())))
		} else if first.Source != source {
			lines = append(lines, "and: "+printable(first.Source))
		}
		source = first.Source
		does, rule := phrase.Effects(ev.scope.Workspace, effects), ev.shortenPolicyPath(first.Rule)
		lines = append(lines, fmt.Sprintf("%s (rule %s)", printable(does), printable(rule)))
		if first.Reason != "" && !slices.Contains(reasons, first.Reason) {
			lines = append(lines, display.Line(display.Clip(ev.shortenPolicyPath(first.Reason), maxQuestionLength)))
			reasons = append(reasons, first.Reason)
		}
	}
	if ev.Decision == Substitute {
		lines = append(lines, "Runs instead: "+printable(ev.Substitute))
	}
	return strings.Join(lines, "\n  ")
}

// risk returns the finding's reason, up to what it advises an agent to do.
func (f Finding) risk() string {
	if f.result.Reason == "" {
		return f.Reason
	}
	before, _, _ := strings.Cut(f.Reason, f.result.Reason)
	return before + f.result.Reason
}

// shortenPolicyPath names the project's own policy file without its folder.
func (ev *evaluation) shortenPolicyPath(text string) string {
	return phrase.ShortenPolicy(ev.project, text)
}

// narrowedEffect returns the finding's effect. If that is on a whole folder and the rule is about one
// path inside it, the effect names that path instead.
func (f Finding) narrowedEffect() shellparse.Effect {
	path := f.result.Path
	isInside := path != "" && path != f.Path && f.Resolved != ""
	if isInside && f.Decision >= Ask && (f.Kind == shellparse.Read || f.Policy != "") {
		f.Resolved = path
	}
	return f.Effect
}

// reasonMessage is the message of a verdict that does not come from any one effect.
func (ev *evaluation) reasonMessage() string {
	cause := strings.ReplaceAll(display.Text(display.Clip(ev.Reason, maxQuestionLength)), "\n", "\n  ")
	return fmt.Sprintf("%s\n  %s (rule %s)", printable(ev.action.String()), cause, printable(ev.Rule))
}

// question opens with the whole action, since a yes covers all of it.
func (ev *evaluation) question() Question {
	whole := display.Line(audit.RedactPasswords(display.Clip(cmp.Or(ev.Substitute, ev.action.String()), maxQuestionLength)))
	text := "guard: " + ev.Message
	switch _, cause, _ := strings.Cut(ev.Message, "\n"); {
	case ev.scope == nil || strictest(ev.Effects) != Ask:
		text = "guard: " + whole + "\n" + cause
	case ev.Decision == Ask:
		text = "guard: " + ev.describe(whole)
	}
	if len(ev.action.Args) > 0 && ev.action.line() == "" {
		text += "\n  With: " + display.Line(display.Clip(string(ev.action.Args), maxQuestionLength))
	}
	return Question{Verdict: ev.Verdict, Text: text + ev.offerText(), Remedy: ev.remedy()}
}

func (ev *evaluation) substitutionNotes() []string {
	var notes []string
	for _, s := range ev.rewrites {
		notes = append(notes, fmt.Sprintf("guard: ran `%s` instead of `%s` (rule %s)",
			printable(s.text), printable(s.replaced), printable(ev.shortenPolicyPath(s.finding.Rule))))
		if s.finding.Reason != "" {
			notes = append(notes, "  "+printable(ev.shortenPolicyPath(s.finding.Reason)))
		}
	}
	return notes
}

func (ev *evaluation) resetCommand() string {
	return display.Line(shellparse.Quote([]string{"guard", "session", "reset", ev.session.ID}))
}
