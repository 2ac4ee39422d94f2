package policy

import (
	"fmt"
	"slices"
	"strings"
)

// A Decision says what happens to an effect. A greater one is stricter. Package rules describes them.
type Decision int

// The decisions, from mildest to strictest.
const (
	Allow Decision = iota
	Checkpoint
	Substitute
	Ask
	Deny
	Terminate
)

var decisionNames = []string{"allow", "checkpoint", "substitute", "ask", "deny", "terminate"}

// String returns the decision as it is written in a policy.
func (d Decision) String() string {
	if d < Allow || d > Terminate {
		return fmt.Sprintf("Decision(%d)", int(d))
	}
	return decisionNames[d]
}

// Set is the inverse of String.
func (d *Decision) Set(text string) error {
	i := slices.Index(decisionNames, text)
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(decisionNames, ", "))
	}
	*d = Decision(i)
	return nil
}
