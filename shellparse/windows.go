package shellparse

import (
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/gitbash"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// newAnalysis starts an analysis in the slash form, which on Windows differs from the paths of w and dir.
func newAnalysis(w World, dir string) *process.Analysis {
	if !fspath.IsWindows(dir) {
		return process.NewAnalysis(w, fspath.Host())
	}
	view := gitbash.New(w, dir)
	return process.NewAnalysis(view, view.Paths)
}

// inWindowsForm converts an effect's paths to Windows' own. Its methods then take paths in either form.
func (e Effect) inWindowsForm(paths fspath.Style) Effect {
	native := func(path string) string {
		if e.Remote != "" || strings.HasPrefix(path, "/"+Unknown) {
			return fspath.ToWindows(path)
		}
		return paths.Native(path)
	}
	// back returns to the spelling that the analysis used, which for Git's own files is not the one on a drive.
	slashed, own := e.Resolved, fspath.Slashed(native(e.Resolved))
	back := func(path string) string {
		path = fspath.Slashed(path)
		if rel, ok := paths.Rel(path, own); ok && own != slashed {
			return paths.Join(slashed, rel)
		}
		return path
	}
	if filter := e.filter; filter != nil {
		e.filter = func(path string, isDir bool) bool { return filter(back(path), isDir) }
	}
	if plain := e.plain; plain != nil {
		e.plain = func(path string) bool { return plain(back(path)) }
	}
	e.Dir, e.Path, e.Resolved, e.To = native(e.Dir), native(e.Path), native(e.Resolved), native(e.To)
	e.Script = fspath.ToWindows(e.Script)
	if e.Command != nil {
		e.Command.File = native(e.Command.File)
	}
	return e
}
