// Package gitbash shows a Windows machine to the analysis as Git Bash shows it to a script.
//
// Paths go in and come out in the slash form of package fspath, also those in git's arguments and output.
// HOME is always set, and it, PATH and the temp folder are POSIX paths.
package gitbash

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/internal/windisk"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// A World is a Windows machine in the slash form.
type World struct {
	windisk.Disk
	native  process.World
	environ []string
}

// New returns the view of a machine, on which a command starts in dir.
func New(native process.World, dir string) World {
	environ := native.Environ()
	getenv := func(name string) string {
		for _, entry := range slices.Backward(environ) {
			if key, text, _ := strings.Cut(entry, "="); strings.EqualFold(key, name) {
				return text
			}
		}
		return ""
	}
	paths := fspath.GitBash(getenv)
	home := paths.Mounts.Home
	own := func() []string { return []string{paths.Clean(dir), home} }
	w := World{Disk: windisk.Disk{Native: native, Paths: paths, Own: own}, native: native}
	for _, entry := range environ {
		w.environ = append(w.environ, convertVariable(paths, entry))
	}
	if home != "" {
		w.environ = append(w.environ, "HOME="+home)
	}
	return w
}

// capitalised are the variables whose names Git Bash puts in upper case, such as Path and SystemRoot.
const capitalised = " ALLUSERSPROFILE COMMONPROGRAMFILES COMPUTERNAME COMSPEC HOME HOMEDRIVE HOMEPATH OS PATH PATHEXT " +
	"PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TERM TMP TMPDIR WINDIR "

func convertVariable(paths fspath.Style, entry string) string {
	name, text, _ := strings.Cut(entry, "=")
	if upper := strings.ToUpper(name); strings.Contains(capitalised, " "+upper+" ") {
		name = upper
	}
	switch {
	case name == "PATH":
		dirs := fspath.SplitList(text)
		for i, dir := range dirs {
			if rel, ok := paths.Rel(dir, paths.Mounts.Root); ok {
				dirs[i] = "/" + rel
			}
		}
		text = strings.Join(dirs, ":")
	case text != "" && (name == "TMPDIR" || name == "TMP" || name == "TEMP"):
		if text = paths.Clean(text); text == paths.Mounts.Temp {
			text = wellknown.DefaultTempFolder // it has no space, as the profile's name may
		}
	}
	return name + "=" + text
}

// Environ implements [process.World].
func (w World) Environ() []string { return w.environ }

// Lstat implements [process.World]. A folder on which a volume is mounted is a junction, but leads nowhere else.
func (w World) Lstat(path string) (fs.FileInfo, error) {
	info, err := w.Disk.Lstat(path)
	if err == nil && info.Mode().Type() == fs.ModeSymlink {
		if target, _ := w.Readlink(path); strings.HasPrefix(target, "/dev/disk/Volume{") {
			return windisk.AsFolder(info), nil
		}
	}
	return info, err
}

// Readlink implements [process.World].
func (w World) Readlink(path string) (string, error) {
	target, err := w.native.Readlink(w.Paths.Native(path))
	if target = fspath.FromWindows(target); strings.HasPrefix(target, "/") && fspath.Volume(target) == "" && !fspath.IsDevice(target) {
		target = fspath.Volume(path) + target
	}
	return target, err
}

// ReadFile implements [process.World].
func (w World) ReadFile(path string, limit int64) ([]byte, error) {
	if !w.MayOpen(path) {
		return nil, fs.ErrNotExist
	}
	return w.native.ReadFile(w.Paths.Native(path), limit)
}

// Confidential implements [process.World].
func (w World) Confidential(path string) bool {
	return w.MayOpen(path) && w.native.Confidential(w.Paths.Native(path))
}

// Git implements [process.World].
func (w World) Git(dir string, args ...string) (string, error) {
	if !w.MayOpen(dir) {
		return "", fs.ErrNotExist
	}
	if dir == "/" {
		dir = fspath.Volume(w.Paths.Mounts.Root) // Git's own folder is only a guess, and may not be there
	}
	converted := make([]string, len(args))
	for i, arg := range args {
		converted[i] = w.convertArgument(arg)
	}
	output, err := w.native.Git(w.Paths.Native(dir), converted...)
	if args[0] == "rev-parse" || args[0] == "worktree" || slices.Contains(args, "--type=path") {
		output = convertOutput(output)
	}
	return output, err
}

// convertArgument spells a path on a drive as Git Bash does for a Windows program, also after a pathspec's magic.
func (w World) convertArgument(arg string) string {
	magic := ""
	if strings.HasPrefix(arg, ":(") {
		end := strings.IndexByte(arg, ')') + 1
		magic, arg = arg[:end], arg[end:]
	}
	if path := w.Paths.ToSlash(arg); strings.HasPrefix(arg, "/") && fspath.Volume(path) != "" {
		arg = fspath.Windows.ToSlash(fspath.ToWindows(path))
	}
	return magic + arg
}

// convertOutput converts the records that are a path, or "worktree" and a path.
func convertOutput(output string) string {
	end := "\n"
	if strings.Contains(output, "\x00") {
		end = "\x00"
	}
	records := strings.Split(output, end)
	for i, record := range records {
		if path := strings.TrimPrefix(record, "worktree "); fspath.Windows.IsAbs(path) {
			records[i] = record[:len(record)-len(path)] + fspath.FromWindows(path)
		}
	}
	return strings.Join(records, end)
}
