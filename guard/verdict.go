package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Decision says what is to become of an action.
type Decision = rules.Decision

// The decisions, from the mildest to the strictest.
const (
	Allow      = rules.Allow      // it runs
	Checkpoint = rules.Checkpoint // it runs, once what it would destroy is saved
	Substitute = rules.Substitute // a safer command runs in its place
	Ask        = rules.Ask        // a person decides
	Deny       = rules.Deny       // it does not run
	Terminate  = rules.Terminate  // it does not run, and its session stops
)

// The rules that a verdict names where guard fails closed. No policy can disable them.
const (
	RuleBadInput     = "guard.bad-input"     // denies an action that is malformed
	RuleBrokenPolicy = "guard.broken-policy" // denies while a policy, or the trust in it, cannot be loaded
	RuleBrokenState  = "guard.broken-state"  // denies while a session cannot be read or recorded
	RuleNotJudged    = "guard.not-judged"    // asks about a line that does not parse, takes too long or trips a bug
	RuleNotSaved     = "guard.not-saved"     // asks where a checkpoint cannot be written
)

// A Verdict is the answer to an action: the strictest of those to its effects.
type Verdict struct {
	Decision Decision `json:"decision"`
	// Rule and Reason are those of the rule that decided. They are empty where none had to.
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	// Substitute is the line of Bash to run in place of the action's command. It goes with the
	// decision Substitute, and with an Ask about a line that has a part replaced.
	Substitute string `json:"substitute,omitempty"`
	// Message names the parts of the action that matter, what they would do, and the rules.
	// It is safe to show on a terminal, and empty for Allow.
	Message string `json:"message,omitempty"`
	// Effects has a finding for each command that is replaced, and each effect of what would run.
	Effects []Finding `json:"effects"`
	// Observed is set if rules that are only observed would give a stricter decision.
	Observed *Observation `json:"observed,omitempty"`
	// SkipsPrompt reports that each part of an allowed action is approved by a rule or only reads inside the
	// project, so that the agent may skip its own prompt. If a policy asks for that in vain, WhyPrompt says why.
	SkipsPrompt bool   `json:"skips_prompt,omitempty"`
	WhyPrompt   string `json:"why_prompt,omitempty"`
	// Confine reports that a policy wants commands to run in the sandbox, as `guard --sandbox` runs them.
	Confine bool `json:"-"`
}

// String returns the decision and the message.
func (v Verdict) String() string {
	if v.Message == "" {
		return v.Decision.String()
	}
	return fmt.Sprintf("%s: %s", v.Decision, v.Message)
}

// A Finding is one effect and the answer that it got.
type Finding struct {
	shellparse.Effect
	Decision Decision `json:"decision"`
	Rule     string   `json:"rule,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	// Policy is the file that holds the rule. It is empty for a built-in rule.
	Policy string `json:"policy,omitempty"`
	// Observed is set if a rule that is only observed would give a stricter decision.
	Observed *Observation `json:"observed,omitempty"`
	// Liftable reports that the rule is a built-in which a policy's disable can turn off.
	Liftable bool `json:"-"`

	result rules.Result
	// inCommand is set for an effect of the action's command, as opposed to its files, URLs or tool.
	inCommand bool
}

func newFinding(effect shellparse.Effect, result rules.Result) Finding {
	reason := result.Reason
	if result.Decision >= Ask {
		reason = joinSentences(reason, result.Safer, result.Hint)
		if result.Layer == rules.Task {
			reason += " The user can review the task's policy, and any draft that waits, with `guard task`."
		}
	}
	return Finding{
		Effect: effect, Decision: result.Decision, Rule: result.Rule, Reason: reason,
		Policy: result.Policy, Liftable: result.Liftable, result: result,
	}
}

func joinSentences(sentences ...string) string {
	return joinNonEmpty(sentences, " ")
}

func joinNonEmpty(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
