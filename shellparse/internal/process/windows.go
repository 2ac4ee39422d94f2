package process

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// WindowsName turns a file name as PowerShell, cmd or a Windows program reads it into the name to give to
// [Process.Touch], [Process.Abs] and the roles. On every host C:\x is /mnt/c/x, and NUL is /dev/null. Wildcards,
// a final separator and unknown parts are kept, and so is a name that has been through here already.
func WindowsName(p Process, name string) string {
	if choices := p.Values.Alternatives(name); len(choices) > 1 {
		return p.Values.Map(choices, func(choice string) string { return windowsName(p, choice) })
	} else if len(choices) == 1 {
		name = choices[0]
	}
	return windowsName(p, name)
}

func windowsName(p Process, name string) string {
	if device, ok := fspath.ReservedName(name); ok {
		return device
	}
	path := trimElements(completeRoot(p, name))
	if strings.EqualFold(path[strings.LastIndexByte(path, '/')+1:], "NUL") {
		return "/dev/null"
	}
	if strings.Contains(path, "..") {
		if abs := joinToDir(p, path); value.Known(abs) && !fspath.POSIX.Within(fspath.POSIX.Clean(abs), cmp.Or(fspath.Volume(abs), "/")) {
			path = fspath.CleanOnVolume(abs)
		}
	}
	if distribution, inside, ok := fspath.FromWSLShare(path); ok && !style(p).OnWindows() &&
		strings.EqualFold(distribution, cmp.Or(p.Environ["WSL_DISTRO_NAME"], distribution)) {
		return inside
	}
	return path
}

// gitBashName is [WindowsName] for Git Bash and its programs, in which a leading slash is not the current drive's
// root, C: is a root wherever the shell is, and a file may well be called aux.
func gitBashName(p Process, name string) string {
	switch {
	case len(name) == len("C:") && fspath.StartsWithDrive(name):
		return fspath.FromWindows(name)
	case fspath.StartsWithDrive(name), strings.HasPrefix(name, `\`), strings.EqualFold(name, "NUL"):
		return windowsName(p, name)
	case strings.Contains(name, "://"):
		return name
	case strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "//") && strings.Contains(name, "/..") && value.Known(name):
		name = fspath.POSIX.Clean(name) // above /tmp is /, wherever that folder is mounted from
	}
	return trimElements(p.Paths.ToSlash(name))
}

// foreignHost returns the machine on whose share a path lies, unless the project lies there too.
func foreignHost(p Process, path string) string {
	host := fspath.ShareHost(path)
	if host == "" || host == fspath.ShareHost(p.Project()) {
		return ""
	}
	return host
}

// completeRoot returns the slash form of a name, with the drive that \name leaves out and the folder that C:name does.
func completeRoot(p Process, name string) string {
	if fspath.StartsWithDrive(name) && !fspath.Windows.IsAbs(name) {
		drive, rest := fspath.FromWindows(name[:2]), strings.ReplaceAll(name[2:], `\`, "/")
		if drive == fspath.Volume(p.Dir) && !value.StartsUnknown(rest) {
			return cmp.Or(rest, ".")
		}
		return drive + "/" + rest // a shell starts at the root of every other drive
	}
	path := fspath.FromWindows(name)
	if !strings.HasPrefix(path, "/") || fspath.Volume(path) != "" || strings.HasPrefix(path, "/dev/") {
		return path
	}
	switch {
	case name[0] == '/' && !style(p).OnWindows():
		return path
	case !value.Known(p.Dir) && fspath.Volume(p.Dir) == "":
		return p.Unknown(value.Any, p.Dir) + path
	}
	return fspath.Volume(p.Dir) + path
}

// trimElements applies [fspath.TrimElement] to the known elements after the volume.
func trimElements(path string) string {
	if strings.HasPrefix(path, "/dev/") {
		return path
	}
	volume := fspath.Volume(path)
	elements := strings.Split(path[len(volume):], "/")
	for i, element := range elements {
		if value.Known(element) {
			elements[i] = fspath.TrimElement(element)
		}
	}
	return volume + strings.Join(elements, "/")
}

// WindowsVariable returns a variable as PowerShell, cmd or a Windows program finds it: whatever the case of
// its name, and with Windows' usual value where the environment lacks it, as under WSL. A path in it may be in
// either form, and still needs [WindowsName]. Like [Process.Variable], it is unknown if it is set nowhere.
func WindowsVariable(p Process, name string) string {
	text := anyCaseVariable(p, name)
	if s := style(p); s.OnWindows() && text == wellknown.DefaultTempFolder {
		return s.Mounts.Temp // Git Bash converts it for a Windows program
	}
	return text
}

func anyCaseVariable(p Process, name string) string {
	hasName := func(other string) bool { return strings.EqualFold(other, name) }
	changed := p.Env.Names()
	for _, other := range slices.Backward(changed) {
		if hasName(other) {
			return p.Variable(other)
		}
	}
	if _, exact := p.Environ[name]; !exact {
		inherited := slices.Sorted(maps.Keys(p.Environ))
		if i := slices.IndexFunc(inherited, hasName); i >= 0 {
			return p.Variable(inherited[i])
		}
		if usual, ok := usualVariable(p, strings.ToUpper(name)); ok {
			return usual
		}
		name = strings.ToUpper(name) // as the names of secrets are
	}
	return p.Variable(name)
}

func usualVariable(p Process, name string) (string, bool) {
	profile := windowsProfile(p)
	switch name {
	case "USERPROFILE":
		return profile, true
	case "HOMEDRIVE", "HOMEPATH":
		drive, path := "", fspath.ToWindows(profile)
		if fspath.StartsWithDrive(path) {
			drive, path = path[:2], path[2:]
		}
		if name == "HOMEDRIVE" {
			return drive, true
		}
		return path, true
	case "USERNAME":
		return fspath.POSIX.Base(profile), true
	case "TEMP", "TMP":
		if fspath.Volume(profile) == "" {
			return cmp.Or(p.Getenv("TMPDIR"), wellknown.DefaultTempFolder), true
		}
	}
	usual, ok := wellknown.WindowsVariable(name)
	if rest, inProfile := strings.CutPrefix(usual, "~"); inProfile {
		return profile + rest, true
	}
	return usual, ok
}

// windowsProfile returns the user's folder on Windows. WSL shows it in the PATH, and elsewhere the home folder stands in.
func windowsProfile(p Process) string {
	if profile := p.Environ["USERPROFILE"]; profile != "" {
		return fspath.FromWindows(profile)
	}
	for dir := range strings.SplitSeq(p.Environ["PATH"], ":") {
		if profile := wellknown.WindowsProfile(dir); profile != "" && strings.HasPrefix(dir[len(profile):], "/AppData/") {
			return profile
		}
	}
	return p.Home()
}
