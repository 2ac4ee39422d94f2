package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// matchCircumstances checks the conditions on how an effect comes about, the cheapest first. Unlike flags and
// operands, they mean the same in a rule that permits and in a restriction.
func (j *Judge) matchCircumstances(r *policy.Rule, t *Target) Match {
	if t.Kind == shellparse.Run && t.Guessed && !r.MeetsGitHooks() {
		return No
	}
	only := &r.Only
	if only.Direct != nil && *only.Direct != t.Direct() || !j.binds(r) {
		return No
	}
	match := Yes
	if only.Target != nil {
		match = matchTargets(only.Target, t.PossibleTargets())
	}
	for _, condition := range only.Env {
		if match != No {
			match = min(match, matchEach(t.Getenv(condition.Name), func(text string) Match { return matchVariable(condition, text) }))
		}
	}
	if only.Branch != nil && match != No {
		match = min(match, matchEach(j.branches(t), func(name string) Match { return matchName(only.Branch, name) }))
	}
	return match
}

// binds reports whether a rule is for whoever acts.
func (j *Judge) binds(r *policy.Rule) bool { return r.Only.Who == "" || r.Only.Who == j.who() }

func (j *Judge) branches(t *Target) []string {
	if t.branches == nil {
		t.branches = t.Branches()
	}
	if t.branches == nil {
		t.branches = []string{j.facts.Branch(cmp.Or(t.Resolved, t.Dir))}
	}
	return t.branches
}

// matchEach matches the values that something may have. The match is certain if they all agree.
func matchEach(values []string, match func(string) Match) Match {
	all, some := Yes, No
	for _, text := range values {
		one := match(text)
		all, some = min(all, one), max(some, one)
	}
	if all == some {
		return all
	}
	return Maybe
}

// matchVariable counts an empty variable as one that is not set, as most programs do.
func matchVariable(c policy.FlagCondition, text string) Match {
	switch {
	case c.Values != nil:
		return matchName(c.Values, text)
	case text != "" && strings.ReplaceAll(text, shellparse.Unknown, "") == "":
		return Maybe
	}
	return matchIf(c.Present == (text != ""))
}

// matchName matches a name that may be partly unknown. Its known ends can still rule a pattern out.
func matchName(patterns *glob.List, name string) Match {
	start, _, unknown := strings.Cut(name, shellparse.Unknown)
	if !unknown {
		return matchIf(name != "" && patterns.Match(name))
	}
	end := name[strings.LastIndex(name, shellparse.Unknown)+len(shellparse.Unknown):]
	return min(Maybe, matchIf(slices.ContainsFunc(patterns.Globs, func(g glob.Glob) bool {
		if g.Literal {
			return strings.HasPrefix(g.Text, start) && strings.HasSuffix(g.Text, end)
		}
		return (strings.HasPrefix(g.Prefix, start) || strings.HasPrefix(start, g.Prefix)) &&
			(strings.HasSuffix(g.Suffix, end) || strings.HasSuffix(end, g.Suffix))
	})))
}

// matchTargets may match if any target does. The match is certain if all targets of one kind match, and no
// other is unknown or production: a namespace "dev" does not vouch for the cluster that it lies in.
func matchTargets(patterns *glob.List, targets []shellparse.Target) Match {
	some, doubtful := No, false
	ofKind := map[string]Match{}
	for _, t := range targets {
		match := matchName(patterns, strings.ToLower(t.Name))
		if t.Production && patterns.Match("production") {
			match = max(match, Maybe)
		}
		doubtful = doubtful || match != Yes && (t.Production || isUnknown(t.Name))
		if earlier, seen := ofKind[t.Kind]; !seen || match < earlier {
			ofKind[t.Kind] = match
		}
		some = max(some, match)
	}
	for _, match := range ofKind {
		if match == Yes && !doubtful {
			return Yes
		}
	}
	return min(some, Maybe)
}

// Arguments returns the arguments that the rules declare for a tool, whichever of those rules decides its call.
func Arguments(stack policy.Stack, tool string) (declared []shellparse.Argument) {
	for _, l := range stack {
		for _, r := range l.Policy.Rules {
			if !r.DeclaresArguments() || !matchToolName(r.Tool, tool) {
				continue
			}
			for _, argument := range r.Tool.Judge {
				if !slices.Contains(declared, shellparse.Argument(argument)) {
					declared = append(declared, shellparse.Argument(argument))
				}
			}
		}
	}
	return declared
}

// branchNote returns a sentence for a rule that applies only because the branch is unknown, or "".
func (j *Judge) branchNote(r *policy.Rule, t *Target) string {
	if r.Only.Branch == nil || slices.ContainsFunc(j.branches(t), func(name string) bool { return matchName(r.Only.Branch, name) == Yes }) {
		return ""
	}
	return " guard cannot rule out that this is for " + strings.Join(r.Only.Branch.Written, " or ") + "."
}
