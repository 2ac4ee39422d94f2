package system

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/progent-guard/guard/internal/fspath"
)

// Paths has drives and backslashes.
func Paths() fspath.Style { return fspath.Windows }

// NativePath reads Git Bash's /c/x, the /c:/x of a URL, and \\?\C:\x.
func NativePath(path string, getenv func(string) string) string {
	if rest, ok := strings.CutPrefix(path, "/"); ok && fspath.StartsWithDrive(rest) {
		return filepath.Clean(rest)
	}
	if strings.HasPrefix(path, "/") || strings.HasPrefix(path, `\\`) {
		style := fspath.GitBash(getenv)
		return style.Native(style.ToSlash(path))
	}
	return path
}

// VariableName ignores case, since PATH is usually called Path.
func VariableName(name string) string { return strings.ToUpper(name) }

// HomeVariable is the one that agents go by. Only Git Bash sets HOME.
const HomeVariable = "USERPROFILE"

// StateHome is the one that does not roam.
func StateHome(getenv func(string) string) string {
	return cmp.Or(getenv("LOCALAPPDATA"), filepath.Join(getenv(HomeVariable), "AppData", "Local"))
}

// ConfigHome is the one that roams.
func ConfigHome(home string, getenv func(string) string) string {
	return cmp.Or(getenv("APPDATA"), filepath.Join(home, "AppData", "Roaming"))
}

// MachineConfig asks Windows, since a variable would let a user leave the machine's policy behind.
func MachineConfig() string {
	dir, _ := windows.KnownFolderPath(windows.FOLDERID_ProgramData, windows.KF_FLAG_DONT_VERIFY)
	return cmp.Or(dir, `C:\ProgramData`)
}

// CreatePointer writes a file, since a symlink takes a privilege.
func CreatePointer(name, path string) error {
	temp, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(path)
	from, fromErr := windows.UTF16PtrFromString(temp.Name())
	to, toErr := windows.UTF16PtrFromString(name)
	if err := cmp.Or(err, temp.Close(), fromErr, toErr); err != nil {
		return err
	}
	return windows.MoveFileEx(from, to, 0)
}

// ReadPointer reads that file.
func ReadPointer(name string) (string, error) {
	file, err := OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	path, err := io.ReadAll(io.LimitReader(file, 128<<10))
	return string(path), err
}
