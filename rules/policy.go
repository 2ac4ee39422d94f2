package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// FileName is the name of a repository's policy.
const FileName = ".progent.toml"

// A Policy is one decoded file.
type Policy struct{ decoded *policy.Policy }

// Load reads a policy file. If there is none, the error is [io/fs.ErrNotExist].
// Reading an unchanged file again is cheap, and may return the same Policy.
func Load(path string) (*Policy, error) {
	source, err := policy.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decodeCached(source)
}

// Parse decodes a policy. Errors and rules without an id cite name. Relative patterns start
// from dir, which must be absolute and have its symlinks resolved.
func Parse(name, dir string, data []byte) (*Policy, error) {
	decoded, err := policy.Parse(name, dir, data)
	if err != nil {
		return nil, err
	}
	return &Policy{decoded}, nil
}

// internal treats a nil or zero Policy as an empty one.
func (p *Policy) internal() *policy.Policy {
	if p == nil || p.decoded == nil {
		return &policy.Policy{Name: "no policy", Dirs: []string{"/project"}}
	}
	return p.decoded
}

// Name returns the name that the policy was loaded under.
func (p *Policy) Name() string { return p.internal().Name }

// Grants lists, one to a line, what a repository's policy may do only once it is trusted.
func (p *Policy) Grants() []string { return p.internal().Grants() }

// TrustDigest identifies [Policy.Grants], so that a recorded trust survives other edits.
// It is empty if nothing needs trust.
func (p *Policy) TrustDigest() string { return p.internal().TrustDigest() }

// A Decision says what happens to an effect. A greater one is stricter, so max combines two.
type Decision int

// The decisions, from mildest to strictest.
const (
	Allow      Decision = iota // runs unchanged
	Checkpoint                 // runs once what it would lose is saved
	Substitute                 // a safer command runs in its place
	Ask                        // a person decides
	Deny                       // does not run
	Terminate                  // does not run, and stops the session
)

// String returns the decision as it is written in a policy.
func (d Decision) String() string { return policy.Decision(d).String() }

// MarshalText implements [encoding.TextMarshaler].
func (d Decision) MarshalText() ([]byte, error) {
	if d < Allow || d > Terminate {
		return nil, fmt.Errorf("no such decision: %d", int(d))
	}
	return []byte(d.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Decision) UnmarshalText(text []byte) error { return (*policy.Decision)(d).Set(string(text)) }

// A Builtin describes a built-in rule.
type Builtin struct {
	ID            string
	Decision      Decision
	Reason, Safer string
	// Examples are shell lines that match the rule in the workspace of fixtures/workspace.sh,
	// and Counterexamples are lines that do not.
	Examples, Counterexamples []string
}

// Builtins lists the built-in rules, sorted by id.
func Builtins() []Builtin {
	all := convert(builtin.All(), func(r *policy.Rule) Builtin {
		examples, counterexamples := policy.Commands(r.Examples), policy.Commands(r.Counterexamples)
		return Builtin{r.ID, Decision(r.Decision), r.Reason, r.Builtin.Safer, examples, counterexamples}
	})
	slices.SortFunc(all, func(a, b Builtin) int { return strings.Compare(a.ID, b.ID) })
	return all
}
