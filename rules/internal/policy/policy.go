// Package policy is the model of a policy file, and the loader that builds it.
//
// [Parse] decodes TOML strictly, compiles each pattern, and sorts the rules into the order in which they are
// tried. The result is plain data that does not change afterwards and does not depend on the state of the
// machine: package judge matches it with effects, and package prove reasons about it. The built-in rules use
// the same model, with the extra keys of [Builtin].
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

// FileName is the name of a repository's policy.
const FileName = ".progent.toml"

// A Policy is one decoded file.
type Policy struct {
	Name string
	// File is the absolute path of the file. It is empty for a policy from [Parse].
	File string
	// Dirs has the folder that relative patterns start from: first with symlinks resolved, then as it was given.
	Dirs []string

	// Extends has the files that the key extends names, as they were written.
	Extends []string
	// Enable has the ids of built-in rules that are off by default.
	Enable glob.List
	// Observe reports that the file's rules are logged, and not enforced.
	Observe bool
	// Unattended reports that a question is refused with a code, and never waited on.
	Unattended bool

	Default       Decision
	Disable       glob.List
	ForbidDisable glob.List
	NoWaiver      []shellparse.Fact
	Checkpoints   Checkpoints
	Sandbox       Sandbox
	ApproveReads  *bool // nil if the file does not set it
	// Rules are in the order in which they are tried.
	Rules []*Rule
	// Written is the file as TOML decoded it.
	Written tomlmap.Table
}

// Grants lists what a repository's policy may do only once the user trusts it.
func (p *Policy) Grants() []string {
	var grants []string
	for _, id := range p.Disable.Written {
		grants = append(grants, fmt.Sprintf("disable %q", id))
	}
	if p.ApproveReads != nil && *p.ApproveReads {
		grants = append(grants, "approve reads in the project without the agent's prompt")
	}
	if p.Sandbox.BestEffort {
		grants = append(grants, "run commands where the sandbox cannot be enforced")
	}
	for _, r := range p.Rules {
		if r.grant != "" {
			grants = append(grants, r.grant)
		}
		if r.Decision == Terminate {
			grants = append(grants, "terminate sessions")
		}
	}
	slices.Sort(grants)
	return slices.Compact(grants)
}

// TrustDigest is a hash of [Policy.Grants], or empty if there are none.
func (p *Policy) TrustDigest() string {
	grants := p.Grants()
	if len(grants) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(grants, "\n")))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// A LayerKind says where a policy comes from.
type LayerKind string

// The kinds of layer. Package rules describes them.
const (
	BuiltIn    LayerKind = "built-in"
	Machine    LayerKind = "machine"
	User       LayerKind = "user"
	Repository LayerKind = "repository"
	Flag       LayerKind = "flag"
	Task       LayerKind = "task"
)

// A Layer is a policy in force.
type Layer struct {
	Policy *Policy
	Kind   LayerKind
	// Trusted matters only for a Repository. Ask [Layer.IsTrusted] instead.
	Trusted bool
}

// IsTrusted reports whether the policy's grants take effect.
func (l Layer) IsTrusted() bool { return l.Trusted || l.Kind != Repository }

// MayLoosen reports whether the layer can make guard less strict. A task's policy can only restrict.
func (l Layer) MayLoosen() bool { return l.IsTrusted() && l.Kind != Task }

// A Stack is the layers in force.
type Stack []Layer

// Has reports whether the stack already has a layer with l's policy, or with one from the same file.
func (s Stack) Has(l Layer) bool {
	return slices.ContainsFunc(s, func(own Layer) bool {
		return own.Policy == l.Policy || l.Policy.File != "" && own.Policy.File == l.Policy.File
	})
}

// Missing returns the layers of other that s does not have.
func (s Stack) Missing(other Stack) Stack { return slices.DeleteFunc(slices.Clone(other), s.Has) }

// AnyRule reports whether a rule in any layer passes the test.
func (s Stack) AnyRule(test func(*Rule) bool) bool {
	return slices.ContainsFunc(s, func(l Layer) bool { return slices.ContainsFunc(l.Policy.Rules, test) })
}

// CanDisable reports whether the disable key can turn off a built-in rule.
func (s Stack) CanDisable(id string) bool {
	return !ProtectsGuard(id) && !slices.ContainsFunc(s, func(l Layer) bool {
		return l.Kind == Machine && l.Policy.ForbidDisable.Match(id)
	})
}
