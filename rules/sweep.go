package rules

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse"
)

// maxSweep bounds the entries that are looked at under one effect's folder.
const maxSweep = 200_000

// tooManyFiles is the consequence of going past maxSweep.
const tooManyFiles shellparse.Consequence = "too-many-files"

// A sweep judges the paths under an effect's folder. It follows all patterns at once, lists
// a folder only where one has a wildcard, and drops a rule once that has had its say.
type sweep struct {
	*judge
	effect   shellparse.Effect
	layers   Stack
	builtins []*rule
	result   Result
	settled  map[*rule]bool
	entries  int
	// source is listed in place of the effect's folder, where that is a copy still to be made.
	source string
}

// A cursor is what is left to match of a pattern. With nothing left, it covers all below.
type cursor struct {
	rest []glob
	// rule is nil in the search for nested policies.
	rule *rule
	// exception marks a pattern from the rule's except.
	exception bool
	// skipsDependencies marks a built-in pattern that applies at any depth.
	skipsDependencies bool
}

func (j *judge) sweep(layers Stack, builtins []*rule, e shellparse.Effect, top verdict) Result {
	s := &sweep{judge: j, effect: e, layers: layers, builtins: builtins, result: top.Result, settled: map[*rule]bool{}}
	if e.Reach == shellparse.Somewhere {
		s.builtins = nil
	}
	s.settle(top)
	var cursors []cursor
	for _, l := range layers {
		cursors = s.startLayer(cursors, l.Policy)
	}
	for _, r := range s.builtins {
		// Nested policies have a search of their own.
		if r.kind == pathRule && !r.itself && r.admits(e) && !slices.Equal(r.match, []string{FileName}) {
			cursors = s.start(cursors, r, j.paths(r), false)
		}
	}
	onlyPolicies := !slices.ContainsFunc(cursors, func(c cursor) bool { return !c.rule.builtin || c.skipsDependencies })
	if e.Reach == shellparse.Tree && s.builtins != nil && !j.inDependencies(e.Resolved) && j.facts.Place(e.Resolved) == Project {
		cursors = append(cursors, cursor{rest: []glob{anyElements, newGlob(FileName)}, skipsDependencies: true})
	}
	s.visit(e.Resolved, cursors)
	if s.entries > maxSweep && (!onlyPolicies || !j.facts.Ignored(e.Resolved)) {
		s.giveUp()
	}
	return s.result
}

// giveUp judges the paths that there were too many of to look at.
func (s *sweep) giveUp() {
	rest := shellparse.Effect{Kind: shellparse.Opaque, Does: []shellparse.Consequence{tooManyFiles}, Path: s.effect.Path, Guessed: true}
	v := s.decide(s.layers, builtinsFor(rest), &target{Effect: rest})
	s.settle(v)
	s.result.merge(v.Result)
}

func (s *sweep) settle(v verdict) {
	for _, r := range v.matched {
		s.record(r)
	}
	for _, r := range v.applied {
		s.settled[r] = true
	}
}

func (s *sweep) startLayer(cursors []cursor, p *Policy) []cursor {
	shadowed := false
	for _, r := range p.rules {
		if r.kind != pathRule || !r.concerns(s.effect) || !s.awake(r) {
			continue
		}
		if r.decision != Allow && !shadowed || s.awaited(r) {
			cursors = s.start(cursors, r, s.paths(r), false)
		}
		if !s.covers(r, s.effect.Resolved) {
			continue
		}
		// What a rule leaves out of the folder falls to the later rules, the default and the built-ins.
		if p.fallback > r.decision || len(r.disable.written) > 0 {
			cursors = s.start(cursors, r, s.exceptions(r), true)
		}
		shadowed = shadowed || len(r.except) == 0
	}
	return cursors
}

// awaited reports that some rule's `after` names r.
func (s *sweep) awaited(r *rule) bool {
	return r.named && slices.ContainsFunc(s.layers, func(l Layer) bool {
		return slices.ContainsFunc(l.Policy.rules, func(other *rule) bool { return other.after.match(r.id) })
	})
}

