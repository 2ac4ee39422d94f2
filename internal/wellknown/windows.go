package wellknown

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
)

// WindowsVariable returns the usual value of one of Windows' variables, whose name is in upper case.
// A leading ~ stands for the user's profile.
func WindowsVariable(name string) (value string, ok bool) {
	switch name {
	case "APPDATA":
		value = "~/AppData/Roaming"
	case "LOCALAPPDATA":
		value = "~/AppData/Local"
	case "TEMP", "TMP":
		value = "~/AppData/Local/Temp"
	case "ONEDRIVE":
		value = "~/OneDrive"
	case "SYSTEMDRIVE":
		value = "C:"
	case "SYSTEMROOT", "WINDIR":
		value = `C:\Windows`
	case "COMSPEC":
		value = `C:\Windows\System32\cmd.exe`
	case "PROGRAMFILES", "PROGRAMW6432":
		value = `C:\Program Files`
	case "PROGRAMFILES(X86)":
		value = `C:\Program Files (x86)`
	case "COMMONPROGRAMFILES":
		value = `C:\Program Files\Common Files`
	case "PROGRAMDATA", "ALLUSERSPROFILE":
		value = `C:\ProgramData`
	case "PUBLIC":
		value = `C:\Users\Public`
	case "PATHEXT":
		value = ".COM;.EXE;.BAT;.CMD"
	}
	return value, value != ""
}

// InWindowsSystemFolder reports whether a path in the slash form lies among the programs of Windows and its package managers.
func InWindowsSystemFolder(path string) bool {
	return inFolderOf(path, fspath.Volume(path),
		"Windows", "Program Files", "Program Files (x86)", "ProgramData", "msys64", "cygwin64")
}

// InWindowsUserPrograms reports whether a path in the slash form lies where programs are installed for one user.
func InWindowsUserPrograms(path string) bool {
	profile := WindowsProfile(path)
	return inFolderOf(path, profile, "AppData", "scoop", "miniconda3", "anaconda3") &&
		!inFolderOf(path, profile, "AppData/Local/Temp")
}

func inFolderOf(path, base string, names ...string) bool {
	return base != "" && slices.ContainsFunc(names, func(name string) bool { return fspath.MacOS.Within(path, base+"/"+name) })
}

// ProgramExtensions end the name of a program that Windows runs by its bare name.
var ProgramExtensions = []string{".exe", ".cmd", ".bat", ".com", ".ps1"}

// BareProgram returns a program's name without such an extension, and then in lower case, since Windows ignores case.
func BareProgram(name string) string {
	at := len(name) - len(".exe")
	if at > 0 && name[at] == '.' && slices.Contains(ProgramExtensions, strings.ToLower(name[at:])) {
		return strings.ToLower(name[:at])
	}
	return name
}

// WindowsCacheFolders are the toolchains' caches in a Windows profile, besides those that every system has.
var WindowsCacheFolders = []string{
	"AppData/Local/npm-cache", "AppData/Roaming/npm-cache", "AppData/Local/pnpm/store", "AppData/Local/pnpm-cache",
	"AppData/Local/Yarn/Cache", "AppData/Local/Yarn/Berry/cache", "AppData/Local/node-gyp/Cache", "AppData/Local/deno",
	"AppData/Local/pip/cache", "AppData/Local/uv/cache", "AppData/Local/pypoetry/Cache", "AppData/Local/go-build",
	"AppData/Local/golangci-lint", "AppData/Local/gopls", "AppData/Local/NuGet/v3-cache", "AppData/Local/NuGet/plugins-cache",
	"AppData/Local/Composer/files", "AppData/Local/Composer/repo", "AppData/Local/Pub/Cache", "AppData/Local/ms-playwright",
	"AppData/Local/Cypress/Cache", "AppData/Local/electron/Cache", "AppData/Local/Microsoft/TypeScript", "AppData/Local/ccache",
	"AppData/Local/Mozilla/sccache", "AppData/Local/vcpkg/archives", "scoop/cache",
}

// WindowsTempFolder returns the temp folder of the profile that holds a path in the slash form, or "".
func WindowsTempFolder(path string) string {
	if profile := WindowsProfile(path); profile != "" {
		return profile + "/AppData/Local/Temp"
	}
	return ""
}

// WindowsProfile returns the folder such as /mnt/c/Users/NAME that is or holds a path in the slash form, or "".
func WindowsProfile(path string) string {
	volume := fspath.Volume(path)
	if volume == "" {
		return ""
	}
	parts := strings.SplitN(path[len(volume):], "/", 4)
	if len(parts) < 3 || !strings.EqualFold(parts[1], "Users") || parts[2] == "" {
		return ""
	}
	return volume + strings.Join(parts[:3], "/")
}
