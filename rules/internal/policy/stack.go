package policy

import (
	"cmp"
	"slices"
)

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

// Holds reports whether the layer's policy is p, or was loaded from the same file.
func (l Layer) Holds(p *Policy) bool { return l.Policy == p || p.File != "" && l.Policy.File == p.File }

// A Stack is the layers in force.
type Stack []Layer

// Has reports whether the stack already has a layer with l's policy.
func (s Stack) Has(l Layer) bool {
	return slices.ContainsFunc(s, func(own Layer) bool { return own.Holds(l.Policy) })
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

// Checkpoints merges the layers' checkpoint settings, as rules.Stack.Checkpoints describes.
func (s Stack) Checkpoints() (limits Checkpoints) {
	for _, l := range s {
		if l.Kind == Repository || l.Kind == Task {
			continue
		}
		set := l.Policy.Checkpoints
		limits.MaxSize = cmp.Or(set.MaxSize, limits.MaxSize)
		limits.MaxTotal = cmp.Or(set.MaxTotal, limits.MaxTotal)
		limits.MaxAge = cmp.Or(set.MaxAge, limits.MaxAge)
	}
	return limits
}

// Sandbox merges the layers' sandbox settings, as rules.Stack.Sandbox describes.
func (s Stack) Sandbox() (merged Sandbox) {
	machineRequires := false
	for _, l := range s {
		set := l.Policy.Sandbox
		merged.Enabled = merged.Enabled || set.Enabled
		merged.Offline = merged.Offline || set.Offline
		merged.BestEffort = merged.BestEffort || set.BestEffort && l.MayLoosen()
		machineRequires = machineRequires || l.Kind == Machine && set.Enabled && !set.BestEffort
	}
	merged.BestEffort = merged.BestEffort && !machineRequires
	return merged
}

// ApprovesReads reports whether a layer that may loosen sets approve_reads, and no layer sets it to false.
func (s Stack) ApprovesReads() (approves bool) {
	for _, l := range s {
		if set := l.Policy.ApproveReads; set != nil && !*set {
			return false
		} else if set != nil && l.MayLoosen() {
			approves = true
		}
	}
	return approves
}
