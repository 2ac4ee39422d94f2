// Package sandboxpaths turns path rules into a list of files for a sandbox to protect.
//
// A kernel sandbox takes paths, not patterns. So [Find] searches the disk for the paths that the rules name,
// and asks the judge what a read, a write and a delete of each would meet. A pattern that matches at any depth
// is looked for in the whole project, but only at the top of the home folder.
// [Writable] asks the same judge which folders outside the project are open to changes.
package sandboxpaths

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// A Bound is what the path rules say about one path. It has the fields of rules.Bound.
type Bound struct {
	Path                 string
	Type                 fs.FileMode
	Read, Change, Delete string
	Secret, Absent       bool
}

// Bounds is the result of a search. It has the fields of rules.Bounds.
type Bounds struct {
	Paths                    []Bound
	Incomplete               bool
	Partial, Hosts, Defaults []string
}

// An Approval is an effect that a person has agreed to. It has the fields of rules.Approval.
type Approval struct {
	Kind  shellparse.Kind
	Path  string
	Reach shellparse.Reach
	Rule  string
}

// A finder holds the state of one search.
type finder struct {
	judge    *judge.Judge
	facts    judge.Facts
	paths    *pathmatch.Matcher
	style    fspath.Style
	folders  []string
	approved []Approval
	surveyor Surveyor
	// reads and changes are the built-in rules that a sandbox can enforce.
	reads, changes []*policy.Rule

	found    Bounds
	index    map[string]int // the position of each path in found.Paths
	visited  map[string]bool
	searched policy.Stack // the nested policies whose patterns have been searched for
	entries  int
	sieve    *sieve // for the walk that is under way
}

// Find judges the given folders, the approved paths, and every path that a rule names. The surveyor may be nil.
func Find(stack policy.Stack, facts judge.Facts, surveyor Surveyor, folders []string, approved []Approval) Bounds {
	j := judge.New(stack, facts)
	f := &finder{
		judge: j, facts: facts, paths: j.Paths, style: j.Paths.Style, folders: folders, approved: approved, surveyor: surveyor,
		reads: enforceable(shellparse.Read), changes: enforceable(shellparse.Write),
		found: Bounds{Paths: make([]Bound, 0, 256)}, index: map[string]int{}, visited: map[string]bool{},
	}
	for _, dir := range folders {
		f.visit(stack, dir, nil)
	}
	for _, a := range approved {
		f.visit(stack, a.Path, nil)
	}
	f.search(stack, slices.Concat(f.changes, f.reads, f.pathRules(stack)))
	return f.found
}

// enforceable returns the built-in path rules for a kind of effect. It leaves out those that are only about
// deleting or replacing, because a sandbox that enforced them would keep git from working.
func enforceable(kind shellparse.Kind) []*policy.Rule {
	return slices.DeleteFunc(builtin.For(shellparse.Effect{Kind: kind, Path: "/"}), func(r *policy.Rule) bool {
		return r.Path == nil || r.Builtin.Replaces() ||
			len(r.Path.Access) > 0 && !slices.Contains(r.Path.Access, shellparse.Write)
	})
}

