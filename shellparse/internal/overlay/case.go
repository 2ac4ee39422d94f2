package overlay

import (
	"slices"
	"strings"
)

// entry returns the one path that an entry of a resolved folder goes by: with the name that the disk lists,
// or else the one that the action first made.
func (f *FS) entry(dir, name string) string {
	path := f.paths.Join(dir, name)
	if name == ".." || f.nodes[path] != nil {
		return path
	}
	spelled := name
	if f.WasThere(f.Original(path)) {
		spelled = f.Speller.Name(f.Original(dir), name)
	} else if at := slices.IndexFunc(f.children[dir], func(made string) bool { return f.Speller.Same(dir, made, name) }); at >= 0 {
		spelled = f.children[dir][at]
	}
	if spelled == name {
		return path
	}
	return f.paths.Join(dir, spelled)
}

// Spell returns a clean path with each element spelled as in a resolved one. Its symlinks stay.
func (f *FS) Spell(path string) string {
	spelled, rest := f.cutRoot(path, "/")
	for name := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '/' }) {
		spelled = f.paths.Join(spelled, f.paths.Base(f.entry(f.Resolve(spelled, true), name)))
	}
	return spelled
}