// start adds cursors, standing in the effect's folder, for the patterns that can match under it.
func (s *sweep) start(cursors []cursor, r *rule, patterns []boundPattern, exception bool) []cursor {
	if s.settled[r] && !exception {
		return cursors
	}
	for _, root := range slices.Compact([]string{s.effect.Resolved, s.effect.Path}) {
		for _, p := range patterns {
			c := cursor{rest: p.rest, rule: r, exception: exception, skipsDependencies: r.builtin && p.anyDepth()}
			if rel, ok := under(root, p.base); ok && rel != "" {
				c.rest = nil
				for name := range strings.SplitSeq(foldCase(rel), "/") {
					c.rest = append(c.rest, glob{text: name, literal: true})
				}
				c.rest = append(c.rest, p.rest...)
				cursors = append(cursors, c)
				s.presume(c, p, rel)
			} else if s.effect.Reach != "" {
				here := s.descend(c, p.base, root)
				cursors = append(cursors, here...)
				if !p.anyDepth() && len(here) > 0 && len(here[0].rest) > 0 {
					s.presume(here[0], p, "")
				}
			}
		}
	}
	return cursors
}

// presume judges a protected path that a moved, copied or linked folder may bring with it.
func (s *sweep) presume(c cursor, p boundPattern, rel string) {
	e := s.effect
	if e.Reach != shellparse.Tree || !fills(e) || c.exception || c.rule.decision == Allow || s.settled[c.rule] {
		return
	}
	// Copying into the project at large is no sign of aiming at a path that is not there.
	if c.rule.builtin && within(e.Resolved, p.folder) && reachesAnyName(e, e.Resolved) {
		return
	}
	file := path.Join(e.Resolved, rel)
	// A wildcard stands for a name that it matches.
	for _, g := range c.rest[len(c.rest)-min(len(c.rest), len(p.rest)):] {
		file = path.Join(file, g.text)
	}
	if !e.Reaches(path.Dir(file), true) && path.Dir(file) != e.Resolved || !e.Reaches(file, false) {
		return
	}
	t := s.part(file)
	t.presumed = c.rule
	if len(c.rule.access) > 0 && !slices.Contains(c.rule.access, e.Kind) {
		t.Kind = shellparse.Create
	}
	s.judgePart(t)
}

// matches reports that the cursor's pattern covers an entry of the folder it stands in.
func (c cursor) matches(name string) bool {
	rest := c.rest
	if len(rest) > 0 && rest[0] == anyElements {
		rest = rest[1:]
	}
	return len(rest) == 0 || len(rest) == 1 && rest[0].match(name)
}

// enter moves cursors into a subfolder.
func (j *judge) enter(cursors []cursor, dir string) []cursor {
	next := make([]cursor, 0, len(cursors))
	name := foldCase(path.Base(dir))
	dependencies := j.isDependencyFolder(dir)
	for _, c := range cursors {
		if c.skipsDependencies && dependencies {
			continue
		}
		if len(c.rest) == 0 {
			next = append(next, c)
			continue
		}
		if c.rest[0] == anyElements {
			next = append(next, c)
			c.rest = c.rest[1:]
		}
		if !c.rest[0].match(name) {
			continue
		}
		if c.rest = c.rest[1:]; len(c.rest) > 0 || c.rule != nil && !c.rule.filesOnly {
			next = append(next, c)
		}
	}
	if len(next) <= len(cursors) {
		return next
	}
	// Patterns with several ** get to the same point in many ways.
	type point struct {
		rule      *rule
		at        *glob
		exception bool
	}
	seen := map[point]bool{}
	return slices.DeleteFunc(next, func(c cursor) bool {
		p := point{rule: c.rule, exception: c.exception}
		if len(c.rest) > 0 {
			p.at = &c.rest[0]
		}
		again := seen[p]
		seen[p] = true
		return again
	})
}

// descend moves a cursor from one folder down to another. It returns none if to is not under from.
func (j *judge) descend(c cursor, from, to string) []cursor {
	rel, ok := under(from, to)
	if !ok || to == "" {
		return nil
	}
	cursors := []cursor{c}
	for name := range strings.FieldsFuncSeq(rel, func(c rune) bool { return c == '/' }) {
		from = path.Join(from, name)
		cursors = j.enter(cursors, from)
	}
	return cursors
}

// isDependencyFolder reports whether dir is filled by a tool, so that it is large and holds nobody's secrets.
// A folder that holds the project or the home folder is not, whatever its name.
func (j *judge) isDependencyFolder(dir string) bool {
	name := foldCase(path.Base(dir))
	return (name == ".git" || wellknown.IsDependencyFolder(name)) &&
		!within(dir, j.folders().Project) && !within(dir, j.folders().Home)
}

func (j *judge) inDependencies(file string) bool {
	return slices.ContainsFunc(slices.Collect(fspath.Host().Upward(file)), j.isDependencyFolder)
}

