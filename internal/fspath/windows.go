package fspath

import (
	"path"
	"slices"
	"strings"
)

// Where the slash form puts what Windows has no single root for.
const (
	drives  = "/mnt/"
	shares  = "/mnt/unc/"
	devices = "/dev/"
	disks   = "/dev/disk/"
)

// FromWindows returns the slash form of a name that Windows reads. It is not cleaned, and a relative name
// stays relative. So do C:name and \name, which take a working directory to complete.
func FromWindows(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	for _, prefix := range []string{"//?/", "//./", "/??/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return fromDevicePath(rest)
		}
	}
	if StartsWithDrive(name) && (len(name) == len("C:") || name[2] == '/') {
		return drives + strings.ToLower(name[:1]) + name[2:]
	}
	if rest, ok := strings.CutPrefix(name, "//"); ok && strings.Contains(rest, "/") && rest[0] != '/' {
		return fromShare(rest)
	}
	return name
}

// fromDevicePath reads what follows \\?\ or \\.\.
func fromDevicePath(rest string) string {
	first, after, more := strings.Cut(rest, "/")
	isDrive := len(first) == len("C:") && StartsWithDrive(first)
	startsWith := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(first), prefix) }
	switch {
	case isDrive && more:
		return FromWindows(rest)
	case strings.EqualFold(first, "UNC"):
		return fromShare(after)
	case isDrive, slices.ContainsFunc([]string{"physicaldrive", "harddisk", "volume{", "globalroot"}, startsWith):
		return disks + rest
	}
	if device, ok := ReservedName(rest); ok {
		return device
	}
	return devices + rest
}

// fromShare reads host/share/rest. This machine's own administrative shares, such as C$, are its drives.
func fromShare(name string) string {
	host, rest, _ := strings.Cut(name, "/")
	share, _, _ := strings.Cut(rest, "/")
	isHere := strings.EqualFold(host, "localhost") || host == "127.0.0.1"
	if isHere && len(share) == len("C$") && isLetter(share[0]) && share[1] == '$' {
		return FromWindows(share[:1] + ":" + rest[len(share):])
	}
	return shares + name
}

// ReservedName returns the device that a name such as NUL stands for in every folder.
func ReservedName(name string) (device string, ok bool) {
	switch name = strings.ToUpper(strings.TrimSuffix(name, ":")); {
	case name == "NUL":
		return "/dev/null", true
	case name == "CON", name == "CONIN$", name == "CONOUT$":
		return "/dev/tty", true
	case name == "PRN", name == "AUX",
		len(name) == len("COM1") && (name[:3] == "COM" || name[:3] == "LPT") && '1' <= name[3] && name[3] <= '9':
		return devices + name, true
	}
	return "", false
}

// StartsWithDrive reports whether a name starts with a letter and a colon.
func StartsWithDrive(name string) bool { return len(name) > 1 && name[1] == ':' && isLetter(name[0]) }

func isLetter(c byte) bool { return 'a' <= c|' ' && c|' ' <= 'z' }

// Volume returns the drive or the share on which a path in the slash form lies, or "".
func Volume(p string) string {
	if rest, ok := strings.CutPrefix(p, shares); ok {
		if parts := strings.SplitN(rest, "/", 3); len(parts) > 1 && parts[0] != "" && parts[1] != "" {
			return shares + parts[0] + "/" + parts[1]
		}
	} else if rest, ok := strings.CutPrefix(p, drives); ok && startsWithLetterFolder(rest) {
		return p[:len(drives)+1]
	}
	return ""
}

func startsWithLetterFolder(p string) bool {
	return p != "" && isLetter(p[0]) && (len(p) == 1 || p[1] == '/')
}

// CleanOnVolume cleans a path in the slash form as Windows does, where ".." never leaves a drive or a share.
func CleanOnVolume(p string) string {
	volume := Volume(p)
	return path.Join("/", volume, path.Clean("/"+p[len(volume):]))
}

// ToWindows returns Windows' spelling of a path in the slash form that lies on a drive or a share.
// It returns any other path as it is.
func ToWindows(p string) string {
	volume := Volume(p)
	if volume == "" {
		return p
	}
	rest := "/" + strings.TrimPrefix(p[len(volume):], "/")
	if share, ok := strings.CutPrefix(volume, shares); ok {
		return Windows.FromSlash("//" + share + rest)
	}
	return Windows.FromSlash(strings.ToUpper(volume[len(drives):]) + ":" + rest)
}

// FromWSLShare returns the distribution and the path in it that \\wsl$\NAME\… stands for, given its slash form.
func FromWSLShare(p string) (distribution, inside string, ok bool) {
	volume := Volume(p)
	host, distribution, _ := strings.Cut(strings.TrimPrefix(volume, shares), "/")
	ok = strings.EqualFold(host, "wsl$") || strings.EqualFold(host, "wsl.localhost")
	return distribution, "/" + strings.TrimPrefix(p[len(volume):], "/"), ok
}

// TrimElement drops what Windows ignores when it looks a name up in a folder: an alternate data stream,
// and trailing dots and spaces.
func TrimElement(name string) string {
	if file, _, isStream := strings.Cut(name, ":"); isStream && file != "" {
		name = file
	}
	if trimmed := strings.TrimRight(name, ". "); trimmed != "" {
		return trimmed
	}
	if dots := strings.TrimRight(name, " "); dots != "" {
		return dots
	}
	return name
}
