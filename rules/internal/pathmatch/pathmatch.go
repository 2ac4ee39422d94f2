// Package pathmatch matches the path patterns of rules with the files of one machine.
//
// A [Matcher] binds a pattern by replacing its anchor with a real folder. A path can have several names because
// of symlinks. A restriction is bound under all the names of its folder, and a rule that permits only under the
// one that a symlink cannot redirect. To search under a folder, callers move [Cursor] values down the tree.
package pathmatch

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// A Machine is the part of rules.Facts that binding needs.
type Machine interface {
	Folders() policy.Folders
	Resolve(path string) string
	spelling.Disk
}

// A Matcher caches what it learns about the machine, so it must serve only one action.
type Matcher struct {
	// Style is the style of all paths on the machine.
	Style   fspath.Style
	Folders func() policy.Folders
	Speller *spelling.Speller

	machine  Machine
	windows  windowsFolders
	stack    policy.Stack
	bound    map[*policy.PathPattern][]Pattern // by the first pattern of a list
	shared   *sharedBindings
	resolved map[string]Resolution
}

// New returns a matcher for a machine on which the given layers are in force.
func New(machine Machine, stack policy.Stack) *Matcher {
	return &Matcher{
		Style: policy.PathStyle(), Folders: sync.OnceValue(machine.Folders), machine: machine, stack: stack,
		bound: map[*policy.PathPattern][]Pattern{}, resolved: map[string]Resolution{},
		Speller: spelling.New(machine, policy.PathStyle()),
	}
}

// A Pattern is a path pattern that is bound to a machine.
type Pattern struct {
	*policy.PathPattern
	Folder string // what the anchor stands for
	Base   string // the absolute path of the anchor and the stem
}

// Patterns binds the patterns of a path rule.
func (m *Matcher) Patterns(r *policy.Rule) []Pattern { return m.Bind(r, r.Path.Patterns, !r.Permits()) }

// Exceptions binds the exceptions of a path rule. An exception to a rule that permits is a restriction.
func (m *Matcher) Exceptions(r *policy.Rule) []Pattern { return m.Bind(r, r.Path.Except, r.Permits()) }

// Bind binds a list of patterns from r. If aliases is set, it binds each under all the names of its folder.
func (m *Matcher) Bind(r *policy.Rule, patterns []policy.PathPattern, aliases bool) []Pattern {
	if len(patterns) == 0 {
		return nil
	}
	bound, ok := m.bound[&patterns[0]]
	if !ok {
		bound = m.bindShared(r, patterns, aliases)
		m.bound[&patterns[0]] = bound
	}
	return bound
}

func (m *Matcher) bind(r *policy.Rule, patterns []policy.PathPattern, aliases bool) []Pattern {
	bound := make([]Pattern, 0, len(patterns))
	for i := range patterns {
		p := &patterns[i]
		if r.Builtin != nil && p.Anchor == policy.AtHome {
			if top, below, _ := strings.Cut(p.Stem, "/"); m.Folders().Moved[top] != "" {
				moved := m.Folders().Moved[top]
				bound = append(bound, Pattern{p, moved, m.Style.Join(moved, below)})
			}
		}
		for _, folder := range m.anchorFolders(r, p.Anchor, aliases) {
			if folder == "" {
				continue
			}
			base := folder
			if p.Stem != "" {
				base = m.Style.Join(folder, p.Stem)
			}
			bound = append(bound, Pattern{p, folder, base})
			if placed := m.inGitBash(p, base); placed != base {
				bound = append(bound, Pattern{p, folder, placed})
			}
			if real := m.realBase(r, p, base, aliases); real != base {
				bound = append(bound, Pattern{p, folder, real})
			}
		}
	}
	return bound
}

// realBase follows the symlinks in a pattern's base, which are common where dotfiles are kept in a repository.
func (m *Matcher) realBase(r *policy.Rule, p *policy.PathPattern, base string, aliases bool) string {
	switch {
	case p.Anchor == policy.AtPolicy:
		return base
	case r.Builtin != nil && !policy.ProtectsGuard(r.ID):
		return base // these rules have too many patterns to look each one up on the disk
	case aliases:
		return m.Resolve(base).Path
	case p.Anchor == policy.AtRoot && p.Stem != "":
		// Following a symlink could widen an allow. One in the root folder, such as /tmp on macOS, is safe
		// to follow because an agent cannot have made it.
		top, below, _ := strings.Cut(p.Stem, "/")
		return m.Style.Join(m.Resolve(m.Style.FromSlash("/"+top)).Path, below)
	}
	return base
}

// A Resolution is a path with its symlinks resolved.
type Resolution struct {
	Path    string
	Missing bool
}

// Resolve resolves a clean path. It is faster than Machine.Resolve for the paths of many patterns, because
// they share their folders and most of them do not exist.
func (m *Matcher) Resolve(file string) Resolution {
	dir := m.Style.Dir(file)
	known, ok := m.resolved[file]
	if ok || dir == file {
		return cmp.Or(known, Resolution{Path: file})
	}
	if known = m.Resolve(dir); known.Path == dir {
		known.Path = file
	} else {
		known.Path = m.Style.Join(known.Path, m.Style.Base(file))
	}
	if known.Missing {
		return known
	}
	info, err := m.machine.Lstat(known.Path)
	if known.Missing = err != nil; err == nil && info.Mode()&fs.ModeSymlink != 0 {
		known.Path = m.machine.Resolve(known.Path)
	}
	m.resolved[file] = known
	return known
}

