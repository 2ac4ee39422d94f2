package fspath

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"
)

// Mounts say where the POSIX names that Git Bash knows lie on a Windows machine. All are in the slash form.
type Mounts struct {
	// Root is the folder that Git Bash calls /, and Temp the one that it calls /tmp.
	Root, Temp string
	// Home is the one that it calls ~, which need not be the user's profile. It is empty if no variable names one.
	Home string
}

// IsWindows reports whether the machine that has an absolute path is Windows. Going by the spelling lets a
// model of such a machine be analysed on any host.
func IsWindows(native string) bool {
	return runtime.GOOS == "windows" || !strings.HasPrefix(native, "/") && Windows.IsAbs(native)
}

// Slashed returns the slash form of a machine's own absolute path. It returns anything else as it is.
func Slashed(native string) string {
	if !strings.HasPrefix(native, "/") && Windows.IsAbs(native) {
		return path.Clean(FromWindows(native))
	}
	return native
}

// SlashForm returns the style of the slash form on this host, without the reading of Windows' spellings.
func SlashForm() Style { return Style{Separator: '/', IgnoresCase: Host().IgnoresCase} }

// GitBash returns the style of the slash form on a Windows machine with the given variables.
func GitBash(getenv func(name string) string) Style {
	temp := cmp.Or(getenv("TMP"), getenv("TEMP"))
	if !Windows.IsAbs(temp) {
		temp = cmp.Or(getenv("USERPROFILE"), `C:\Users\Default`) + `\AppData\Local\Temp`
	}
	mounts := &Mounts{Root: gitRoot(getenv), Temp: path.Clean(FromWindows(temp))}
	style := Style{Separator: '/', IgnoresCase: true, Mounts: mounts}
	for _, home := range []string{getenv("HOME"), getenv("HOMEDRIVE") + getenv("HOMEPATH"), getenv("USERPROFILE")} {
		// An elevated shell has HOMEPATH in the system's folder.
		if style.IsAbs(home) && !strings.EqualFold(style.Base(home), "system32") {
			mounts.Home = mounts.Place(style.Clean(home))
			break
		}
	}
	return style
}

// gitRoot finds the folder of Git for Windows or MSYS2 by those of its folders that are on the PATH.
func gitRoot(getenv func(name string) string) string {
	for dir := range strings.SplitSeq(getenv("PATH"), ";") {
		dir = path.Clean(FromWindows(dir))
		for _, known := range []string{"/usr/bin", "/mingw64/bin", "/git/cmd"} {
			if at := len(dir) - len(known); at > 0 && strings.EqualFold(dir[at:], known) && Volume(dir) != "" {
				if known == "/git/cmd" {
					return path.Dir(dir)
				}
				if root := dir[:at]; root != Volume(dir) {
					return root
				}
			}
		}
	}
	return path.Join(FromWindows(cmp.Or(getenv("PROGRAMFILES"), `C:\Program Files`)), "Git")
}

// OnWindows reports whether this is the style of the slash form on a Windows machine.
func (s Style) OnWindows() bool { return s.Mounts != nil }

// read returns the slash form of a name in any spelling that Git Bash accepts.
func (m *Mounts) read(name string) string {
	name = FromWindows(name)
	// No file is called C:, so code that took C:/x for a relative path has put a folder before it.
	if colon := strings.IndexByte(name, ':'); colon > 1 && name[colon-2] == '/' && !strings.HasPrefix(name, devices) &&
		!slices.Contains(strings.Split(name[colon:], "/"), "..") {
		if drive := FromWindows(name[colon-1:]); Volume(drive) != "" {
			return drive
		}
	}
	for _, prefix := range []string{"/", drives, "/cygdrive/", "/proc/cygdrive/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && startsWithLetterFolder(rest) {
			return drives + strings.ToLower(rest[:1]) + rest[1:]
		}
	}
	if name == "/tmp" || strings.HasPrefix(name, "/tmp/") {
		return m.Temp + name[len("/tmp"):]
	}
	return name
}

// Place returns where an absolute path really lies: on a drive or a share, or among the devices.
func (m *Mounts) Place(p string) string {
	if p = m.read(p); Volume(p) != "" || IsDevice(p) {
		return p
	}
	return path.Join(m.Root, p)
}

// IsDevice reports whether a path in the slash form is that of a device.
func IsDevice(p string) bool { return strings.HasPrefix(p, devices) && !POSIX.Within(p, "/dev/shm") }

// Native returns the machine's own spelling of a path in the slash form, for the packages os and filepath.
// A relative path stays as it is.
func (s Style) Native(p string) string {
	if !s.OnWindows() || !strings.HasPrefix(p, "/") {
		return p
	}
	p = s.Mounts.Place(p)
	switch {
	case !IsDevice(p):
		return ToWindows(p)
	case p == "/dev/null":
		return `\\.\NUL`
	case p == "/dev/tty":
		return `\\.\CON`
	}
	if disk, ok := strings.CutPrefix(p, disks); ok && FromWindows("//./"+disk) == p {
		return Windows.FromSlash("//./" + disk)
	}
	return Windows.FromSlash("//./" + p[len(devices):])
}

// ShareHost returns the other machine on whose share a path in the slash form lies, or "".
func ShareHost(p string) string {
	share, ok := strings.CutPrefix(Volume(p), shares)
	if _, _, isWSL := FromWSLShare(p); !ok || isWSL {
		return ""
	}
	host, _, _ := strings.Cut(share, "/")
	host, _, _ = strings.Cut(host, "@") // as in \\host@SSL\folder, which is WebDAV
	return strings.ToLower(host)
}

// SplitList splits a list of folders such as PATH. Windows divides one by semicolons and a POSIX shell by
// colons, and a line that joins two lists has both.
func SplitList(list string) (dirs []string) {
	if list == "" {
		return nil
	}
	if !strings.Contains(list, ";") && !strings.Contains(list, `:\`) {
		return strings.Split(list, ":")
	}
	for part := range strings.SplitSeq(list, ";") {
		if part = strings.Trim(part, `"`); StartsWithDrive(part) {
			dirs = append(dirs, FromWindows(part))
		} else if part != "" {
			dirs = append(dirs, strings.Split(FromWindows(part), ":")...)
		}
	}
	return dirs
}
