package judge

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/when"
)

func matchCall(r *policy.ToolRule, t *Target) Match {
	if named := matchToolName(r, t.Tool); !named || r.When == nil {
		return matchIf(named)
	}
	if t.call == nil {
		t.call = when.DecodeCall(t.Args)
	}
	matches, certain := r.When.Match(t.call)
	if !certain {
		return Maybe
	}
	return matchIf(matches)
}

// matchToolName lets a pattern that names no server match the tool of any server.
func matchToolName(r *policy.ToolRule, name string) bool {
	name = policy.CanonicalTool(name)
	return slices.ContainsFunc(r.Names.Globs, func(g glob.Glob) bool {
		if g.HasSlash() {
			return g.Match(name)
		}
		return g.Match(policy.WithoutServer(name))
	})
}

// RefusesTool reports whether a policy denies every call of a tool, whatever the arguments and the session.
func RefusesTool(p *policy.Policy, name string) bool {
	for _, r := range p.Rules {
		switch {
		case r.Tool == nil || !matchToolName(r.Tool, name):
		case r.Decision < policy.Deny:
			return false
		case r.Tool.When == nil && r.After.Empty():
			return true
		}
	}
	return p.Default == policy.Deny
}

// ServerRule returns the id of a rule that restricts the tools of a named server, or "" if there is none.
// An allow counts if its match activates another rule.
func ServerRule(stack policy.Stack) string {
	for _, l := range stack {
		for _, r := range l.Policy.Rules {
			if r.Tool != nil && slices.ContainsFunc(r.Tool.Names.Globs, glob.Glob.HasSlash) &&
				(r.Decision != policy.Allow || r.Named && Awaits(stack, r.ID)) {
				return r.ID
			}
		}
	}
	return ""
}