// anchorFolders returns the folders that an anchor stands for in a rule.
func (m *Matcher) anchorFolders(r *policy.Rule, at policy.Anchor, aliases bool) []string {
	switch {
	case at == policy.AtDrive:
		return m.drives()
	case at == policy.AtHome:
		return m.inEachHome(r, m.Folders().Home, "", aliases)
	case at == policy.AtProject:
		return []string{m.Folders().Project}
	case at == policy.AtConfig:
		return m.inEachHome(r, m.Folders().Config, "/.config", aliases)
	case at == policy.AtState:
		return []string{m.Folders().State}
	case at == policy.AtProtected:
		protected := slices.Clone(m.Folders().Protected)
		for _, l := range m.stack {
			protected = append(protected, l.Policy.File)
			for _, file := range l.Policy.Extended {
				protected = append(protected, fspath.Slashed(file.Path))
			}
		}
		return protected
	case at != policy.AtPolicy || r.Builtin != nil:
		return []string{m.Style.FromSlash("/")}
	case aliases:
		return r.Policy.Dirs
	}
	return r.Policy.Dirs[:1]
}

// Covers reports whether a path rule's patterns match a path, and its exceptions do not.
func (m *Matcher) Covers(r *policy.Rule, file string) bool {
	contents := !r.Path.FilesOnly
	return m.Match(m.Patterns(r), file, contents) && !m.Excepts(r, file, contents)
}

// Excepts reports whether one of a path rule's exceptions matches a path.
func (m *Matcher) Excepts(r *policy.Rule, file string, contents bool) bool {
	return m.Match(m.Exceptions(r), file, contents)
}

// CoversName is like Covers for a path whose folder is unknown: it compares only the last element.
func (m *Matcher) CoversName(r *policy.Rule, file string) bool {
	name := m.Style.Fold(m.Style.Base(file))
	endsInName := func(p policy.PathPattern) bool {
		if len(p.Rest) == 0 {
			return m.matchAnywhere(glob.Literal(m.Style.Fold(m.Style.Base(p.Stem))), name)
		}
		return m.matchAnywhere(p.Rest[len(p.Rest)-1], name)
	}
	inAnyFolder := func(p policy.PathPattern) bool { return p.AnyDepth() && len(p.Rest) == 2 && endsInName(p) }
	matches := endsInName
	if r.Builtin != nil {
		matches = inAnyFolder
	}
	return slices.ContainsFunc(r.Path.Patterns, matches) && !slices.ContainsFunc(r.Path.Except, inAnyFolder)
}

// Match reports whether any of the patterns matches a path or, if contents is set, a folder above it.
func (m *Matcher) Match(patterns []Pattern, file string, contents bool) bool {
	for i := range patterns {
		rel, ok := m.Speller.Rel(file, patterns[i].Base)
		if ok && m.matchRest(&patterns[i], rel, contents) {
			return true
		}
	}
	return false
}

// normalize puts a relative path in the form that globs are compiled for.
func (m *Matcher) normalize(rel string) string { return m.Style.Fold(m.Style.ToSlash(rel)) }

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

// Matches reports whether the cursor covers an entry of its folder.
func (c Cursor) Matches(entry Entry) bool {
	rest := c.Rest
	if len(rest) > 0 && rest[0].IsDoubleStar() {
		rest = rest[1:]
	}
	return len(rest) == 0 || len(rest) == 1 && entry.matches(rest[0])
}

// NeedsListing reports whether the cursor can match more than one name in its folder.
func (c Cursor) NeedsListing() bool { return len(c.Rest) == 0 || !c.Rest[0].Literal }

// Enter moves cursors from a folder into its subfolder dir. It drops those that cannot match there.
func (m *Matcher) Enter(cursors []Cursor, dir string) []Cursor {
	return m.enter(cursors, dir, m.isDependencyFolder(dir))
}

func (m *Matcher) enter(cursors []Cursor, dir string, dependencies bool) []Cursor {
	next := make([]Cursor, 0, len(cursors))
	parent, name := m.Style.Dir(dir), m.Style.Base(dir)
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
		if !m.MatchName(c.Rest[0], parent, name) {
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

// Descend moves cursors from one folder down to another. It returns nothing if to is not within from.
func (m *Matcher) Descend(from, to string, cursors ...Cursor) []Cursor {
	rel, ok := m.Speller.Rel(to, from)
	if !ok {
		return nil
	}
	repository := ""
	if slices.ContainsFunc(cursors, func(c Cursor) bool { return c.SkipsDependencies }) && m.InDependencies(to) {
		repository = m.repositoryOf(to) // it is someone's project, whatever the folders above it are called
	}
	for name := range strings.FieldsFuncSeq(rel, func(c rune) bool { return c == rune(m.Style.Separator) }) {
		from = m.Style.Join(from, name)
		cursors = m.enter(cursors, from, m.isDependencyFolder(from) && !m.Style.Within(repository, from))
	}
	return cursors
}

// repositoryOf returns the nearest folder at or above dir that has a .git, or "".
func (m *Matcher) repositoryOf(dir string) string {
	for dir := range m.Style.Upward(dir) {
		if _, err := m.machine.Lstat(m.Style.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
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
