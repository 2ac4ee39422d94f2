// Package wildcard matches file names as Windows does. There it is each program that expands
// * and ?, not the shell, and only in the last element of a path.
//
// Its functions take and return names as [process.WindowsName] gives them.
package wildcard

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// In reports whether a name has a wildcard.
func In(name string) bool { return strings.ContainsAny(strings.TrimPrefix(name, `\\?\`), "*?") }

// Matcher returns a test of names against a pattern, which ignores case. "*.*" matches names with no dot too,
// and a question mark may match nothing. "*.htm" matches "a.html", by the short name that the file may have.
func Matcher(pattern string) func(name string) bool {
	if !In(pattern) {
		return func(name string) bool { return strings.EqualFold(name, pattern) }
	}
	stem, ending := pattern, ""
	if dot := strings.LastIndexByte(pattern, '.'); dot >= 0 {
		switch extension := pattern[dot+1:]; {
		case strings.Trim(extension, "*?") == "":
			stem, ending = pattern[:dot], `(\.`+translate(extension)+")?"
		case len(extension) == len("htm") && strings.Contains(pattern[:dot], "*"):
			ending = "[^.]*"
		}
	}
	expr, err := regexp.Compile("(?is)^" + translate(stem) + ending + "$")
	return func(name string) bool { return err != nil || expr.MatchString(name) }
}

func translate(pattern string) string {
	return strings.NewReplacer(`\*`, ".*", `\?`, "[^.]?").Replace(regexp.QuoteMeta(pattern))
}

// Existing returns the files and folders that a name matches.
func Existing(p process.Process, name string) (names []string) {
	dir, pattern := path.Split(name)
	entries, _ := process.GlobEntries(p, p.Abs(dir+"."))
	matches := Matcher(pattern)
	for _, entry := range entries {
		if matches(entry.Name()) {
			names = append(names, dir+entry.Name())
		}
	}
	return names
}

// Expand returns what a program takes a name for. A pattern that matches nothing stands for itself,
// since its folder may be out of sight, or be filled first.
func Expand(p process.Process, name string) (names []string) {
	for _, name := range p.Values.Alternatives(name) {
		if In(name) && value.Known(name) {
			names = append(names, value.OrElse(Existing(p, name), name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

// Folders returns a folder and all under it. Where they cannot be listed, an unknown one stands for the rest.
func Folders(p process.Process, root string) []string {
	folders, prefix := []string{root}, strings.TrimRight(root, "/")+"/"
	dir, isLocal := p.Local(root, true)
	complete := isLocal && p.Files.IsDir(dir) && p.Files.Walk(dir, func(name string, mode fs.FileMode) bool {
		if mode.IsDir() {
			folders = append(folders, prefix+name)
		}
		return true
	})
	if !complete || len(folders) > limit.Alternatives/2 {
		return []string{root, prefix + p.Unknown(value.Subpath)}
	}
	return folders
}

// Under returns what a pattern matches in a folder and in all under it.
// Where that cannot be listed, an unknown path stands for the rest.
func Under(p process.Process, root, pattern string) (names []string) {
	prefix, matches := strings.TrimRight(root, "/")+"/", Matcher(pattern)
	dir, isLocal := p.Local(root, true)
	complete := isLocal && value.Known(pattern) && p.Files.IsDir(dir) && p.Files.Walk(dir, func(name string, _ fs.FileMode) bool {
		if matches(path.Base(name)) {
			names = append(names, prefix+name)
		}
		return true
	})
	if !complete || len(names) > limit.Alternatives/2 {
		return append(names[:min(len(names), limit.Unrolled)], prefix+p.Unknown(value.Subpath, pattern))
	}
	return names
}
