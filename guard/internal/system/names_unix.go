//go:build unix

package system

import (
	"os"
	"path/filepath"

	"github.com/progent-guard/guard/internal/fspath"
)

// Paths returns the style of this machine's paths. It ignores case only where every disk does.
func Paths() fspath.Style { return fspath.POSIX }

// NativePath returns this machine's spelling of a path that an agent has sent.
func NativePath(path string, _ func(string) string) string { return path }

// VariableName returns the spelling that all names of one environment variable share.
func VariableName(name string) string { return name }

// HomeVariable names the user's home folder.
const HomeVariable = "HOME"

// StateHome returns the folder in which programs keep a user's state by default. It may not be absolute.
func StateHome(getenv func(string) string) string {
	return filepath.Join(getenv(HomeVariable), ".local", "state")
}

// ConfigHome is like [StateHome] for a user's settings.
func ConfigHome(home string, _ func(string) string) string { return filepath.Join(home, ".config") }

// MachineConfig returns the folder in which programs have their settings for all users.
func MachineConfig() string { return "/etc" }

// CreatePointer stores a path under a name, atomically and without waiting for the disk. It fails if the name is taken.
func CreatePointer(name, path string) error { return os.Symlink(path, name) }

// ReadPointer returns what [CreatePointer] has stored.
func ReadPointer(name string) (string, error) { return os.Readlink(name) }
