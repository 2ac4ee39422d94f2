package policy

import "slices"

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
