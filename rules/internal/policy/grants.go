package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

// Grants lists in words what a repository's policy may do only once the user trusts it.
func (p *Policy) Grants() []string { return p.grants((*Rule).describeGrant) }

// TrustDigest is a hash of what needs trust, or empty if nothing does. Trust records hold it, so the
// text that it hashes must never change.
func (p *Policy) TrustDigest() string {
	grants := p.grants(func(r *Rule) string { return r.grant })
	if len(grants) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(grants, "\n")))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// grants counts what is only observed too, so that enforcing a file needs no trust anew.
func (p *Policy) grants(ofRule func(*Rule) string) (grants []string) {
	p = p.Whole()
	for _, id := range p.Disable.Written {
		grants = append(grants, fmt.Sprintf("disable %q", id))
	}
	for _, name := range p.Mask.Except.Written {
		grants = append(grants, fmt.Sprintf("show the model the secrets named %q", name))
	}
	if p.ApproveReads != nil && *p.ApproveReads {
		grants = append(grants, "approve reads in the project without the agent's prompt")
	}
	if p.Sandbox.BestEffort {
		grants = append(grants, "run commands where the sandbox cannot be enforced")
	}
	for _, port := range p.Sandbox.ConnectPorts {
		grants = append(grants, fmt.Sprintf("let confined commands connect to port %d of this machine", port))
	}
	for _, port := range p.Sandbox.ListenPorts {
		grants = append(grants, fmt.Sprintf("let confined commands serve and connect to port %d of this machine", port))
	}
	for _, r := range p.Rules {
		if r.grant != "" {
			grants = append(grants, ofRule(r))
		}
		if r.Decision == Terminate {
			grants = append(grants, "terminate sessions")
		}
	}
	slices.Sort(grants)
	return slices.Compact(grants)
}

// describeGrant says what a rule needs trust for, with every condition that limits it.
func (r *Rule) describeGrant() string {
	var powers []string
	if r.With != "" {
		powers = append(powers, "run "+strconv.Quote(r.With)+" instead")
	}
	if r.Approve {
		powers = append(powers, "skip the agent's prompt")
	}
	if !r.Disable.Empty() {
		powers = append(powers, "disable "+inWords(r.Written["disable"]))
	}
	noun := string(r.Kind)
	if r.Kind == NetworkKind {
		noun = "host"
	}
	text := fmt.Sprintf("%s for the %s %s", strings.Join(powers, " and "), noun, inWords(r.Written["match"]))
	conditions := tomlmap.Without(r.Written, "id", "reason", "priority", "examples", "counterexamples",
		"match", "decision", "with", "approve", "disable")
	if len(conditions) > 0 {
		text += " " + inWords(conditions)
	}
	return text
}

// inWords renders a TOML value for a person.
func inWords(value any) string {
	var items []string
	switch value := value.(type) {
	case string:
		return strconv.Quote(value)
	case tomlmap.Table:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, key+" "+inWords(value[key]))
		}
		return "(" + strings.Join(items, "; ") + ")"
	case []any, []tomlmap.Table:
		for _, item := range tomlmap.List(value) {
			items = append(items, inWords(item))
		}
		if items == nil {
			return "none"
		}
		return strings.Join(items, ", ")
	}
	return fmt.Sprint(value)
}
