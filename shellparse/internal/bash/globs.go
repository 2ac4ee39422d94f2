package bash

import (
	"io/fs"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// globDir gives the library the real folder as PWD, whatever the line assigned to that variable.
type globDir struct{ *expander }

func (g globDir) Get(name string) expand.Variable {
	if name == "PWD" {
		return text(g.state.dir)
	}
	return g.expander.Get(name)
}

func (x *expander) globEntries(dir string) ([]fs.DirEntry, error) {
	entries, err := process.GlobEntries(x.proc(), dir)
	x.sawMade = x.sawMade || slices.ContainsFunc(entries, overlay.IsMade)
	return entries, err
}

// orUnmade covers a glob's matches both with and without the files that the line makes, since the
// branch that makes them may not run.
func (x *expander) orUnmade(matches []process.Word, w *syntax.Word) []process.Word {
	again := *x
	config := again.config()
	config.ReadDir2 = func(dir string) ([]fs.DirEntry, error) {
		entries, err := again.globEntries(dir)
		return slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool {
			return overlay.IsMade(e) && x.files.OnDisk(x.files.Resolve(dir+"/"+e.Name(), false)) == overlay.Missing
		}), err
	}
	if unmade, err := expand.Fields(config, w); err == nil && !slices.Equal(unmade, process.Texts(matches)) {
		all := slices.Compact(slices.Sorted(slices.Values(append(unmade, process.Texts(matches)...))))
		return []process.Word{{Text: x.values.SomeOf(all), Splits: true}}
	}
	return matches
}
