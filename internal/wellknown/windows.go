package wellknown

import (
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
