// Package wellknown lists the names that mean the same on every machine: the folders that tools
// fill, temp and system folders, the names of secrets, and the hosts that are the machine itself.
//
// The analysis, the rules and the engine all read these tables, so that they cannot disagree.
// What to do about a name is for a rule to say.
package wellknown

import (
	"runtime"
	"slices"
)

// DependencyFolders are filled by a package manager or an interpreter, wherever they lie.
var DependencyFolders = []string{
	NodeModules, "bower_components", ".pnpm-store", ".venv", ".tox", ".nox", "__pycache__", ".mypy_cache",
}

// likelyDependencyFolders usually hold dependencies, but may be someone's source.
var likelyDependencyFolders = []string{"venv", "site-packages"}

// IsDependencyFolder reports whether a folder of this name usually holds other people's code.
// Ask only about folders inside the tree in question: a project may itself lie under such a name.
func IsDependencyFolder(name string) bool {
	return slices.Contains(DependencyFolders, name) || slices.Contains(likelyDependencyFolders, name)
}

// NodeModules is the dependency folder whose scripts are run as programs.
const NodeModules = "node_modules"

// SystemFolders hold the programs and settings of the system and its package managers.
var SystemFolders = []string{"/bin", "/sbin", "/usr", "/opt", "/nix", "/snap", "/etc", "/System", "/Library"}

// InstallFolders also hold many unrelated programs. The relative ones lie in the home folder.
var InstallFolders = []string{"/usr/local", ".local", ".local/share", ".config", ".cache"}

// DefaultTempFolder is where programs put temporary files if TMPDIR is not set.
const DefaultTempFolder = "/tmp"

// TempFolders returns the system's scratch folders, with their symlinks unresolved. TMPDIR may name one more.
func TempFolders() []string {
	folders := []string{DefaultTempFolder, "/var/tmp", "/dev/shm"}
	if runtime.GOOS == "darwin" {
		folders = append(folders, "/private/var/folders")
	}
	return folders
}
