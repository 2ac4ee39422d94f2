package rules

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/lint"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/prove"
	"github.com/progent-guard/guard/shellparse"
)

// FileName is the name of a repository's policy.
const FileName = ".progent.toml"

// A Policy is one decoded file, joined with those that it extends.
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

const maxCached = 64

// cache is for long-running callers, which read each policy again for every action. Without it, decoding the
// policy slows a call through the MCP proxy by about a third (mcp.BenchmarkCall).
var cache struct {
	sync.Mutex
	policies map[policy.Source]*Policy
}

func decodeCached(source policy.Source) (*Policy, error) {
	cache.Lock()
	defer cache.Unlock()
	if p := cache.policies[source]; p != nil && !p.decoded.Stale() {
		return p, nil
	}
	decoded, err := source.Decode()
	if err != nil {
		return nil, err
	}
	if cache.policies == nil || len(cache.policies) == maxCached {
		cache.policies = map[policy.Source]*Policy{}
	}
	cache.policies[source] = &Policy{decoded}
	return cache.policies[source], nil
}

// Parse decodes a policy. Errors and rules without an id cite name. Relative patterns start
// from dir, which must be absolute and have its symlinks resolved. The files that it extends are read from there.
func Parse(name, dir string, data []byte) (*Policy, error) {
	return ParseWith(name, dir, data, policy.ReadText)
}

// ParseWith is like [Parse], but gets each file that the policy extends from read, by its absolute path.
func ParseWith(name, dir string, data []byte, read func(path string) ([]byte, error)) (*Policy, error) {
	decoded, err := policy.ParseWith(name, dir, data, read)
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

// Extended returns the absolute paths of the files that the policy extends, directly or through another.
func (p *Policy) Extended() []string {
	return convert(p.internal().Extended, func(file policy.ExtendedFile) string { return file.Path })
}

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
	// OptIn reports that the rule is off until a policy's enable names it.
	OptIn bool
}

// Builtins lists the built-in rules, sorted by id.
func Builtins() []Builtin {
	all := convert(builtin.All(), func(r *policy.Rule) Builtin {
		examples, counterexamples := policy.Commands(r.Examples), policy.Commands(r.Counterexamples)
		return Builtin{r.ID, Decision(r.Decision), r.Reason, r.Builtin.Safer, examples, counterexamples, r.Builtin.OptIn}
	})
	slices.SortFunc(all, func(a, b Builtin) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// A Problem is something in a policy that its author is unlikely to have meant.
type Problem struct {
	Rule string `json:"rule"`
	// Check is "example", "reference", "shadowed", "overlap", "overruled", "schema", "pattern", "spelling" or "ignored".
	Check string `json:"check"`
	// Warning marks a problem that leaves the rule partly working.
	Warning bool   `json:"warning"`
	Message string `json:"message"`
}

// Surroundings are what a policy is linted against. All of it is optional.
type Surroundings struct {
	// Stack has the layers in force, whose rules an `after` may name.
	Stack Stack
	// Facts and Effects are the machine, and the analysis of a shell line on it.
	// Without Effects, only the examples that are tool calls are run.
	Facts   Facts
	Effects func(line string) ([]shellparse.Effect, error)
	// Tools are checked against each `when`.
	Tools []Tool
}

// A Tool is a server's description of one of its tools.
type Tool struct {
	// Name is "server/tool", or just the tool's name if the server is not known.
	Name string
	// Schema is the JSON Schema of its arguments, if it has one.
	Schema json.RawMessage
}

// Lint returns the problems of a policy, which it treats as trusted. It runs no command.
func (p *Policy) Lint(around Surroundings) []Problem {
	tools := convert(around.Tools, func(t Tool) lint.Tool { return lint.Tool(t) })
	internal := lint.Surroundings{Stack: around.Stack.internal(), Tools: tools}
	edge := newEdge(around.Facts)
	if around.Facts != nil {
		internal.Facts = edge.facts
	}
	if around.Effects != nil {
		internal.Effects = func(line string) ([]shellparse.Effect, error) {
			effects, err := around.Effects(line)
			return edge.effectsIn(effects), err
		}
	}
	return convert(lint.Check(p.internal().Whole(), internal), func(p lint.Problem) Problem { return Problem(p) })
}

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
	// Person reports that a person acts, and not an agent.
	Person bool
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
