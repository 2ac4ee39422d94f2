package pathmatch

import (
	"slices"

	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/rules/internal/glob"
)

// MatchName reports whether a glob matches an entry of a folder, in any spelling that the folder takes for it.
// It looks at the disk only if the answer depends on it.
func (m *Matcher) MatchName(g glob.Glob, dir, name string) bool {
	return g.Match(m.Style.Fold(name)) || g.MatchFolded(name) && m.Speller.IgnoresCase(dir)
}

// matchAnywhere is MatchName for a folder that is unknown, and so taken to be on the project's or the home's disk.
func (m *Matcher) matchAnywhere(g glob.Glob, name string) bool {
	return m.MatchName(g, m.Folders().Project, name) || m.MatchName(g, m.Folders().Home, name)
}

// matchRest matches the part of a path that lies under a pattern's base.
func (m *Matcher) matchRest(p *Pattern, rel string, contents bool) bool {
	rel = m.normalize(rel)
	if glob.MatchPath(p.Rest, rel, contents) {
		return true
	}
	if spelling.IsFolded(rel) && !slices.ContainsFunc(p.Rest, func(g glob.Glob) bool { return !spelling.IsFolded(g.Text) }) {
		return false
	}
	return glob.MatchPathBy(p.Rest, rel, contents, func(g glob.Glob, dir, name string) bool {
		return g.Match(name) || g.MatchFolded(name) && m.Speller.IgnoresCase(m.Style.Join(p.Base, dir))
	})
}

// An Entry is a name from a folder's listing, ready to be matched with many globs.
type Entry struct {
	name string
	// folded is empty where case counts.
	folded string
}

// Entry returns an entry that a folder lists.
func (m *Matcher) Entry(dir, name string) Entry {
	if m.Speller.IgnoresCaseOf(dir, name) {
		return Entry{m.Style.Fold(name), spelling.Fold(name)}
	}
	return Entry{name: m.Style.Fold(name)}
}

// Is reports whether the entry is the file of a name in lower case.
func (e Entry) Is(name string) bool { return e.name == name || e.folded == name }

func (e Entry) matches(g glob.Glob) bool {
	if g.Match(e.name) {
		return true
	}
	return e.folded != "" && g.MayMatchFolded(e.folded) && g.Folded().Match(e.folded)
}
