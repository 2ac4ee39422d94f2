package sandboxpaths

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// maxEntries limits the number of entries that one search examines.
const maxEntries = 1_000_000

// search visits every path that matches a pattern of the rules, or an exception of a user's rule.
func (f *finder) search(layers policy.Stack, rules []*policy.Rule) {
	starts := map[string][]pathmatch.Cursor{} // by the folder that the cursors are in
	for _, r := range rules {
		patterns := f.paths.Patterns(r)
		if r.Builtin == nil {
			patterns = slices.Concat(patterns, f.paths.Exceptions(r))
		}
		for _, p := range patterns {
			f.start(layers, starts, r, p)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(starts)) {
		if real := f.paths.Resolve(dir); !real.Missing {
			f.walk(layers, dir, real.Path, starts[dir], false)
		}
	}
}

// start visits the path that a literal pattern names. For any other pattern it adds cursors to starts.
func (f *finder) start(layers policy.Stack, starts map[string][]pathmatch.Cursor, r *policy.Rule, p pathmatch.Pattern) {
	switch {
	case f.inProc(p.Base):
		return
	case len(p.Rest) == 0 && f.paths.Resolve(p.Base).Missing:
		f.addMissing(layers, r, p.Base)
		return
	case len(p.Rest) == 0:
		f.visit(layers, p.Base, nil)
		return
	case len(p.Rest) == 1 && r.Builtin != nil && policy.ProtectsGuard(r.ID):
		f.addMissing(layers, r, f.style.Join(p.Base, p.Rest[0].Text))
	}
	f.addPartial(r)
	c := pathmatch.Cursor{Rest: p.Rest, Rule: r, SkipsDependencies: p.AnyDepth()}
	project, home := f.paths.Folders().Project, f.paths.Folders().Home
	tooBroad := f.style.Within(home, p.Base) || f.style.Within(project, p.Base) && p.Base != project
	if !tooBroad || !slices.ContainsFunc(p.Rest, glob.Glob.IsDoubleStar) {
		starts[p.Base] = append(starts[p.Base], c)
		return
	}
	// The whole tree would take too long. Search the project, and the top of the home folder.
	if f.facts.Place(project) == policy.Project {
		starts[project] = append(starts[project], f.paths.Descend(c, p.Base, project)...)
	}
	for _, c := range f.paths.Descend(c, p.Base, home) {
		if len(c.Rest) > 0 && c.Rest[0].IsDoubleStar() {
			c.Rest = c.Rest[1:]
		}
		starts[home] = append(starts[home], c)
	}
}

// inProc reports whether a path is in /proc, whose content differs from one process to the next.
func (f *finder) inProc(file string) bool { return f.style.Within(file, "/proc") }

// visit judges a path if it exists. If it is a folder, visit goes on into it with the cursors.
func (f *finder) visit(layers policy.Stack, name string, cursors []pathmatch.Cursor) {
	real := f.paths.Resolve(name).Path
	info, err := f.facts.Lstat(real)
	if err != nil || f.inProc(real) {
		return
	}
	mixed := false
	if !f.visited[name] {
		f.visited[name] = true
		mixed = f.addExisting(layers, name, real, info.Mode())
		b := f.found.Paths[f.index[real]]
		if name != real {
			f.protectSymlinks(name, cmp.Or(b.Delete, b.Change, b.Read))
		}
		if info.IsDir() && b.Secret {
			f.visitExceptions(layers, name, b.Read)
		}
	}
	if info.IsDir() {
		f.walk(layers, name, real, cursors, mixed)
	}
}

// visitExceptions finds the files that a built-in rule leaves readable in a folder, such as ~/.ssh/config.
func (f *finder) visitExceptions(layers policy.Stack, dir, id string) {
	r := f.reads[slices.IndexFunc(f.reads, func(r *policy.Rule) bool { return r.ID == id })]
	entries, _ := f.facts.ReadDir(dir) // a folder that cannot be listed stays hidden
	for _, entry := range entries {
		if file := f.style.Join(dir, entry.Name()); f.paths.Excepts(r, file, true) {
			f.visit(layers, file, nil)
		}
	}
}

// walk visits the entries of a folder that a cursor matches, or all of them, and searches its subfolders.
func (f *finder) walk(layers policy.Stack, dir, real string, cursors []pathmatch.Cursor, all bool) {
	// A pattern that has matched the folder is already accounted for in the folder's own bound.
	cursors = slices.DeleteFunc(cursors, func(c pathmatch.Cursor) bool { return len(c.Rest) == 0 })
	if len(cursors) == 0 && !all {
		return
	}
	entries, err := f.facts.ReadDir(real)
	if errors.Is(err, fs.ErrPermission) && f.facts.Place(real) == policy.Project {
		// Hide the folder. A command could make it readable again, and it may hold secrets.
		f.add(Bound{Path: real, Type: fs.ModeDir, Read: "guard.not-judged"})
	}
	if f.entries += len(entries); f.entries > maxEntries {
		f.found.Incomplete = true
		return
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == policy.FileName }) {
		layers = f.addNestedPolicy(layers, real)
	}
	for _, entry := range entries {
		name := f.style.Fold(entry.Name())
		hit := all || slices.ContainsFunc(cursors, func(c pathmatch.Cursor) bool { return c.Matches(name) })
		if !hit && !entry.IsDir() {
			continue
		}
		switch file := f.style.Join(dir, entry.Name()); {
		case !entry.IsDir():
			f.visit(layers, file, nil)
		case hit:
			f.visit(layers, file, f.paths.Enter(cursors, file))
		default:
			f.walk(layers, file, f.style.Join(real, entry.Name()), f.paths.Enter(cursors, file), false)
		}
	}
}

// addNestedPolicy searches for the paths that the policy in dir names, and returns the layers in force there.
// If that policy is broken, the folder becomes read-only, since the judge would refuse every change in it.
func (f *finder) addNestedPolicy(layers policy.Stack, dir string) policy.Stack {
	above, err := f.facts.LayersAbove(f.style.Join(dir, policy.FileName))
	if err != nil {
		f.add(Bound{Path: dir, Type: fs.ModeDir, Change: "guard.broken-policy"})
		return layers
	}
	nested := layers.Missing(above)
	if len(nested) == 0 {
		return layers
	}
	layers = slices.Concat(layers, nested)
	delete(f.visited, dir)
	f.visit(layers, dir, nil)
	if !slices.ContainsFunc(nested, f.searched.Has) {
		f.searched = append(f.searched, nested...)
		f.search(layers, f.pathRules(nested))
	}
	return layers
}
