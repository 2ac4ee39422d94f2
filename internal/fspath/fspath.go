// Package fspath compares and takes apart paths, as text.
//
// The style of a path is a value, not a build tag, because one action can involve several: a
// command on Windows may name files on a POSIX host. Nothing here looks at the disk.
//
// # The slash form
//
// The analysis and the rules work in one form on every system: POSIX paths under a single root, with
// what Windows has besides in the places that WSL gives it.
//
//	C:\Users\me, \\?\C:\Users\me   /mnt/c/Users/me
//	\\host\share\x                 /mnt/unc/host/share/x
//	NUL, CON                       /dev/null, /dev/tty
//	\\.\PhysicalDrive0, \\.\C:     /dev/disk/PhysicalDrive0, /dev/disk/C:
//
// So code there may join and split paths at slashes, and a pattern for C:/Windows holds on Windows and
// under WSL alike. On Windows, paths are converted at three edges:
//
//   - A name in a command is converted as it becomes absolute. The style that [GitBash] returns reads every
//     spelling that Git Bash does, and PowerShell and cmd use [FromWindows] on any host.
//   - A question to the disk or to git takes [Style.Native], and its answer [Slashed].
//   - So do the paths in the API of shellparse and rules. Package guard sees only the machine's own paths,
//     whose style is [Host].
package fspath

import (
	"iter"
	"path"
	"runtime"
	"strings"
)

// A Style says how a system spells paths.
type Style struct {
	// Separator divides the elements of a clean path. A slash is accepted in every style.
	Separator byte
	// Volumes reports that a root is a drive (C:\) or a share (\\host\share\), not a lone separator.
	Volumes bool
	// IgnoresCase reports that names which differ only in case are the same file.
	IgnoresCase bool
	// Mounts is set for the slash form on a Windows machine, which also reads Windows' spellings.
	Mounts *Mounts
}

// The styles of the usual file systems.
var (
	POSIX   = Style{Separator: '/'}
	MacOS   = Style{Separator: '/', IgnoresCase: true}
	Windows = Style{Separator: '\\', Volumes: true, IgnoresCase: true}
)

// Host returns the style of the system that guard runs on. Outside Windows it does not ignore case:
// that depends on the disk, and package spelling finds it out.
func Host() Style {
	if runtime.GOOS == "windows" {
		return Windows
	}
	return POSIX
}

// Fold returns the spelling that all names of the same file share.
func (s Style) Fold(name string) string {
	if s.IgnoresCase {
		return strings.ToLower(name)
	}
	return name
}

// Root returns the root that p starts with, or "" if p is relative.
func (s Style) Root(p string) string {
	if s.OnWindows() {
		return POSIX.Root(s.ToSlash(p))
	}
	volume := s.volume(p)
	switch {
	case s.Volumes && volume == "":
		return ""
	case len(p) > len(volume) && s.isSeparator(p[len(volume)]), len(volume) > len("C:"):
		return s.FromSlash(volume) + string(s.Separator)
	}
	return ""
}

// IsAbs reports whether p starts at a root.
func (s Style) IsAbs(p string) bool { return s.Root(p) != "" }

// IsRoot reports whether a clean path is a root.
func (s Style) IsRoot(p string) bool { return p != "" && p == s.Root(p) }

// HasSeparator reports whether p is more than a bare name.
func (s Style) HasSeparator(p string) bool { return strings.Contains(s.ToSlash(p), "/") }

// Clean returns the shortest spelling of p, as [path.Clean] does.
func (s Style) Clean(p string) string { return s.lexical(p, path.Clean) }

// Dir returns all but the last element of p. A root is its own parent.
func (s Style) Dir(p string) string { return s.lexical(p, path.Dir) }

// Base returns the last element of p.
func (s Style) Base(p string) string {
	return s.FromSlash(path.Base(s.ToSlash(p[len(s.volume(p)):])))
}

// Join joins the elements that are not empty, and cleans the result.
func (s Style) Join(elements ...string) string {
	for i, element := range elements {
		if s.OnWindows() && element == "/" { // two slashes would start a share
			return s.Clean("/" + strings.TrimLeft(strings.Join(elements[i+1:], "/"), "/"))
		}
		if element != "" {
			return s.Clean(strings.Join(elements[i:], string(s.Separator)))
		}
	}
	return ""
}

// Rel returns what is left of p under dir, which is "" for dir itself. Both are clean.
// Nothing lies under an empty dir.
func (s Style) Rel(p, dir string) (rel string, ok bool) {
	if dir == "" || len(p) < len(dir) {
		return "", false
	}
	if start := p[:len(dir)]; start != dir && (!s.IgnoresCase || !strings.EqualFold(start, dir)) {
		return "", false
	}
	rel = p[len(dir):]
	switch {
	case rel == "" || dir[len(dir)-1] == s.Separator:
		return rel, true
	case rel[0] == s.Separator:
		return rel[1:], true
	}
	return "", false
}

// Within reports whether p is dir or lies under it. Both are clean.
func (s Style) Within(p, dir string) bool {
	_, ok := s.Rel(p, dir)
	return ok
}

// Upward yields a clean path and then each folder above it. For an absolute path the last is its root.
func (s Style) Upward(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(p) {
			parent := s.Dir(p)
			if parent == p {
				return
			}
			p = parent
		}
	}
}

// ToSlash returns p with slashes for separators. In the style of [GitBash], that is its slash form.
func (s Style) ToSlash(p string) string {
	if s.OnWindows() {
		return s.Mounts.read(p)
	}
	if s.Separator == '/' {
		return p
	}
	return strings.ReplaceAll(p, string(s.Separator), "/")
}

// FromSlash returns p with the style's separator for slashes.
func (s Style) FromSlash(p string) string {
	if s.Separator == '/' {
		return p
	}
	return strings.ReplaceAll(p, "/", string(s.Separator))
}

func (s Style) isSeparator(c byte) bool { return c == '/' || c == s.Separator }

// lexical applies a function of package path to the part of p after its volume.
func (s Style) lexical(p string, apply func(string) string) string {
	volume := s.volume(p)
	rest := s.ToSlash(p[len(volume):])
	if rest == "" && len(volume) > len("C:") {
		rest = "/"
	}
	return s.FromSlash(volume + apply(rest))
}

// volume returns the drive or the share that p starts with.
func (s Style) volume(p string) string {
	switch {
	case !s.Volumes || len(p) < 2:
		return ""
	case p[1] == ':':
		return p[:2]
	case s.isSeparator(p[0]) && s.isSeparator(p[1]):
		if parts := strings.SplitN(s.ToSlash(p[2:]), "/", 3); len(parts) > 1 && parts[0] != "" && parts[1] != "" {
			return p[:len(`\\`)+len(parts[0])+1+len(parts[1])]
		}
	}
	return ""
}
