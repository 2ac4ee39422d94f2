package policy

import (
	"fmt"
	"slices"
	"strings"
)

// A Decision says what happens to an effect. A greater one is stricter, so max combines two.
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

// MarshalText implements [encoding.TextMarshaler].
func (d Decision) MarshalText() ([]byte, error) {
	if d < Allow || d > Terminate {
		return nil, fmt.Errorf("no such decision: %d", int(d))
	}
	return []byte(d.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Decision) UnmarshalText(text []byte) error {
	i := slices.Index(decisionNames, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(decisionNames, ", "))
	}
	*d = Decision(i)
	return nil
}
