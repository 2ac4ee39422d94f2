package overlay

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// spell returns the one name that an entry of a resolved folder goes by: as the disk lists it, or else
// as the action first made it.
func (f *FS) spell(dir, name string) string {
	path := f.paths.Join(dir, name)
	if name == ".." || f.nodes[path] != nil || !value.Known(path) {
		return name
	}
	if dir := f.Original(dir); f.WasThere(f.paths.Join(dir, name)) {
		return f.Speller.Name(dir, name)
	}
	for _, made := range f.children[dir] {
		if f.Speller.Same(dir, made, name) {
			return made
		}
	}
	return name
}

// Spell returns a clean path with each element spelled as in a resolved one. Its symlinks stay.
func (f *FS) Spell(path string) string {
	spelled, rest := f.cutRoot(path, "/")
	for name := range strings.SplitSeq(rest, "/") {
		spelled = f.paths.Join(spelled, f.spell(f.Resolve(spelled, true), name))
	}
	return spelled
}
