package judge

import (
	"io/fs"
	"slices"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// MaxEntries limits the number of entries that are examined under one effect's folder.
const MaxEntries = 200_000

// tooManyFiles is the consequence of exceeding MaxEntries.
const tooManyFiles shellparse.Consequence = "too-many-files"

// A subtree is a walk that judges the paths under an effect's folder. It follows all patterns at once, lists
// a folder only if a pattern has a wildcard there, and stops following a rule once that has been applied.
type subtree struct {
	judge    *Judge
	paths    *pathmatch.Matcher
	effect   shellparse.Effect
	layers   policy.Stack
	builtins []*policy.Rule
	// source, if set, is listed in place of the effect's folder, which is a copy that does not exist yet.
	source string

	result  Result
	applied map[*policy.Rule]bool
	entries int
}

func (j *Judge) newSubtree(layers policy.Stack, e shellparse.Effect) *subtree {
	return &subtree{judge: j, paths: j.Paths, effect: e, layers: layers, applied: map[*policy.Rule]bool{}}
}

// walkSubtree returns top, the verdict for an effect's own path, merged with those for the paths under it.
func (j *Judge) walkSubtree(layers policy.Stack, builtins []*policy.Rule, e shellparse.Effect, top Verdict) Result {
	s := j.newSubtree(layers, e)
	if e.Reach != shellparse.Somewhere {
		s.builtins = builtins
	}
	s.add(top)
	cursors := s.userCursors()
	for _, r := range s.builtins {
		// The rule that protects policy files is left to the search for nested policies, below.
		if r.Path != nil && !r.Builtin.Itself && matchBuiltinEffect(r, e) &&
			!slices.Equal(r.Match, []string{policy.FileName}) {
			cursors = append(cursors, s.start(r, j.Paths.Patterns(r), false)...)
		}
	}
	onlyPolicies := !slices.ContainsFunc(cursors, func(c pathmatch.Cursor) bool {
		return c.Rule.Builtin == nil || c.SkipsDependencies
	})
	if e.Reach == shellparse.Tree && s.builtins != nil && !j.Paths.InDependencies(e.Resolved) &&
		j.facts.Place(e.Resolved) == policy.Project {
		nestedPolicies := []glob.Glob{glob.New("**"), glob.New(policy.FileName)}
		cursors = append(cursors, pathmatch.Cursor{Rest: nestedPolicies, SkipsDependencies: true})
	}
	s.visit(e.Resolved, cursors)
	// It is harmless to cut short a search for nested policies in a folder that git ignores.
	if s.entries > MaxEntries && (!onlyPolicies || !j.facts.Ignored(e.Resolved)) {
		s.reportTooMany()
	}
	return s.result
}

// copySource returns the folder that an effect's new tree is copied or moved from, going by the earlier effects.
func (j *Judge) copySource(e shellparse.Effect, earlier []shellparse.Effect) (string, bool) {
	if e.Kind != shellparse.Create || e.Reach != shellparse.Tree || !isLocalPath(e) {
		return "", false
	}
	for _, read := range slices.Backward(earlier) {
		if rel, ok := j.style.Rel(e.Resolved, read.To); ok && read.Kind == shellparse.Read {
			return j.style.Join(read.Resolved, rel), true
		}
	}
	return "", false
}

// walkCopy applies the users' rules to each path of a new tree, which it finds by listing the source.
func (j *Judge) walkCopy(e shellparse.Effect, source string) Result {
	s := j.newSubtree(j.layersFor(e), e)
	s.source = source
	s.visit(e.Resolved, s.userCursors())
	if s.entries > MaxEntries {
		s.reportTooMany()
	}
	return s.result
}

// reportTooMany judges the paths that were not examined, as one unknown effect.
func (s *subtree) reportTooMany() {
	rest := shellparse.Effect{
		Kind: shellparse.Opaque, Does: []shellparse.Consequence{tooManyFiles}, Path: s.effect.Path, Guessed: true,
	}
	s.add(s.judge.Decide(s.layers, builtin.For(rest), &Target{Effect: rest}))
}

func (s *subtree) add(v Verdict) {
	s.judge.record(v.matched)
	for _, r := range v.Applied {
		s.applied[r] = true
	}
	s.result.merge(v.Result)
}

// userCursors returns cursors for the patterns in the layers that could change the result.
func (s *subtree) userCursors() (cursors []pathmatch.Cursor) {
	for _, l := range s.layers {
		// shadowed is set once an earlier rule of the layer covers the whole folder.
		shadowed := false
		for _, r := range l.Policy.Rules {
			if !r.MatchesAccess(s.effect) || !s.judge.Active(r) || !s.judge.binds(r) {
				continue
			}
			awaited := r.Named && s.layers.AnyRule(func(other *policy.Rule) bool { return other.After.Match(r.ID) })
			if r.Decision != policy.Allow && !shadowed || awaited {
				cursors = append(cursors, s.start(r, s.paths.Patterns(r), false)...)
			}
			if !s.paths.Covers(r, s.effect.Resolved) {
				continue
			}
			// The rule's exceptions are decided by the later rules, the default and the built-in rules.
			if l.Policy.Default > r.Decision || !r.Disable.Empty() {
				cursors = append(cursors, s.start(r, s.paths.Exceptions(r), true)...)
			}
			shadowed = shadowed || !r.HasExceptions() && r.Only.Branch == nil
		}
	}
	return cursors
}

// start returns cursors in the effect's folder for those of a rule's patterns that can match under it.
func (s *subtree) start(r *policy.Rule, patterns []pathmatch.Pattern, exception bool) (cursors []pathmatch.Cursor) {
	if s.applied[r] && !exception {
		return nil
	}
	for _, root := range names(s.effect) {
		for _, p := range patterns {
			c := pathmatch.Cursor{Rest: p.Rest, Rule: r, Exception: exception}
			c.SkipsDependencies = r.Builtin != nil && p.AnyDepth()
			if rel, ok := s.paths.Speller.Rel(p.Base, root); ok && rel != "" {
				cursors = append(cursors, s.paths.Ascend(c, rel))
				s.assumeAdded(c, p, rel)
			} else if s.effect.Reach != "" {
				here := s.paths.Descend(p.Base, root, c)
				cursors = append(cursors, here...)
				if !p.AnyDepth() && len(here) > 0 && len(here[0].Rest) > 0 {
					s.assumeAdded(here[0], p, "")
				}
			}
		}
	}
	return cursors
}

// assumeAdded judges a protected path that a moved, copied or linked folder could bring with it.
// The cursor is in the folder rel, under the effect's own.
func (s *subtree) assumeAdded(c pathmatch.Cursor, p pathmatch.Pattern, rel string) {
	e, r, style := s.effect, c.Rule, s.paths.Style
	if e.Reach != shellparse.Tree || !policy.AddsPaths(e) || c.Exception || r.Decision == policy.Allow || s.applied[r] {
		return
	}
	// When a whole tree is copied into the project or the home folder, do not assume that it holds a protected path.
	if r.Builtin != nil && style.Within(p.Folder, e.Resolved) && s.judge.reachesAnyName(e, e.Resolved) {
		return
	}
	file := style.Join(e.Resolved, rel)
	for _, g := range c.Rest {
		file = style.Join(file, g.Text) // a glob stands in for the names that it matches
	}
	if dir := style.Dir(file); !e.Reaches(dir, true) && dir != e.Resolved || !e.Reaches(file, false) {
		return
	}
	t := s.part(file)
	t.Assumed = r
	if len(r.Path.Access) > 0 && !slices.Contains(r.Path.Access, e.Kind) {
		t.Kind = shellparse.Create
	}
	s.decide(t)
}

// needed reports whether a further match of the cursor could change the judgement.
func (s *subtree) needed(c pathmatch.Cursor) bool {
	switch {
	case c.Rule == nil:
		return true
	case c.Exception:
		return s.result.Decision < policy.Deny
	case c.Rule.Decision == policy.Allow:
		return !slices.Contains(s.judge.matched, c.Rule.ID)
	}
	return !s.applied[c.Rule]
}

func (s *subtree) visit(dir string, cursors []pathmatch.Cursor) {
	cursors = slices.DeleteFunc(cursors, func(c pathmatch.Cursor) bool {
		return !s.needed(c) ||
			c.Rule != nil && c.Rule.Builtin == nil && !c.Exception && s.paths.Excepts(c.Rule, dir, true)
	})
	findsPolicies := slices.ContainsFunc(cursors, func(c pathmatch.Cursor) bool { return c.Rule == nil })
	for _, entry := range s.list(dir, cursors) {
		if s.entries++; s.entries > MaxEntries {
			return
		}
		name := s.paths.Entry(dir, entry.Name())
		hit := slices.ContainsFunc(cursors, func(c pathmatch.Cursor) bool {
			return c.Rule != nil && c.Matches(name) && s.needed(c)
		})
		isPolicy := findsPolicies && name.Is(policy.FileName)
		if !hit && !isPolicy && entry.Type().IsRegular() {
			continue
		}
		file := s.paths.Style.Join(dir, entry.Name())
		if entry.IsDir() {
			s.visitFolder(file, s.paths.Enter(cursors, file), hit)
			continue
		}
		if (isPolicy && s.applyNestedPolicy(file) || hit) && s.effect.Reaches(file, false) {
			s.decide(s.part(file))
		}
		if entry.Type()&fs.ModeSymlink != 0 && s.effect.Kind == shellparse.Delete {
			// Deleting a symlink also removes the protected paths that lead through it.
			through := slices.DeleteFunc(s.paths.Enter(cursors, file), pathmatch.Cursor.NeedsListing)
			if len(through) > 0 && s.effect.Reaches(file, false) {
				s.visit(file, through)
			}
		}
	}
}

func (s *subtree) visitFolder(dir string, cursors []pathmatch.Cursor, hit bool) {
	if len(cursors) == 0 || !s.effect.Reaches(dir, true) {
		return
	}
	// A folder that is deleted as a whole is judged itself, so that it counts even if it is empty.
	if hit && s.effect.Kind == shellparse.Delete && s.judge.reachesAll(s.effect, dir) {
		s.decide(s.part(dir))
	}
	s.visit(dir, cursors)
}

// list returns the entries of dir that the cursors could match.
func (s *subtree) list(dir string, cursors []pathmatch.Cursor) (entries []fs.DirEntry) {
	if rel, ok := s.paths.Style.Rel(dir, s.effect.Resolved); ok && s.source != "" {
		dir = s.paths.Style.Join(s.source, rel)
	}
	var wanted []string
	for _, c := range cursors {
		if c.NeedsListing() {
			entries, _ = s.judge.facts.ReadDir(dir) // if guard cannot list it, neither can the command
			return entries
		}
		wanted = append(wanted, c.Rest[0].Text)
	}
	slices.Sort(wanted)
	for _, name := range slices.Compact(wanted) {
		if info, err := s.judge.facts.Lstat(s.paths.Style.Join(dir, name)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}

// applyNestedPolicy judges the folder of a policy file in the tree by that policy. It reports whether the file
// itself needs protection, which is not so for a stray copy in a folder that git ignores, or in a checkout that goes.
func (s *subtree) applyNestedPolicy(file string) bool {
	if slices.ContainsFunc(s.layers, func(l policy.Layer) bool { return l.Policy.File == file }) {
		return true
	}
	dir := s.paths.Style.Dir(file)
	if s.judge.facts.Ignored(dir) {
		return false
	}
	if s.removesCleanCheckout(dir) {
		return false
	}
	nested := s.layers.Missing(s.judge.layersFor(s.part(file).Effect))
	e := s.part(dir).Effect
	e.Reach = s.effect.Reach
	s.result.merge(s.judge.effectBy(nested, nil, e))
	return true
}

// removesCleanCheckout reports whether the effect takes away all of a second checkout around dir, such as a linked
// work tree, and git has that folder's policy. The policy then ends with all that it governs.
func (s *subtree) removesCleanCheckout(dir string) bool {
	e, style := s.effect, s.paths.Style
	if e.Kind != shellparse.Delete {
		return false
	}
	for top := dir; style.Within(top, e.Resolved) && !style.Within(s.paths.Folders().Project, top); top = style.Dir(top) {
		if info, err := s.judge.facts.Lstat(style.Join(top, ".git")); err == nil {
			kept := s.part(style.Join(dir, policy.FileName)).Effect
			if info.IsDir() { // a clone takes its history with it
				kept = s.part(top).Effect
				kept.Reach = shellparse.Tree
			}
			return s.judge.reachesAll(e, top) && !s.judge.facts.Loses(kept)
		}
	}
	return false
}

// removesCopy reports whether a path goes with a linked work tree, git has its content, and only users' patterns
// that apply at any depth restrict it. Those are meant for the project's own files, which stay.
func (s *subtree) removesCopy(v Verdict, t *Target) bool {
	e := s.effect
	finder, ok := s.judge.facts.(WorkTreeFinder)
	if !ok || e.Kind != shellparse.Delete || e.Reach != shellparse.Tree || !finder.IsLinkedWorkTree(e.Resolved) || !s.judge.reachesAll(e, e.Resolved) {
		return false
	}
	namesPlace := func(r *policy.Rule) bool {
		return r.Decision >= policy.Ask && (r.Builtin != nil || !slices.ContainsFunc(s.paths.Patterns(r), pathmatch.Pattern.AnyDepth))
	}
	whole := t.Effect
	whole.Reach = shellparse.Tree
	return !slices.ContainsFunc(v.Applied, namesPlace) && !s.judge.facts.Loses(whole)
}

// A WorkTreeFinder is a [Facts] that knows the work trees of the project's repository, other than the project.
type WorkTreeFinder interface {
	IsLinkedWorkTree(dir string) bool
}

// part narrows the effect to one path under its folder.
func (s *subtree) part(file string) *Target {
	t, style := &Target{Effect: s.effect, isPart: true}, s.paths.Style
	rel, _ := style.Rel(file, t.Resolved)
	t.Path, t.Resolved, t.Reach = style.Join(t.Path, rel), file, ""
	if t.To != "" {
		t.To = style.Join(t.To, rel)
	}
	return t
}

func (s *subtree) decide(t *Target) {
	layers := s.layers
	if s.builtins != nil {
		layers = s.judge.layersFor(t.Effect)
	}
	v := s.judge.Decide(layers, s.builtins, t)
	if v.Decision >= policy.Ask && s.removesCopy(v, t) {
		return
	}
	if s.effect.Reach == shellparse.Somewhere {
		v.Decision = min(v.Decision, policy.Ask) // the effect may never touch this path
	}
	s.add(v)
}
