package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/rules/internal/when"
	"github.com/progent-guard/guard/shellparse"
)

// A Kind is the name of a rule's TOML table.
type Kind string

// The kinds of rule.
const (
	CommandKind Kind = "command"
	PathKind    Kind = "path"
	NetworkKind Kind = "network"
	ToolKind    Kind = "tool"
	EffectKind  Kind = "effect" // built-in only: matches by [Builtin.Does]
)

// A Rule gives a decision for the effects that it matches.
type Rule struct {
	Kind Kind
	// ID is "file:kind[N]" unless the rule is Named, which means that it has an id key.
	ID       string
	Named    bool
	Decision Decision
	Priority int64
	Reason   string
	With     string
	// After, if set, keeps the rule inactive until a rule with one of these ids has matched in the session.
	After   glob.List
	Disable glob.List
	// Match has the patterns as they were written.
	Match []string
	// Only has the conditions that must hold besides.
	Only Circumstances
	// Observe reports that the rule is logged, and not enforced. Only a [Policy.Trial] has such rules.
	Observe bool
	// Origin names the extended file that holds the rule. It is empty for a rule of the policy's own file.
	Origin string
	// Approve reports that an allow also has the agent skip its own prompt. It needs trust.
	Approve bool

	// Of these four, only the one for Kind is set.
	Command *CommandRule
	Path    *PathRule
	Network *NetworkRule
	Tool    *ToolRule

	// A built-in rule has Builtin, and a user's rule has the Policy that it is in.
	Builtin *Builtin
	Policy  *Policy

	Examples, Counterexamples []Example
	// Written is the rule as TOML decoded it.
	Written tomlmap.Table
	// grant describes the rule for [Policy.TrustDigest], if it needs trust.
	grant string
}

// A CommandRule matches the run of a program.
type CommandRule struct {
	Patterns []CommandPattern
	Args     *glob.List // nil for any operands
	Flags    []FlagCondition
	Dirs     []PathPattern // nil for any working directory
}

// A CommandPattern is a program and its subcommands.
type CommandPattern struct {
	Program glob.Glob
	File    []PathPattern // set if the program is given by its path
	Words   []glob.Glob
}

// A FlagCondition requires that a flag is present or absent, or that its value matches.
type FlagCondition struct {
	Name    string
	Present bool
	Values  *glob.List // nil for any value
}

// A PathRule matches an access to a file or folder.
type PathRule struct {
	Patterns, Except []PathPattern
	Access           []shellparse.Kind // empty for all
	// FilesOnly keeps the patterns from matching a folder or its contents: .env may be a Python environment.
	// Only a built-in rule can set it.
	FilesOnly bool
}

// Reveal is the access of a read that shows, sends or copies the content, as opposed to a program's loading it.
const Reveal shellparse.Kind = "reveal"

// A NetworkRule matches a connection to a host.
type NetworkRule struct {
	Hosts glob.List // in the form of [CanonicalHost]
}

// NamedHosts returns the hosts that a rule can admit and names without a wildcard. In the sandbox,
// only those may have an address that is not public.
func (r *Rule) NamedHosts() (hosts []string) {
	if r.Network == nil || r.Decision >= Deny {
		return nil
	}
	for _, g := range r.Network.Hosts.Globs {
		if g.Literal {
			hosts = append(hosts, g.Text)
		}
	}
	return hosts
}

// A ToolRule matches a call of an agent's tool.
type ToolRule struct {
	Names glob.List       // in the form of [CanonicalTool]; one with a slash is "server/tool"
	When  *when.Arguments // nil for any arguments
	Judge []Argument      // the arguments that meet the other rules
}

// An Example is either a shell line, or a tool with its arguments as JSON.
type Example struct {
	Command string
	Tool    string
	Args    []byte
}

func (x Example) String() string { return strings.TrimSpace(x.Command + x.Tool + " " + string(x.Args)) }

// Commands returns the shell lines of the examples.
func Commands(examples []Example) (lines []string) {
	for _, x := range examples {
		lines = append(lines, x.Command)
	}
	return lines
}

// String returns the rule's id and decision, for messages.
func (r *Rule) String() string { return r.ID + " (" + r.Decision.String() + ")" }

// Permits reports whether the rule lets a command run. Such a rule matches only if the match is certain.
// Any other rule is a restriction, which also applies if it only may match.
func (r *Rule) Permits() bool { return r.Decision == Allow || r.Decision == Substitute }

// HasExceptions reports whether r is a path rule with an except key.
func (r *Rule) HasExceptions() bool { return r.Path != nil && len(r.Path.Except) > 0 }

// NumPatterns returns the number of patterns that Match expands to.
func (r *Rule) NumPatterns() int {
	switch r.Kind {
	case CommandKind:
		return len(r.Command.Patterns)
	case PathKind:
		return len(r.Path.Patterns)
	case NetworkKind:
		return len(r.Network.Hosts.Globs)
	case ToolKind:
		return len(r.Tool.Names.Globs)
	}
	return 0
}

// MatchesAccess reports whether r is a path rule for the kind of access that e is.
func (r *Rule) MatchesAccess(e shellparse.Effect) bool {
	if r.Path == nil || e.Path == "" {
		return false
	}
	switch access := r.Path.Access; e.Kind {
	case shellparse.Read, shellparse.Create, shellparse.Write, shellparse.Delete:
		return len(access) == 0 || slices.Contains(access, e.Kind) ||
			e.Kind == shellparse.Read && !e.Quiet && slices.Contains(access, Reveal) ||
			AddsPaths(e) && !r.Permits() && slices.Contains(access, shellparse.Create)
	}
	return false
}

// AddsPaths reports whether an effect may create new paths under its folder, as copying a tree does.
func AddsPaths(e shellparse.Effect) bool {
	return e.Reach != "" && (e.Kind == shellparse.Create || e.Kind == shellparse.Write && !e.Keeps)
}

// ProtectsGuard reports whether a built-in rule protects guard itself. Such a rule cannot be disabled.
func ProtectsGuard(id string) bool { return strings.HasPrefix(id, "guard.") }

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
