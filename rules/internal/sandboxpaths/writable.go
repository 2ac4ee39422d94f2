package sandboxpaths

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// Writable returns the paths outside the project that rules open for writing. It looks only at the literal
// start of each pattern, and lists no folder. The paths are sorted, and none lies under another.
func Writable(stack policy.Stack, facts judge.Facts) []string {
	if !stack.AnyRule(allowsWriting) {
		return nil
	}
	j := judge.New(stack, facts)
	f := &finder{judge: j, facts: facts, paths: j.Paths, style: j.Paths.Style, changes: enforceable(shellparse.Write)}
	var found []string
	for _, r := range slices.DeleteFunc(f.pathRules(stack), func(r *policy.Rule) bool { return !allowsWriting(r) }) {
		for _, p := range f.paths.Patterns(r) {
			if !f.holdsOtherWork(p.Base) {
				continue
			}
			// An allow alone does not lift the built-in rules, so the judge has the last word.
			sample := f.style.Join(p.Base, policy.PathPattern{Rest: p.Rest}.Sample("x"))
			if f.restriction(stack, shellparse.Write, sample, sample, false).Rule == "" ||
				f.restriction(stack, shellparse.Delete, sample, sample, false).Rule == "" {
				found = append(found, p.Base)
			}
		}
	}
	slices.Sort(found)
	var outermost []string
	for _, path := range found {
		if !slices.ContainsFunc(outermost, func(dir string) bool { return f.style.Within(path, dir) }) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

func allowsWriting(r *policy.Rule) bool {
	changes := func(kind shellparse.Kind) bool { return kind == shellparse.Write || kind == shellparse.Delete }
	return r.Decision == policy.Allow && r.Path != nil &&
		(len(r.Path.Access) == 0 || slices.ContainsFunc(r.Path.Access, changes))
}

// holdsOtherWork reports whether a path is a file or folder outside the project where work may be kept.
// A symlink does not count, since an allow does not follow it.
func (f *finder) holdsOtherWork(path string) bool {
	if f.paths.Resolve(path).Path != path || f.style.Within(f.paths.Folders().Home, path) || f.inProc(path) {
		return false
	}
	place := f.facts.Place(path)
	if inTemp := place == policy.Temp && f.facts.Place(f.style.Dir(path)) == policy.Temp; place != policy.Outside && !inTemp {
		return false
	}
	info, err := f.facts.Lstat(path)
	return err == nil && (info.IsDir() || info.Mode().IsRegular())
}
