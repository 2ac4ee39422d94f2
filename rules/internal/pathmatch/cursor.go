package pathmatch

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// A Cursor is the state of one pattern during a walk down a tree. It belongs to a folder, and holds
// the part of the pattern that is left to match below that folder.
type Cursor struct {
	// Rest is empty once the pattern has matched. The cursor then covers everything below.
	Rest []glob.Glob
	// Rule is nil if the caller is searching for a file of its own.
	Rule *policy.Rule
	// Exception marks a pattern from the rule's except key.
	Exception bool
	// SkipsDependencies keeps the cursor out of dependency folders such as node_modules.
	SkipsDependencies bool
}

// Matches reports whether the cursor covers an entry of its folder. The name's case must be folded.
func (c Cursor) Matches(name string) bool {
	rest := c.Rest
	if len(rest) > 0 && rest[0].IsDoubleStar() {
		rest = rest[1:]
	}
	return len(rest) == 0 || len(rest) == 1 && rest[0].Match(name)
}

// NeedsListing reports whether the cursor can match more than one name in its folder.
func (c Cursor) NeedsListing() bool { return len(c.Rest) == 0 || !c.Rest[0].Literal }

// Enter moves cursors from a folder into its subfolder dir. It drops those that cannot match there.
func (m *Matcher) Enter(cursors []Cursor, dir string) []Cursor {
	next := make([]Cursor, 0, len(cursors))
	name, dependencies := m.Style.Fold(m.Style.Base(dir)), m.isDependencyFolder(dir)
	for _, c := range cursors {
		if c.SkipsDependencies && dependencies {
			continue
		}
		if len(c.Rest) == 0 {
			next = append(next, c)
			continue
		}
		if c.Rest[0].IsDoubleStar() {
			next = append(next, c)
			c.Rest = c.Rest[1:]
		}
		if !c.Rest[0].Match(name) {
			continue
		}
		if c.Rest = c.Rest[1:]; len(c.Rest) > 0 || c.Rule != nil && !c.Rule.Path.FilesOnly {
			next = append(next, c)
		}
	}
	if len(next) > len(cursors) {
		return deduplicate(next)
	}
	return next
}

// deduplicate is needed because a pattern with several ** can reach the same state in many ways.
func deduplicate(cursors []Cursor) []Cursor {
	type state struct {
		rule      *policy.Rule
		at        *glob.Glob
		exception bool
	}
	seen := map[state]bool{}
	return slices.DeleteFunc(cursors, func(c Cursor) bool {
		s := state{rule: c.Rule, exception: c.Exception}
		if len(c.Rest) > 0 {
			s.at = &c.Rest[0]
		}
		again := seen[s]
		seen[s] = true
		return again
	})
}

// Descend moves a cursor from one folder down to another. It returns nothing if to is not within from.
func (m *Matcher) Descend(c Cursor, from, to string) []Cursor {
	rel, ok := m.Style.Rel(to, from)
	if !ok {
		return nil
	}
	cursors := []Cursor{c}
	for name := range strings.FieldsFuncSeq(rel, func(c rune) bool { return c == rune(m.Style.Separator) }) {
		from = m.Style.Join(from, name)
		cursors = m.Enter(cursors, from)
	}
	return cursors
}

// Ascend moves a cursor up from its folder to one above, where rel is the path between the two.
func (m *Matcher) Ascend(c Cursor, rel string) Cursor {
	c.Rest = append(glob.Literals(m.normalize(rel)), c.Rest...)
	return c
}

// isDependencyFolder reports whether a tool fills dir, so that it is large and holds none of the user's secrets.
// A folder that contains the project or the home folder does not count, whatever its name.
func (m *Matcher) isDependencyFolder(dir string) bool {
	name := m.Style.Fold(m.Style.Base(dir))
	return (name == ".git" || wellknown.IsDependencyFolder(name)) &&
		!m.Style.Within(m.Folders().Project, dir) && !m.Style.Within(m.Folders().Home, dir)
}

// InDependencies reports whether a path is a dependency folder or lies under one.
func (m *Matcher) InDependencies(file string) bool {
	return slices.ContainsFunc(slices.Collect(m.Style.Upward(file)), m.isDependencyFolder)
}