// pathRules returns the layers' active path rules, and records the restrictions that are not about paths.
func (f *finder) pathRules(layers policy.Stack) (rules []*policy.Rule) {
	for _, l := range layers {
		if l.Policy.Default >= policy.Ask {
			f.found.Defaults = append(f.found.Defaults, l.Policy.Name)
		}
		for _, r := range l.Policy.Rules {
			switch {
			case r.Network != nil && r.Decision >= policy.Ask:
				f.found.Hosts = append(f.found.Hosts, r.ID)
			case r.Path != nil && f.judge.Active(r):
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// anyEntry is a file name that stands for the entries of a folder that no rule names.
const anyEntry = "\x01"

// addExisting judges a path that exists; real is its name with symlinks resolved. It reports whether the path
// is a folder whose entries must be judged one by one, since creating, writing and deleting get different answers.
func (f *finder) addExisting(layers policy.Stack, name, real string, mode fs.FileMode) (mixed bool) {
	b := Bound{Path: real, Type: mode.Type()}
	if slices.Contains(f.folders, name) && f.facts.Place(name) == policy.Cache &&
		!f.style.Within(f.paths.Folders().Home, real) {
		real = name // a cache that is a symlink to another disk is still a cache
	}
	read := f.restriction(layers, shellparse.Read, name, real, mode.IsDir())
	b.Read, b.Secret = read.Rule, read.Layer == policy.BuiltIn
	if mode.IsDir() {
		name, real = f.style.Join(name, anyEntry), f.style.Join(real, anyEntry)
	}
	write := f.restriction(layers, shellparse.Write, name, real, false).Rule
	b.Change, b.Delete = write, write
	// Only a user's rule with an access key can treat the kinds of change differently.
	if layers.AnyRule(func(r *policy.Rule) bool { return r.Path != nil && len(r.Path.Access) > 0 }) {
		b.Delete = f.restriction(layers, shellparse.Delete, name, real, false).Rule
		if mode.IsDir() {
			b.Change = f.restriction(layers, shellparse.Create, name, real, false).Rule
			mixed = b.Read == "" && ((write == "") != (b.Change == "") || b.Change == "" && b.Delete != "")
		}
	}
	_, again := f.index[b.Path] // as happens in a cycle of symlinks
	f.add(b)
	return mixed && !again
}

// restriction returns the result that stops an access, or the zero Result if it is allowed or approved.
func (f *finder) restriction(layers policy.Stack, kind shellparse.Kind, name, real string, isDir bool) judge.Result {
	builtins := f.changes
	if kind == shellparse.Read {
		builtins = f.reads
	}
	if isDir {
		builtins = slices.DeleteFunc(slices.Clone(builtins), func(r *policy.Rule) bool { return r.Path.FilesOnly })
	}
	// No program could start if a policy's default kept it from its libraries and scratch space.
	// Defaults do not apply to a guessed effect.
	place := f.facts.Place(real)
	skipDefault := kind == shellparse.Read || place == policy.Temp || place == policy.Cache
	e := shellparse.Effect{Kind: kind, Path: name, Resolved: real, Guessed: skipDefault}
	result := f.judge.Decide(layers, builtins, &judge.Target{Effect: e, MayLoad: true}).Result
	if kind == shellparse.Read && result.Decision >= policy.Ask && layers.AnyRule(replacesBuiltin) {
		// A rule against revealing does not match a load, yet the built-in rules that it turns off stay off.
		applied := f.judge.Decide(layers, builtins, &judge.Target{Effect: e}).Applied
		builtins = slices.DeleteFunc(slices.Clone(builtins), func(r *policy.Rule) bool { return !slices.Contains(applied, r) })
		result = f.judge.Decide(layers, builtins, &judge.Target{Effect: e, MayLoad: true}).Result
	}
	if result.Decision < policy.Ask || result.Decision == policy.Ask && f.isApproved(kind, real, result.Rule) {
		return judge.Result{}
	}
	return result
}

func replacesBuiltin(r *policy.Rule) bool {
	return r.Path != nil && slices.Contains(r.Path.Access, policy.Reveal) && !r.Disable.Empty()
}

// isApproved reports whether an approval answers a rule's question about an access.
func (f *finder) isApproved(kind shellparse.Kind, file, rule string) bool {
	return slices.ContainsFunc(f.approved, func(a Approval) bool {
		switch {
		case (kind == shellparse.Read) != (a.Kind == shellparse.Read):
			return false
		case a.Reach == shellparse.Somewhere:
			return f.style.Within(file, a.Path) && rule == a.Rule
		}
		return file == a.Path || a.Reach == shellparse.Tree && f.style.Within(file, a.Path)
	})
}

// add records a bound. If the path has been found under another name, it keeps the restrictions of both.
func (f *finder) add(b Bound) {
	i, known := f.index[b.Path]
	if !known {
		f.index[b.Path], f.found.Paths = len(f.found.Paths), append(f.found.Paths, b)
		return
	}
	old := &f.found.Paths[i]
	old.Secret = (old.Secret || old.Read == "") && (b.Secret || b.Read == "") && old.Read+b.Read != ""
	old.Read = cmp.Or(old.Read, b.Read)
	old.Change = cmp.Or(old.Change, b.Change)
	old.Delete = cmp.Or(old.Delete, b.Delete)
}

// addPartial records that a user's restriction can match paths that the search cannot list.
func (f *finder) addPartial(r *policy.Rule) {
	if r.Builtin == nil && r.Decision >= policy.Ask && !slices.Contains(f.found.Partial, r.ID) {
		f.found.Partial = append(f.found.Partial, r.ID)
	}
}

// addMissing records a path that does not exist, if a built-in rule forbids creating it.
func (f *finder) addMissing(layers policy.Stack, r *policy.Rule, name string) {
	f.addPartial(r)
	if !slices.Contains(f.changes, r) || len(r.Path.Patterns) == 0 {
		return
	}
	real := f.paths.Resolve(name).Path
	if r.Decision == policy.Ask && f.isApproved(shellparse.Create, real, r.ID) {
		return
	}
	if !policy.ProtectsGuard(r.ID) {
		// If the folder is missing too, a command such as `git init` must be able to create it with its settings.
		if f.paths.Resolve(f.style.Dir(name)).Missing {
			return
		}
		t := &judge.Target{Effect: shellparse.Effect{Kind: shellparse.Create, Path: name, Resolved: real}, Assumed: r}
		if !slices.Contains(f.judge.Decide(layers, []*policy.Rule{r}, t).Applied, r) {
			return // the rule is disabled
		}
	}
	f.add(Bound{Path: real, Absent: true, Change: r.ID})
	if real != name {
		f.protectSymlinks(name, r.ID)
	}
}

// protectSymlinks keeps the symlinks on the way to a restricted path from being replaced.
func (f *finder) protectSymlinks(name, rule string) {
	for step := range f.style.Upward(name) {
		link := f.style.Join(f.paths.Resolve(f.style.Dir(step)).Path, f.style.Base(step))
		if f.paths.Resolve(step).Path != link {
			f.add(Bound{Path: link, Type: fs.ModeSymlink, Delete: rule})
		}
	}
}

// maxEntries limits the number of entries that one search examines.
const maxEntries = 1_000_000

type cursorsByFolder = map[string][]pathmatch.Cursor

// search visits every path that matches a pattern of the rules, or one of their exceptions.
func (f *finder) search(layers policy.Stack, rules []*policy.Rule) {
	starts, tooBroad := cursorsByFolder{}, cursorsByFolder{}
	for _, r := range rules {
		patterns := f.paths.Patterns(r)
		// The exceptions of a rule for a whole place are the folders that it leaves open, such as the agents' notes.
		if r.Builtin == nil || len(r.Path.Patterns) == 0 && slices.Contains(r.Builtin.Places, policy.Outside) {
			patterns = slices.Concat(patterns, f.paths.Exceptions(r))
		}
		for _, p := range patterns {
			f.start(layers, starts, tooBroad, r, p)
		}
	}
	for _, base := range slices.Sorted(maps.Keys(tooBroad)) {
		f.narrow(starts, base, tooBroad[base])
	}
	defer func(outer *sieve) { f.sieve = outer }(f.sieve)
	for _, dir := range slices.Sorted(maps.Keys(starts)) {
		if real := f.paths.Resolve(dir); !real.Missing {
			f.sieve = f.newSieve(real.Path, starts[dir])
			f.walk(layers, dir, real.Path, starts[dir], false)
		}
	}
}

// start visits the path that a literal pattern names. For any other it adds a cursor to starts or tooBroad.
func (f *finder) start(layers policy.Stack, starts, tooBroad cursorsByFolder, r *policy.Rule, p pathmatch.Pattern) {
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
	isAbove := f.style.Within(home, p.Base) || f.style.Within(project, p.Base) && p.Base != project
	if isAbove && slices.ContainsFunc(p.Rest, glob.Glob.IsDoubleStar) {
		tooBroad[p.Base] = append(tooBroad[p.Base], c)
	} else {
		starts[p.Base] = append(starts[p.Base], c)
	}
}

// narrow moves cursors whose whole tree would take too long to the project, and to the top of the home folder.
func (f *finder) narrow(starts cursorsByFolder, base string, cursors []pathmatch.Cursor) {
	project, home := f.paths.Folders().Project, f.paths.Folders().Home
	if f.facts.Place(project) == policy.Project {
		starts[project] = append(starts[project], f.paths.Descend(base, project, cursors...)...)
	}
	for _, c := range f.paths.Descend(base, home, cursors...) {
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
	resolved := f.paths.Resolve(name)
	real := resolved.Path
	if resolved.Missing || f.inProc(real) {
		return
	}
	info, err := f.facts.Lstat(real)
	if err != nil {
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
	if !all && (len(cursors) == 0 || f.sieve.rulesOut(real, cursors)) {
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
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return f.paths.Entry(real, entry.Name()).Is(policy.FileName) }) {
		layers = f.addNestedPolicy(layers, real)
	}
	sifted := !all && f.sieve.covers(cursors)
	for _, entry := range entries {
		if sifted && !f.sieve.isLandmark(entry.Name()) && !f.sieve.marked[f.style.Join(real, entry.Name())] {
			continue
		}
		name := f.paths.Entry(real, entry.Name())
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
