package judge

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/when"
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
	case r.Path != nil && t.Remote == "" && r.MatchesAccess(t.accessFor(r)):
		match = j.matchPath(r, t)
	case r.Network != nil && t.Kind == shellparse.Connect:
		match = matchHost(r.Network, t.Host)
	case r.Tool != nil && t.Kind == shellparse.Call:
		match = matchCall(r.Tool, t)
	}
	if match != No {
		match = min(match, j.matchCircumstances(r, t))
	}
	if match == No || match == Maybe && r.Permits() || !j.Active(r) {
		return No
	}
	return match
}

// accessFor returns the target's effect as a user's rule sees it.
func (t *Target) accessFor(r *policy.Rule) shellparse.Effect {
	e := t.Effect
	e.Quiet = e.Quiet || t.MayLoad && !r.Permits()
	return e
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

// matchCommand matches a command rule. It also returns the number of subcommands in the pattern that matched.
func (j *Judge) matchCommand(r *policy.Rule, t *Target) (best Match, words int) {
	for _, pattern := range r.Command.Patterns {
		match := j.matchProgram(r, pattern, t)
		if match == No {
			continue
		}
		match = min(match, matchWords(r, pattern.Words, t.Command.Words))
		if match > best || match == best && len(pattern.Words) > words {
			best, words = match, len(pattern.Words)
		}
	}
	if best == No {
		return No, 0
	}
	for _, condition := range r.Command.Flags {
		best = min(best, matchFlag(condition, t.Command, r.Permits()))
	}
	switch {
	case r.Command.Dirs == nil:
	case t.Dir == "" || t.Remote != "" || isUnknown(t.Dir):
		best = min(best, Maybe)
	default:
		best = min(best, j.matchLocation(r, r.Command.Dirs, j.facts.Resolve(t.Dir), t.Dir, true))
	}
	return best, words
}

func (j *Judge) matchProgram(r *policy.Rule, pattern policy.CommandPattern, t *Target) Match {
	c := t.Command
	// An unknown program also has an Opaque effect, and is judged by that.
	if isUnknown(c.Program) || !j.namesProgram(pattern.Program, t) {
		return No
	}
	if pattern.File == nil {
		// An allow for "ls" must not match ./ls. The PATH of another machine is unknown, so there a bare name will do.
		onPath := c.OnPath || t.Remote != "" && c.File == ""
		return matchIf(r.Decision != policy.Allow || onPath || pattern.Program.Text == "*")
	}
	if c.File == "" || isUnknown(c.File) || t.Remote != "" {
		return Maybe
	}
	inRealFolder := j.style.Join(j.facts.Resolve(j.style.Dir(c.File)), j.style.Base(c.File))
	return j.matchLocation(r, pattern.File, inRealFolder, c.File, false)
}

// matchLocation matches a program's file or working directory. A restriction also matches the path as written.
func (j *Judge) matchLocation(r *policy.Rule, want []policy.PathPattern, real, written string, contents bool) Match {
	bound := j.Paths.Bind(r, want, !r.Permits())
	return matchIf(j.Paths.Match(bound, real, contents) || !r.Permits() && j.Paths.Match(bound, written, contents))
}

// matchWords matches the subcommands, and then the operands that follow them. A word that may be the value of
// a flag can be either a subcommand or skipped, so it tracks both readings.
func matchWords(r *policy.Rule, want []glob.Glob, words []shellparse.Word) Match {
	// reached[n] is how well the words so far match the first n wanted ones.
	reached := make([]Match, len(want)+1)
	reached[0] = Yes
	best := No
	for i := 0; ; i++ {
		if reached[len(want)] > best {
			best = max(best, min(reached[len(want)], matchOperands(r, words[i:])))
		}
		reached[len(want)] = No
		if i == len(words) || slices.Max(reached) == No {
			return best
		}
		word := words[i]
		if word.Wild {
			return max(best, Maybe)
		}
		for n := len(want) - 1; n >= 0; n-- {
			match := matchIf(want[n].Match(word.Text) || slices.ContainsFunc(word.Aliases, want[n].Match))
			if word.Unknown || match == Yes && word.MaybeValue || match == No && slices.ContainsFunc(word.Narrower, want[n].Match) {
				match = Maybe
			}
			reached[n+1] = max(reached[n+1], min(reached[n], match))
			reached[n] = min(reached[n], Maybe, matchIf(word.MaybeValue))
		}
	}
}

// matchOperands needs all operands to match for a rule that permits, and only one for a restriction.
func matchOperands(r *policy.Rule, operands []shellparse.Word) Match {
	if r.Command.Args == nil {
		return Yes
	}
	all, some := Yes, No
	for _, word := range operands {
		match := matchText(r.Command.Args, word.Text, word.Unknown || word.Wild)
		all, some = min(all, match), max(some, match)
	}
	if r.Permits() {
		return all
	}
	return some
}

func matchText(patterns *glob.List, text string, unknown bool) Match {
	if unknown {
		return Maybe
	}
	return matchIf(patterns.Match(text))
}

// matchFlag needs all uses of the flag to match if every is set, and otherwise only one.
func matchFlag(c policy.FlagCondition, command *shellparse.Command, every bool) Match {
	used, all, some := false, Yes, No
	// hidden is set if an unknown word could be one more use of the flag.
	hidden := slices.ContainsFunc(command.Words, func(w shellparse.Word) bool { return w.Wild })
	for _, flag := range command.Flags {
		hidden = hidden || slices.ContainsFunc(flag.Names, isUnknown)
		if !slices.Contains(flag.Names, c.Name) {
			continue
		}
		if flag.Implied { // it is neither plainly there nor plainly absent, so only restrictions match
			hidden = true
			continue
		}
		match := Yes
		if c.Values != nil {
			match = matchText(c.Values, flag.Value, flag.Unknown)
		}
		used, all, some = true, min(all, match), max(some, match)
	}
	switch {
	case used && c.Values == nil:
		return matchIf(c.Present)
	case !used && hidden:
		return Maybe
	case !used:
		return matchIf(!c.Present)
	case every && hidden:
		return min(all, Maybe)
	case every:
		return all
	case hidden:
		return max(some, Maybe)
	}
	return some
}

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
		case r.Tool.When == nil && r.After.Empty() && r.Only.Always():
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
