// Package lookup finds the file that a command's name runs, and tells whose file that is.
package lookup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/wellknown"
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
		if file = WithExtension(p, p.Abs(name)); !value.Known(file) {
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
		for _, dir := range fspath.SplitList(path) {
			if file := WithExtension(p, p.Abs(p.Paths.Join(dir, name))); isFile(p, file) {
				return p.Paths.Clean(file)
			}
		}
		return ""
	})
}

func isFile(p process.Process, path string) bool {
	return value.Known(path) && p.Files.Mode(p.Files.Resolve(path, true)).IsRegular()
}

// WithExtension returns the file that runs for an absolute path. On Windows that may have an extension from PATHEXT.
func WithExtension(p process.Process, path string) string {
	if !p.Paths.OnWindows() || isFile(p, path) {
		return path
	}
	for extension := range strings.SplitSeq(strings.ToLower(process.WindowsVariable(p, "PATHEXT")), ";") {
		if isFile(p, path+extension) {
			return path + extension
		}
	}
	return path
}

// Which returns the output of a command that prints where a program is.
func Which(p process.Process, name string) string {
	if file := Search(p, p.Getenv("PATH"), name); file != "" && p.Remote == nil {
		return file + "\n"
	}
	return name + "\n"
}

// IsSystemFile reports whether a path lies in one of the system's folders, and is not a project's.
func IsSystemFile(p process.Process, path string) bool {
	return inSystemFolder(p, path) && ownFolder(p, path) == ""
}

// IsInstalled reports whether a resolved file belongs to the system, a toolchain or a dependency.
// What the folders above a project are called makes no difference.
func IsInstalled(p process.Process, path string) bool {
	inHome, _ := p.Paths.Rel(path, home(p))
	mayBe := inNodeModules(p, path) || inSystemFolder(p, path) || strings.HasPrefix(inHome, ".") || wellknown.InWindowsUserPrograms(path)
	if !mayBe || p.Files.Made(path) != nil {
		return false
	}
	rel, isOwn := p.Paths.Rel(path, ownFolder(p, path))
	return !isOwn || inNodeModules(p, rel)
}

func home(p process.Process) string { return p.Files.Resolve(p.Environ["HOME"], true) }

func inNodeModules(p process.Process, path string) bool {
	return slices.Contains(strings.Split(p.Paths.ToSlash(path), "/"), wellknown.NodeModules)
}

func inSystemFolder(p process.Process, path string) bool {
	return wellknown.InWindowsSystemFolder(path) ||
		slices.ContainsFunc(wellknown.SystemFolders, func(dir string) bool { return p.Paths.Within(path, dir) })
}

// ownFolder returns the folder by which a path belongs to the work in hand, or "". That is the project or the
// working directory, or else the nearest folder above either, unless software is installed in that one.
func ownFolder(p process.Process, path string) string {
	dir, _ := p.Local(".", true)
	for _, start := range []string{p.Project(), dir} {
		for folder := range p.Paths.Upward(start) {
			inHome, _ := p.Paths.Rel(folder, home(p))
			isShared := slices.Contains(wellknown.SystemFolders, folder) ||
				slices.Contains(wellknown.InstallFolders, p.Paths.ToSlash(cmp.Or(inHome, folder)))
			if p.Paths.Within(home(p), folder) || folder == fspath.Volume(folder) && folder != start || isShared && folder != start {
				break
			}
			if p.Paths.Within(path, folder) {
				return folder
			}
		}
	}
	return ""
}
