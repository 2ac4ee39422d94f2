package prove

import (
	"slices"

	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// globWithin proves that b matches all that a does.
func (p *Prover) globWithin(a, b glob.Glob) bool {
	if a.Literal {
		return b.Match(a.Text)
	}
	return a == b || !b.Literal && b.RegexpIsExact() && p.regexps.Within([]string{a.Regexp(".")}, b.Regexp("."))
}

func (p *Prover) listWithin(some, others glob.List) bool {
	return all(some.Globs, func(a glob.Glob) bool {
		return slices.ContainsFunc(others.Globs, func(b glob.Glob) bool { return p.budget.Spend(1) && p.globWithin(a, b) })
	})
}

func (p *Prover) globsDisjoint(a, b glob.Glob) bool {
	switch {
	case a.Literal:
		return !b.Match(a.Text)
	case b.Literal:
		return !a.Match(b.Text)
	}
	return p.regexps.Disjoint(a.Regexp("."), b.Regexp("."))
}

// toolRegexp returns a regular expression for the full names, with any server, of the tools that a glob matches.
func toolRegexp(tool glob.Glob) string {
	if tool.HasSlash() {
		return tool.Regexp(".")
	}
	return "(?:.*/)?" + tool.Regexp("[^/]")
}

func (p *Prover) toolWithin(a, b glob.Glob) bool {
	if a.HasSlash() == b.HasSlash() {
		return p.globWithin(a, b)
	}
	return b.RegexpIsExact() && p.regexps.Within([]string{toolRegexp(a)}, toolRegexp(b))
}

func (p *Prover) toolsDisjoint(a, b glob.Glob) bool {
	if a.HasSlash() == b.HasSlash() {
		return p.globsDisjoint(a, b)
	}
	return p.regexps.Disjoint(toolRegexp(a), toolRegexp(b))
}

// nameSameBuiltin reports two patterns that match names of one command, as "del" and "erase" do.
func nameSameBuiltin(a, b glob.Glob) bool {
	return slices.ContainsFunc(synonyms.Get(), func(names []string) bool {
		return slices.ContainsFunc(names, a.MatchFolded) && slices.ContainsFunc(names, b.MatchFolded)
	})
}

var synonyms = lazy.Value[[][]string]{Make: shellparse.Synonyms}

// commandImplies proves that b matches a command at least as well as a does.
// If mustBeCertain is set, b has to match with certainty even where a only may match.
func (p *Prover) commandImplies(a, b Clause, mustBeCertain bool) bool {
	from, to := a.commandPattern(), b.commandPattern()
	have, want := a.Command, b.Command
	if !p.nameWithin(from.Program, to.Program) {
		return false
	}
	if mustBeCertain && (to.File != nil || to.Words != nil || want.Args != nil || want.Flags != nil || want.Dirs != nil) {
		return false
	}
	// With equal patterns, a restriction matches more than a rule that permits: it matches every name of a path,
	// and needs only one of a flag's values to match.
	asBroad := a.Permits() || !b.Permits() || p.Naive
	switch {
	case to.File != nil:
		if !asBroad || !slices.EqualFunc(from.File, to.File, samePath) {
			return false
		}
	case b.Decision == policy.Allow && to.Program.Text != "*":
		// An allow matches only the program that is on guard's own PATH.
		if a.Decision != policy.Allow && !p.Naive || from.File != nil || from.Program.Text == "*" {
			return false
		}
	}
	if len(to.Words) > len(from.Words) || !slices.EqualFunc(from.Words[:len(to.Words)], to.Words, p.globWithin) {
		return false
	}
	if want.Args != nil && (have.Args == nil || len(to.Words) != len(from.Words) || a.Permits() != b.Permits() ||
		!p.listWithin(*have.Args, *want.Args)) {
		return false
	}
	if want.Dirs != nil && (have.Dirs == nil || !asBroad || !p.pathsWithin(have.Dirs, want.Dirs, !a.Permits())) {
		return false
	}
	return all(want.Flags, func(wanted policy.FlagCondition) bool {
		return slices.ContainsFunc(have.Flags, func(given policy.FlagCondition) bool {
			return given.Name == wanted.Name && given.Present == wanted.Present &&
				(wanted.Values == nil || given.Values != nil && asBroad && p.listWithin(*given.Values, *wanted.Values))
		})
	})
}

// pathImplies proves that b matches a path at least as well as a does.
func (p *Prover) pathImplies(a, b Clause) bool {
	from, to := a.PathPattern(), b.PathPattern()
	if a.Permits() || p.Naive {
		return p.pathWithin(from, to, false) && all(b.Path.Except, func(e policy.PathPattern) bool {
			return stemsDisjoint(from, e) || p.pathsWithin([]policy.PathPattern{e}, a.Path.Except, b.Permits())
		})
	}
	// A restriction also matches its last element in an unknown folder, and the path that it would name in
	// a copied folder. A pattern of another shape does neither, even if it is broader.
	mayBroaden := from.AnyDepth() || a.Access == shellparse.Read || a.Access == Load
	if b.Permits() || !samePath(from, to) && (!mayBroaden || !p.sameShapeWithin(from, to)) {
		return false
	}
	return all(b.Path.Except, func(e policy.PathPattern) bool {
		return slices.ContainsFunc(a.Path.Except, func(kept policy.PathPattern) bool {
			return p.sameShapeWithin(e, kept) || !e.AnyDepth() && p.pathWithin(e, kept, false)
		})
	})
}

func samePath(a, b policy.PathPattern) bool {
	return a.Anchor == b.Anchor && a.Stem == b.Stem && slices.Equal(a.Rest, b.Rest)
}

// sameShapeWithin proves that b has the same stem as a, and that each further element matches all that a's does.
func (p *Prover) sameShapeWithin(a, b policy.PathPattern) bool {
	return a.Anchor == b.Anchor && a.Stem == b.Stem && slices.EqualFunc(a.Rest, b.Rest, func(x, y glob.Glob) bool {
		return x.IsDoubleStar() == y.IsDoubleStar() && p.nameWithin(x, y)
	})
}

// stemsDisjoint reports whether two patterns are in separate subfolders of the policy's folder, on any disk.
func stemsDisjoint(a, b policy.PathPattern) bool {
	style := policy.PathStyle()
	one, other := style.FromSlash("/"+spelling.Fold(a.Stem)), style.FromSlash("/"+spelling.Fold(b.Stem))
	return a.Anchor == policy.AtPolicy && b.Anchor == policy.AtPolicy &&
		!style.Within(one, other) && !style.Within(other, one)
}

func (p *Prover) pathsWithin(some, others []policy.PathPattern, aliases bool) bool {
	return all(some, func(a policy.PathPattern) bool {
		return slices.ContainsFunc(others, func(b policy.PathPattern) bool { return p.pathWithin(a, b, aliases) })
	})
}

// pathWithin proves that b covers all that a does. If aliases is set, a also covers where a symlink in its stem leads.
func (p *Prover) pathWithin(a, b policy.PathPattern, aliases bool) bool {
	switch {
	case b.Anchor == policy.AtRoot && b.Stem == "" && len(b.Rest) == 0:
		return true
	case a.Anchor != b.Anchor:
		return false
	case a.Stem != b.Stem && (aliases && a.Anchor != policy.AtPolicy || a.Anchor == policy.AtRoot && b.Stem == ""):
		return false // a symlink may lead a's stem out of b's
	}
	return p.elementsWithin(elements(a), elements(b))
}

func elements(p policy.PathPattern) []glob.Glob {
	return append(glob.Literals(policy.PathStyle().Fold(p.Stem)), p.Rest...)
}

func (p *Prover) elementsWithin(a, b []glob.Glob) bool {
	switch {
	case len(b) == 0:
		return true
	case len(a) == 0 || !p.budget.Spend(1):
		return false
	case b[0].IsDoubleStar():
		return p.elementsWithin(a, b[1:]) || p.elementsWithin(a[1:], b)
	}
	return !a[0].IsDoubleStar() && p.nameWithin(a[0], b[0]) && p.elementsWithin(a[1:], b[1:])
}
