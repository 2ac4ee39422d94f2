package invoke

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A packageCall is a call of a package manager.
type packageCall struct {
	*Call
	manager *programs.Manager
	flat    *programs.Call
	// top is the folder outside which no file is looked for.
	top string
}

// writePackageFiles records the manifests and lock files that a package manager writes.
func writePackageFiles(c *Call) {
	for _, manager := range c.launcher.Packages.For(c.Catalog.NameOf(c.Paths.Base(c.Words[0].Text))) {
		for _, dir := range c.Values.Alternatives(c.Proc.Dir) {
			call := packageCall{Call: c.In(c.Proc.WithDir(dir)), manager: manager, flat: c.Args.AsTyped(process.Texts(c.Words))}
			call.write()
		}
	}
}

func (c packageCall) holds(condition string) bool { return condition != "" && c.flat.Holds(condition) }

func (c packageCall) write() {
	m := c.manager
	both := c.holds(m.Changes)
	edits, relocks := both || c.holds(m.Edits), both || c.holds(m.Relocks)
	if !edits && !relocks && !c.holds(m.Locks) || c.holds(m.Unless) || c.Proc.Remote != nil {
		return
	}
	dir, manifests, ok := c.start()
	if c.top = c.topFor(dir); !ok || c.top == "" {
		return
	}
	if manifests == nil {
		manifests = c.nearest(dir, m.Manifest)
	}
	if first := strings.Fields(m.Manifest)[0]; manifests != nil {
		dir = c.Paths.Dir(manifests[0])
	} else if edits && !strings.Contains(first, "*") {
		manifests = []string{c.Paths.Join(dir, first)}
	} else {
		return
	}
	locks := c.filesIn(dir, m.Lock)
	if m.Shared {
		locks = c.nearest(dir, m.Lock)
	}
	if edits {
		c.record(c.selected(dir, locks, manifests)...)
	}
	if first, _, _ := strings.Cut(m.Lock, " "); locks == nil && first != "" && (relocks || !edits) {
		c.record(c.Paths.Join(dir, first))
	}
	if relocks {
		c.record(locks...)
		for name := range strings.FieldsSeq(m.Also) {
			c.record(c.nearest(dir, name)...)
		}
	}
}

// start returns the folder in which the search for the manifest starts, and the manifest if the call names it.
func (c packageCall) start() (dir string, manifests []string, ok bool) {
	for source := range strings.FieldsSeq(c.manager.At) {
		name := c.flat.Value(source)
		if n, err := strconv.Atoi(source[1:]); err == nil {
			name = c.flat.Operand(n - 1)
		}
		switch file, local := c.Proc.Local(name, true); {
		case name == "" || !local || !c.Files.Exists(file):
		case c.Files.Mode(file).IsDir():
			return file, nil, true
		default:
			return c.Paths.Dir(file), []string{file}, true
		}
	}
	dir, ok = c.Proc.Local(".", true)
	return dir, nil, ok && value.Known(dir)
}

// topFor returns the project, or another checkout that the call is already known to change, or "".
func (c packageCall) topFor(dir string) string {
	isCheckout := func(arg programs.Arg) bool { return arg.Role == programs.Checkout }
	switch {
	case c.Paths.Within(dir, c.Proc.Project()):
		return c.Proc.Project()
	case c.Files.WasThere(dir) && slices.ContainsFunc(c.Args.Fixed, isCheckout):
		return dir
	}
	return ""
}

// nearest returns the files that match the patterns in the first folder, from dir upward, that has any.
func (c packageCall) nearest(dir, patterns string) []string {
	for dir := range c.Paths.Upward(dir) {
		if files := c.filesIn(dir, patterns); files != nil || !c.Paths.Within(c.Paths.Dir(dir), c.top) {
			return files
		}
	}
	return nil
}

// filesIn returns the files of a folder that the first of the patterns to match any does.
func (c packageCall) filesIn(dir, patterns string) (files []string) {
	for pattern := range strings.FieldsSeq(patterns) {
		names := []string{pattern}
		if strings.Contains(pattern, "*") {
			names = process.Glob(c.Proc.InDir(dir), pattern)
		}
		for _, name := range names {
			if file := c.Paths.Join(dir, name); c.Files.Exists(file) {
				files = append(files, file)
			}
		}
		if files != nil {
			break
		}
	}
	return files
}

// selected returns the manifests of the workspace's members that the call selects, or own if it selects none.
// The workspace's root is where its lock file is, or else dir.
func (c packageCall) selected(dir string, locks, own []string) []string {
	var selectors []string
	for _, flag := range c.Args.Flags {
		if flag.Is(strings.Fields(c.manager.Members)...) {
			selectors = append(selectors, cmp.Or(flag.Text, "*"))
		}
	}
	if selectors == nil {
		return own
	}
	if len(selectors) > 1 { // a filter narrows a flag such as --recursive
		selectors = slices.DeleteFunc(selectors, func(selector string) bool { return selector == "*" })
	}
	if locks != nil {
		dir = c.Paths.Dir(locks[0])
	}
	var members []string
	c.Files.Walk(dir, func(name string, mode fs.FileMode) bool {
		last := path.Base(name)
		if last == c.manager.Manifest {
			members = append(members, c.Paths.Join(dir, name))
		}
		return mode.IsDir() && last[0] != '.' && !wellknown.IsDependencyFolder(last) &&
			!c.Files.Exists(c.Paths.Join(dir, name, "CACHEDIR.TAG"))
	})
	// A selector that names no member may go by dependencies or by history, and so select any.
	var chosen []string
	for _, selector := range selectors {
		named := slices.DeleteFunc(slices.Clone(members), func(file string) bool { return !c.isNamed(file, selector) })
		if len(named) == 0 {
			named = members
		}
		chosen = append(chosen, named...)
	}
	if chosen == nil {
		return own
	}
	return chosen
}

// isNamed reports whether a selector is the name or the folder of the package with this manifest.
func (c packageCall) isNamed(manifest, selector string) bool {
	dir, folder := c.Paths.Dir(manifest), c.Paths.Clean(c.Proc.Abs(selector))
	if match.Any(selector, c.Paths.Base(dir)) || match.Any(folder+"|"+folder+"/*", dir) {
		return true
	}
	content := c.Values.Force(c.Proc.Stored(manifest))
	name := packageName.Get().FindStringSubmatch(content)
	return name != nil && (match.Any(selector, name[1]) || match.Any(selector, path.Base(name[1])))
}

// packageName matches the first name in a manifest, in JSON or TOML.
var packageName = lazy.Regexp{Expression: `\bname"?\s*[:=]\s*["']([^"']+)`}

// record leaves the files as they are for the rest of the line: what they say of scripts still holds.
func (c packageCall) record(files ...string) {
	for _, file := range files {
		e := effect.Effect{Kind: effect.Create, Path: file, Resolved: c.Files.Resolve(file, true), Guessed: true}
		if c.Files.WasThere(e.Resolved) {
			e.Kind, e.Keeps = effect.Write, true
		}
		c.Proc.Emit(e)
	}
}
