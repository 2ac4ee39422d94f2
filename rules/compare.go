package rules

import (
	"fmt"

	"github.com/progent-guard/guard/rules/internal/prove"
	"github.com/progent-guard/guard/shellparse"
)

// A Widening is a way in which a policy permits, or may permit, what an earlier one did not.
type Widening struct {
	// Rule is the id of the rule, or the key of the setting, that it is about.
	Rule string
	// Reason is a sentence that says what could not be proved.
	Reason string
	// Example shows the widening, with the decisions Was and Now. It is nil if none was found.
	Example  *Example
	Was, Now Decision
}

// String describes the widening, on a second line with its example.
func (w Widening) String() string {
	if w.Example == nil {
		return w.Reason
	}
	return fmt.Sprintf("%s\n  was %s, now %s: %s", w.Reason, w.Was, w.Now, w.Example)
}

// An Example is an effect that shows how a policy decides.
type Example struct {
	// Effect has its paths as a policy writes them: relative to its folder, to ~ or to /.
	Effect shellparse.Effect
	// After lists the rules that have matched earlier in the session.
	After []string
}

// String describes the example in a line.
func (x Example) String() string { return prove.Example(x).String() }

// Compare tries to prove that next, put in the place of old, treats no action more leniently.
// It returns whatever it cannot prove, as widenings. A nil policy is an empty one.
//
// Both policies count as trusted, and as having seen the same actions run. Other layers are not considered,
// even if they have a rule whose `after` names a rule of these two.
func Compare(old, next *Policy) []Widening {
	comparison := prove.Compare(old.internal(), next.internal())
	comparison.FindExamples()
	return convert(comparison.Widenings, func(w prove.Widening) Widening {
		return Widening{w.Rule, w.Reason, (*Example)(w.Example), Decision(w.Was), Decision(w.Now)}
	})
}
