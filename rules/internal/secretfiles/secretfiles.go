// Package secretfiles says which files the built-in secrets.* rules name, whatever a policy makes of those rules.
package secretfiles

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// encrypted is the rule for keychains and browsers' profiles, which are large and hold no secret as text.
const encrypted = "secrets.keychain"

// A Set is the rules, bound to one machine.
type Set struct {
	paths *pathmatch.Matcher
	rules []*policy.Rule
	// names are the patterns that hold in any folder.
	names []glob.Glob
}

// On returns the set for a machine.
func On(machine pathmatch.Machine) *Set {
	s := &Set{paths: pathmatch.New(machine, nil)}
	for _, r := range builtin.For(shellparse.Effect{Kind: shellparse.Read, Path: "/"}) {
		if !strings.HasPrefix(r.ID, "secrets.") || r.ID == encrypted || r.Path == nil {
			continue
		}
		s.rules = append(s.rules, r)
		for _, p := range r.Path.Patterns {
			if p.AnyDepth() {
				s.names = append(s.names, p.Rest[len(p.Rest)-1])
			}
		}
	}
	return s
}

// Has reports whether a rule names a path.
func (s *Set) Has(path string) bool {
	return slices.ContainsFunc(s.rules, func(r *policy.Rule) bool { return s.paths.Covers(r, path) })
}

// MayBeNamed is a quick test of a file's name, for the patterns that hold in any folder.
func (s *Set) MayBeNamed(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(s.names, func(g glob.Glob) bool { return g.Match(name) })
}

// UserPlaces returns the existing paths in the user's folders at which the other patterns start.
func (s *Set) UserPlaces() (places []string) {
	for _, r := range s.rules {
		for _, p := range s.paths.Patterns(r) {
			if (p.Anchor == policy.AtHome || p.Anchor == policy.AtConfig) && !s.paths.Resolve(p.Base).Missing {
				places = append(places, p.Base)
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}
