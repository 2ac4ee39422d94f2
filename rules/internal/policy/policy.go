// Package policy is the model of a policy file, and the loader that builds it.
//
// [Parse] decodes TOML strictly, compiles each pattern, and sorts the rules into the order in which they are
// tried. The result is plain data that does not change afterwards and does not depend on the state of the
// machine: package judge matches it with effects, and package prove reasons about it. The built-in rules use
// the same model, with the extra keys of [Builtin].
package policy

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

// FileName is the name of a repository's policy.
const FileName = ".progent.toml"

// A Policy is one decoded file, joined with those that it extends. It holds only what is enforced.
type Policy struct {
	Name string
	// File is the absolute path of the file. It is empty for a policy from [Parse].
	File string
	// Dirs has the folder that relative patterns start from: first with symlinks resolved, then as it was given.
	Dirs []string

	// Extends has the files that the key extends names, as they were written.
	Extends []string
	// Extended has all the files that the policy is joined with.
	Extended []ExtendedFile
	// Trial is the policy with what is only observed as well. It is nil if nothing is.
	Trial *Policy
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
	Mask          Mask
	ApproveReads  *bool // nil if the file does not set it
	// Rules are in the order in which they are tried.
	Rules []*Rule
	// Written is the file as TOML decoded it.
	Written tomlmap.Table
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
