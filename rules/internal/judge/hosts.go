package judge

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// HostRestrictions names the enforced rules of a policy that can keep an agent from some host, now or once
// they wake, and the default if that can.
func HostRestrictions(p *policy.Policy) (ids []string) {
	for _, r := range p.Rules {
		switch {
		case r.Network == nil || r.Only.Who == policy.Person:
		case r.Decision >= policy.Ask:
			ids = append(ids, r.ID)
		case r.After.Empty() && r.Only.Always() && slices.Contains(r.Network.Hosts.Written, "*"):
			return ids // no host gets past this rule
		}
	}
	if p.Default >= policy.Ask {
		ids = append(ids, p.Name+":default")
	}
	return ids
}

func connection(host string) *Target {
	return &Target{Effect: shellparse.Effect{Kind: shellparse.Connect, Host: host}}
}

// Restricts reports whether one layer, on its own, asks about a host or refuses it.
func (j *Judge) Restricts(l policy.Layer, host string) bool {
	return j.Decide(policy.Stack{l}, nil, connection(host)).Decision >= policy.Ask
}

// NamesHost implements rules.Stack.NamesHost. Trust does not cover a plain allow, so the rule of a repository
// or a task lifts only the limit that its own layer has brought about.
func (j *Judge) NamesHost(host string) bool {
	names := func(r *policy.Rule) bool {
		return slices.Contains(r.NamedHosts(), host) && j.Match(r, connection(host)) == Yes
	}
	some, all := false, true
	for _, l := range j.stack {
		named := slices.ContainsFunc(l.Policy.Rules, names)
		if named && l.Kind != policy.Repository && l.Kind != policy.Task {
			return true
		}
		some, all = some || named, all && (named || HostRestrictions(l.Policy) == nil)
	}
	return some && all
}
