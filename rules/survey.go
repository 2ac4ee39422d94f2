package rules

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// maxSurvey bounds the entries that one survey looks at.
const maxSurvey = 1_000_000

// A survey finds the existing paths that path rules single out.
type survey struct {
	*judge
	Bounds
	given    []string
	approved []Approval
	// reads and changes are the built-in rules that a sandbox can hold.
	reads, changes []*rule
	// searched are the nested layers that have been searched for.
	searched Stack
	index    map[string]int // of Paths
	seen     map[string]bool
	entries  int
}

// search visits all that the rules' patterns and the users' exceptions match.
func (v *survey) search(layers Stack, rules []*rule) {
	starts := map[string][]cursor{}
	for _, r := range rules {
		patterns := v.paths(r)
		if !r.builtin {
			patterns = slices.Concat(patterns, v.exceptions(r))
		}
		for _, p := range patterns {
			v.start(layers, starts, r, p)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(starts)) {
		if at := v.resolve(dir); !at.missing {
			v.walk(layers, dir, at.path, starts[dir], false)
		}
	}
}

// start visits the path that a literal pattern names, or adds the cursors that will look for any other.
func (v *survey) start(layers Stack, starts map[string][]cursor, r *rule, p boundPattern) {
	if inKernelFolder(p.base) {
		return
	}
	switch {
	case len(p.rest) == 0 && v.resolve(p.base).missing:
		v.absent(layers, r, p.base)
		return
	case len(p.rest) == 0:
		v.visit(layers, p.base, nil)
		return
	case len(p.rest) == 1 && r.builtin && protectsGuard(r.id):
		v.absent(layers, r, path.Join(p.base, p.rest[0].text))
	}
	v.notePartial(r)
	c := cursor{rest: p.rest, rule: r, skipsDependencies: p.anyDepth()}
	project, home := v.folders().Project, v.folders().Home
	if !slices.Contains(p.rest, anyElements) || !within(p.base, home) && (!within(p.base, project) || p.base == project) {
		starts[p.base] = append(starts[p.base], c)
		return
	}
	if v.facts.Place(project) == Project {
		starts[project] = append(starts[project], v.descend(c, p.base, project)...)
	}
	for _, c := range v.descend(c, p.base, home) {
		if len(c.rest) > 0 && c.rest[0] == anyElements {
			c.rest = c.rest[1:]
		}
		starts[home] = append(starts[home], c)
	}
}

// visit judges a path, if it exists, and goes on into a folder with the cursors that stand in it.
func (v *survey) visit(layers Stack, name string, cursors []cursor) {
	real := v.resolve(name).path
	info, err := v.facts.Lstat(real)
	if err != nil || inKernelFolder(real) {
		return
	}
	mixed := false
	if !v.seen[name] {
		v.seen[name] = true
		mixed = v.bound(layers, name, real, info.Mode())
		b := v.Paths[v.index[real]]
		if name != real {
			v.holdLinks(name, cmp.Or(b.Delete, b.Change, b.Read))
		}
		if info.IsDir() && b.Secret {
			v.visitExceptions(layers, name, b.Read)
		}
	}
	if info.IsDir() {
		v.walk(layers, name, real, cursors, mixed)
	}
}

// holdLinks keeps the symlinks on the way to a restricted path from being replaced.
func (v *survey) holdLinks(name, why string) {
	for ; name != "/"; name = path.Dir(name) {
		link := path.Join(v.resolve(path.Dir(name)).path, path.Base(name))
		if v.resolve(name).path != link {
			v.add(Bound{Path: link, Type: fs.ModeSymlink, Delete: why})
		}
	}
}

// visitExceptions finds what a built-in rule leaves readable in a folder, such as ~/.ssh/config.
func (v *survey) visitExceptions(layers Stack, dir, id string) {
	r := v.reads[slices.IndexFunc(v.reads, func(r *rule) bool { return r.id == id })]
	entries, _ := v.facts.ReadDir(dir) // what cannot be listed stays hidden
	for _, entry := range entries {
		if file := path.Join(dir, entry.Name()); matchAny(v.exceptions(r), file, true) {
			v.visit(layers, file, nil)
		}
	}
}

// walk visits the entries of a folder that a cursor matches, or all of them.
func (v *survey) walk(layers Stack, dir, real string, cursors []cursor, all bool) {
	// A cursor with nothing left has had its say in the folder's own bound.
	cursors = slices.DeleteFunc(cursors, func(c cursor) bool { return len(c.rest) == 0 })
	if len(cursors) == 0 && !all {
		return
	}
	entries, err := v.facts.ReadDir(real)
	if errors.Is(err, fs.ErrPermission) && v.facts.Place(real) == Project {
		// Its owner could make it readable again, with whatever it holds.
		v.add(Bound{Path: real, Type: fs.ModeDir, Read: "guard.not-judged"})
	}
	if v.entries += len(entries); v.entries > maxSurvey {
		v.Incomplete = true
		return
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == FileName }) {
		layers = v.nested(layers, real)
	}
	for _, entry := range entries {
		name := foldCase(entry.Name())
		hit := all || slices.ContainsFunc(cursors, func(c cursor) bool { return c.matches(name) })
		switch {
		case hit && entry.IsDir():
			v.visit(layers, path.Join(dir, entry.Name()), v.enter(cursors, path.Join(dir, entry.Name())))
		case hit:
			v.visit(layers, path.Join(dir, entry.Name()), nil)
		case entry.IsDir():
			v.walk(layers, path.Join(dir, entry.Name()), path.Join(real, entry.Name()), v.enter(cursors, path.Join(dir, entry.Name())), false)
		}
	}
}

// nested lets a policy inside the tree have its say about its own folder.
// The folder of a broken one cannot be changed, as no action that is judged could change it.
func (v *survey) nested(layers Stack, dir string) Stack {
	above, err := v.facts.LayersAbove(path.Join(dir, FileName))
	if err != nil {
		v.add(Bound{Path: dir, Type: fs.ModeDir, Change: "guard.broken-policy"})
		return layers
	}
	own := slices.DeleteFunc(slices.Clone(above), func(l Layer) bool { return layers.has(l.Policy) })
	if len(own) == 0 {
		return layers
	}
	layers = slices.Concat(layers, own)
	delete(v.seen, dir)
	v.visit(layers, dir, nil)
	if !slices.ContainsFunc(own, func(l Layer) bool { return v.searched.has(l.Policy) }) {
		v.searched = append(v.searched, own...)
		v.search(layers, v.pathRules(own))
	}
	return layers
}
