package lookup

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// IsSystemFile reports whether a path lies in one of the system's folders, and is not the project's.
func IsSystemFile(p process.Process, path string) bool {
	return inSystemFolder(p, path) && !isProjectFile(p, path)
}

// IsInstalled reports whether a resolved file belongs to the system, a toolchain or a dependency.
// What the folders above the project are called makes no difference.
func IsInstalled(p process.Process, path string) bool {
	if p.Files.Made(path) != nil {
		return false
	}
	inHome, _ := p.Paths.Rel(path, p.Files.Resolve(p.Environ["HOME"], true))
	if !inNodeModules(p, path) && !inSystemFolder(p, path) && !strings.HasPrefix(inHome, ".") {
		return false
	}
	if isProjectFile(p, path) {
		rel, _ := p.Paths.Rel(path, ownFolder(p))
		return inNodeModules(p, rel)
	}
	// A command that goes to a folder and runs a script there treats it as its own.
	dir, _ := p.Local(".", true)
	return inNodeModules(p, path) || isShared(p, dir) || !p.Paths.Within(path, dir)
}

func inNodeModules(p process.Process, path string) bool {
	return slices.Contains(strings.Split(p.Paths.ToSlash(path), "/"), wellknown.NodeModules)
}

func inSystemFolder(p process.Process, path string) bool {
	return slices.ContainsFunc(wellknown.SystemFolders, func(dir string) bool { return p.Paths.Within(path, dir) })
}

func isProjectFile(p process.Process, path string) bool { return p.Paths.Within(path, ownFolder(p)) }

// ownFolder returns the folder that holds the project and those beside it, such as its other work trees.
// If that is shared with installed software it returns the project alone, and if the project is, "".
func ownFolder(p process.Process) string {
	project := p.Project()
	switch parent := p.Paths.Dir(project); {
	case isShared(p, project):
		return ""
	case isShared(p, parent) || p.Paths.Base(parent) == wellknown.NodeModules:
		return project
	default:
		return parent
	}
}

// isShared reports whether software is installed under a folder as a matter of course.
func isShared(p process.Process, dir string) bool {
	home := p.Files.Resolve(p.Environ["HOME"], true)
	return p.Paths.Within(home, dir) || slices.Contains(wellknown.SystemFolders, dir) ||
		dir == "/usr/local" || dir == p.Paths.Join(home, ".local")
}
