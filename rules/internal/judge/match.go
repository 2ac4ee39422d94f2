package judge

import (
	"strings"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// A Match says whether a rule matches, in three-valued logic: min is "and", and max is "or".
type Match int

// The values of a Match. Maybe arises where part of the effect is unknown.
const (
	No Match = iota
	Maybe
	Yes
)

func matchIf(matches bool) Match {
	if matches {
		return Yes
	}
	return No
}

func isUnknown(text string) bool { return strings.Contains(text, shellparse.Unknown) }

// inUnknownFolder reports whether only the last element of a path is known.
func inUnknownFolder(file string) bool { return strings.HasPrefix(file, "/"+shellparse.Unknown+"/") }

// Match matches a user's rule with a target. For a rule that permits, it never returns Maybe.
func (j *Judge) Match(r *policy.Rule, t *Target) Match {
	match := No
	switch {
	case r.Command != nil && t.Kind == shellparse.Run && t.Command != nil:
		match, _ = j.matchCommand(r, t)
	case r.Path != nil && t.Remote == "" && r.MatchesAccess(t.Effect):
		match = j.matchPath(r, t)
	case r.Network != nil && t.Kind == shellparse.Connect:
		match = matchHost(r.Network, t.Host)
	case r.Tool != nil && t.Kind == shellparse.Call:
		match = matchCall(r.Tool, t)
	}
	if match == No || match == Maybe && r.Permits() || !j.Active(r) {
		return No
	}
	return match
}

func (j *Judge) matchPath(r *policy.Rule, t *Target) Match {
	switch {
	case inUnknownFolder(t.Resolved):
		return min(Maybe, matchIf(j.Paths.CoversName(r, t.Resolved)))
	case r == t.Assumed, j.Paths.Covers(r, t.Resolved):
		return Yes
	case t.Path != t.Resolved && j.Paths.Covers(r, t.Path):
		return Maybe
	}
	return No
}

func matchHost(r *policy.NetworkRule, host string) Match {
	if host == "" || isUnknown(host) {
		return Maybe
	}
	return matchIf(r.Hosts.Match(policy.CanonicalHost(host)))
}
