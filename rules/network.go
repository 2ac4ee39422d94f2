package rules

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// Network says how a sandbox must hold a command to the rules on hosts.
type Network struct {
	// Restrictions names the rules and defaults that can refuse an agent a host, or ask about one. It includes rules
	// that wait for an `after`, but none that is built in or only observed. If it is empty, no proxy is needed.
	Restrictions []string
	// ConnectPorts are the ports of the machine's loopback that the command can reach. On ListenPorts it can also
	// be reached. Both are sorted, and no port is in both.
	ConnectPorts, ListenPorts []uint16
}

// Network returns the restrictions on hosts, and the ports that trusted layers other than a task open.
// If the machine's policy restricts the host localhost, only that policy can open ports.
func (s Stack) Network(facts Facts) (n Network) {
	layers := s.internal()
	machineOnly := slices.ContainsFunc(layers, func(l policy.Layer) bool {
		return l.Kind == policy.Machine && judge.New(layers, newEdge(facts).facts).Restricts(l, "localhost")
	})
	for _, l := range layers {
		n.Restrictions = append(n.Restrictions, judge.HostRestrictions(l.Policy)...)
		if l.Kind == policy.Machine || l.MayLoosen() && !machineOnly {
			n.ConnectPorts = append(n.ConnectPorts, l.Policy.Sandbox.ConnectPorts...)
			n.ListenPorts = append(n.ListenPorts, l.Policy.Sandbox.ListenPorts...)
		}
	}
	slices.Sort(n.ConnectPorts)
	slices.Sort(n.ListenPorts)
	n.ListenPorts = slices.Compact(n.ListenPorts)
	n.ConnectPorts = slices.DeleteFunc(slices.Compact(n.ConnectPorts), func(port uint16) bool { return slices.Contains(n.ListenPorts, port) })
	return n
}

// NamesHost reports whether a rule that allows a host, or asks about it, names it without a wildcard. The rule of
// a repository or a task counts only if every layer that restricts hosts has one too. The host is in lower case.
func (s Stack) NamesHost(facts Facts, host string) bool {
	return judge.New(s.internal(), newEdge(facts).facts).NamesHost(host)
}