func (s *sweep) live(c cursor) bool {
	switch {
	case c.rule == nil:
		return true
	case c.exception:
		return s.result.Decision < Deny
	case c.rule.decision == Allow:
		return !slices.Contains(s.matched, c.rule.id)
	}
	return !s.settled[c.rule]
}

func (s *sweep) visit(dir string, cursors []cursor) {
	cursors = slices.DeleteFunc(cursors, func(c cursor) bool {
		return !s.live(c) || c.rule != nil && !c.rule.builtin && !c.exception && matchAny(s.exceptions(c.rule), dir, true)
	})
	for _, entry := range s.list(dir, cursors) {
		if s.entries++; s.entries > maxSweep {
			return
		}
		name := foldCase(entry.Name())
		hit := slices.ContainsFunc(cursors, func(c cursor) bool { return c.rule != nil && c.matches(name) && s.live(c) })
		isPolicy := name == FileName && slices.ContainsFunc(cursors, func(c cursor) bool { return c.rule == nil })
		if !hit && !isPolicy && entry.Type().IsRegular() {
			continue
		}
		file := path.Join(dir, entry.Name())
		switch {
		case entry.IsDir():
			s.visitFolder(file, s.enter(cursors, file), hit)
			continue
		case isPolicy && s.nestedPolicy(file), hit:
			if s.effect.Reaches(file, false) {
				s.judgePart(s.part(file))
			}
		}
		if entry.Type()&fs.ModeSymlink != 0 && s.effect.Kind == shellparse.Delete {
			// Removing a link takes away the protected names that lead through it.
			named := slices.DeleteFunc(s.enter(cursors, file), func(c cursor) bool { return len(c.rest) == 0 || !c.rest[0].literal })
			if len(named) > 0 && s.effect.Reaches(file, false) {
				s.visit(file, named)
			}
		}
	}
}

func (s *sweep) visitFolder(dir string, cursors []cursor, hit bool) {
	if len(cursors) == 0 || !s.effect.Reaches(dir, true) {
		return
	}
	// A folder that goes as a whole needs no look inside, and counts even when it is empty.
	if hit && s.effect.Kind == shellparse.Delete && reachesAll(s.effect, dir) {
		s.judgePart(s.part(dir))
	}
	s.visit(dir, cursors)
}

// list returns the entries of dir that the cursors can match.
func (s *sweep) list(dir string, cursors []cursor) (entries []fs.DirEntry) {
	if rel, ok := under(s.effect.Resolved, dir); ok && s.source != "" {
		dir = path.Join(s.source, rel)
	}
	var names []string
	for _, c := range cursors {
		if len(c.rest) == 0 || !c.rest[0].literal {
			// What guard cannot list, a command of the same user cannot either.
			entries, _ = s.facts.ReadDir(dir)
			return entries
		}
		names = append(names, c.rest[0].text)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if info, err := s.facts.Lstat(path.Join(dir, name)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}

// nestedPolicy lets a policy inside the tree judge its own folder. It reports false for one that
// merely lies in ignored output, which may go with the rest.
func (s *sweep) nestedPolicy(file string) bool {
	if slices.ContainsFunc(s.layers, func(l Layer) bool { return l.Policy.file == file }) {
		return true
	}
	if s.facts.Ignored(path.Dir(file)) {
		return false
	}
	own := slices.DeleteFunc(slices.Clone(s.layersFor(s.part(file).Effect)), func(l Layer) bool { return s.layers.has(l.Policy) })
	e := s.part(path.Dir(file)).Effect
	e.Reach = s.effect.Reach
	s.result.merge(s.judgeIn(own, nil, e))
	return true
}

// part narrows the effect to a path under its folder.
func (s *sweep) part(file string) *target {
	t := &target{Effect: s.effect, beneath: true}
	rel, _ := under(t.Resolved, file)
	t.Path, t.Resolved, t.Reach = path.Join(t.Path, rel), file, ""
	if t.To != "" {
		t.To = path.Join(t.To, rel)
	}
	return t
}

func (s *sweep) judgePart(t *target) {
	layers := s.layers
	if s.builtins != nil {
		layers = s.layersFor(t.Effect)
	}
	v := s.decide(layers, s.builtins, t)
	s.settle(v)
	if s.effect.Reach == shellparse.Somewhere {
		// It may never get to this path.
		v.Decision = min(v.Decision, Ask)
	}
	s.result.merge(v.Result)
}
