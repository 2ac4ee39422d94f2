package lookup

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// IsSystemFile reports whether a path lies in one of the system's folders.
func IsSystemFile(p process.Process, path string) bool {
	return slices.ContainsFunc(wellknown.SystemFolders, func(dir string) bool { return p.Paths.Within(path, dir) })
}

// IsInstalled reports whether a resolved file belongs to the system, a toolchain or a dependency.
func IsInstalled(p process.Process, path string) bool {
	if p.Files.Made(path) != nil {
		return false
	}
	if strings.Contains(path, "/node_modules/") {
		return true
	}
	dir, _ := p.Local(".", true)
	home := p.Environ["HOME"]
	return (IsSystemFile(p, path) || home != "" && strings.HasPrefix(path, home+"/.")) && (dir == home || dir == "/" || !p.Paths.Within(path, dir))
}
