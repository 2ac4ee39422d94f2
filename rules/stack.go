package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// A LayerKind says where a policy comes from.
type LayerKind string

// The kinds of layer.
const (
	BuiltIn    LayerKind = "built-in"   // in results only: the built-in rules need no layer
	Machine    LayerKind = "machine"    // the administrator's
	User       LayerKind = "user"       // the user's own
	Repository LayerKind = "repository" // a .progent.toml, which needs trust to loosen anything
	Flag       LayerKind = "flag"       // given on the command line
	Task       LayerKind = "task"       // can only restrict: its disable is ignored
)

// A Layer is a policy in force.
type Layer struct {
	Policy *Policy
	Kind   LayerKind
	// Trusted reports that a Repository's [Policy.TrustDigest] is on record.
	// The other kinds are trusted without it.
	Trusted bool
}

// A Stack is the layers in force. Each gives an answer, and the strictest wins.
// If several are equally strict, the result names the first.
type Stack []Layer

func (s Stack) internal() policy.Stack {
	return convert(s, func(l Layer) policy.Layer {
		return policy.Layer{Policy: l.Policy.internal(), Kind: policy.LayerKind(l.Kind), Trusted: l.Trusted}
	})
}

// Checkpoints holds the limits on saved work. A field that no layer sets is zero.
type Checkpoints struct {
	MaxSize  int64 // bytes in one checkpoint
	MaxTotal int64 // bytes in all
	MaxAge   time.Duration
}

// Checkpoints returns the [checkpoints] settings. A later layer overrides an earlier one.
// The settings of a repository or a task are ignored, since they could expire the user's saved work.
func (s Stack) Checkpoints() (limits Checkpoints) {
	for _, l := range s {
		if l.Kind == Repository || l.Kind == Task {
			continue
		}
		set := l.Policy.internal().Checkpoints
		limits.MaxSize = cmp.Or(set.MaxSize, limits.MaxSize)
		limits.MaxTotal = cmp.Or(set.MaxTotal, limits.MaxTotal)
		limits.MaxAge = cmp.Or(set.MaxAge, limits.MaxAge)
	}
	return limits
}

// Sandbox holds the settings for confining commands.
type Sandbox struct {
	Enabled    bool // every command runs confined
	Offline    bool // a confined command has no network
	BestEffort bool // a command runs even if the system cannot confine it fully
}

// Sandbox returns the sandbox settings. Any layer can tighten them. Only a trusted layer other than a task can
// set BestEffort, and if the machine's policy turns the sandbox on, only that policy can.
func (s Stack) Sandbox() (merged Sandbox) {
	machineRequires := false
	for _, l := range s.internal() {
		set := l.Policy.Sandbox
		merged.Enabled = merged.Enabled || set.Enabled
		merged.Offline = merged.Offline || set.Offline
		merged.BestEffort = merged.BestEffort || set.BestEffort && l.MayLoosen()
		machineRequires = machineRequires || l.Kind == policy.Machine && set.Enabled && !set.BestEffort
	}
	merged.BestEffort = merged.BestEffort && !machineRequires
	return merged
}

// ApprovesReads reports whether a trusted layer other than a task sets approve_reads, and none sets it to false.
func (s Stack) ApprovesReads() (approves bool) {
	for _, l := range s.internal() {
		if set := l.Policy.ApproveReads; set != nil && !*set {
			return false
		} else if set != nil && l.MayLoosen() {
			approves = true
		}
	}
	return approves
}

// Awaits reports whether the `after` of any rule, in the stack or built in, names one of the ids.
func (s Stack) Awaits(ids []string) bool { return judge.Awaits(s.internal(), ids...) }

// RefusesTool reports whether every call of a tool is denied, whatever its arguments and its session.
func (s Stack) RefusesTool(name string) bool {
	return slices.ContainsFunc(s, func(l Layer) bool { return judge.RefusesTool(l.Policy.internal(), name) })
}

// ServerRule returns the id of a rule that restricts the tools of a named server, or "" if there is none.
// Such a rule would miss a call whose server is not known.
func (s Stack) ServerRule() string { return judge.ServerRule(s.internal()) }
