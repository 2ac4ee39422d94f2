// Package lookup finds the file that a command's name runs, and tells whose file that is.
package lookup

import (
	"path/filepath"

	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Program reports whether a name runs the program that it would on the caller's own PATH.
// It also returns the program's file, unless that is simply the one which a bare name finds there.
func Program(p process.Process, name string) (file string, onPath bool) {
	if p.Remote != nil || !value.Known(name) {
		return "", value.Known(name) && !p.Paths.HasSeparator(name)
	}
	usual := func() string { return Search(p, p.Environ["PATH"], p.Paths.Base(name)) }
	_, preloads := p.Env.Lookup("LD_PRELOAD")
	if p.Paths.HasSeparator(name) {
		if file = p.Abs(name); !value.Known(file) {
			return "", false
		}
		found := usual()
		return p.Paths.Clean(file), !preloads && found != "" && p.Files.Resolve(found, true) == p.Files.Resolve(file, true)
	}
	path, changed := p.Env.Lookup("PATH")
	if !changed {
		// The caller's PATH may hold a folder into which the action has just put a program.
		if p.Files.MayHaveMadeProgram(name) {
			if file = usual(); file != "" && p.Files.Made(p.Files.Resolve(file, true)) != nil {
				return file, false
			}
		}
		return "", !preloads
	}
	if !value.Known(path.Value) {
		return "", false
	}
	if file = Search(p, path.Value, name); file == usual() {
		return "", !preloads
	}
	return file, false
}

// Search returns the first file of a name in a list of folders such as PATH, or "".
func Search(p process.Process, path, name string) string {
	return p.Files.FindProgram(name, overlay.Search{Path: path, Dir: p.Dir}, func() string {
		for _, dir := range filepath.SplitList(path) {
			file := p.Abs(p.Paths.Join(dir, name))
			if value.Known(file) && p.Files.Mode(p.Files.Resolve(file, true)).IsRegular() {
				return p.Paths.Clean(file)
			}
		}
		return ""
	})
}

// Which returns the output of a command that prints where a program is.
func Which(p process.Process, name string) string {
	if file := Search(p, p.Getenv("PATH"), name); file != "" && p.Remote == nil {
		return file + "\n"
	}
	return name + "\n"
}
