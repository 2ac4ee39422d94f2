package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// matches returns the existing files that match a watched path, whose last element may be a glob.
func matches(watched string) (paths []string) {
	dir, pattern := filepath.Split(watched)
	if !strings.Contains(pattern, "*") {
		if exists(watched) {
			return []string{watched}
		}
		return nil
	}
	entries, _ := os.ReadDir(dir) // usually the folder does not exist
	for _, entry := range entries {
		if matchesWatched(watched, dir+entry.Name()) {
			paths = append(paths, dir+entry.Name())
		}
	}
	return paths
}

func matchesWatched(watched, path string) bool {
	matched, _ := filepath.Match(filepath.Base(watched), filepath.Base(path))
	return matched && filepath.Dir(watched) == filepath.Dir(path)
}

// A presence remembers which paths exist, for a run of questions about paths whose folders are mostly missing.
type presence struct {
	lstat func(string) (fs.FileInfo, error)
	known map[string]bool
}

func newPresence(lstat func(string) (fs.FileInfo, error)) presence {
	return presence{lstat, map[string]bool{}}
}

func (p presence) has(path string) bool {
	found, known := p.known[path]
	if !known {
		parent := filepath.Dir(path)
		if found = parent == path; !found && p.has(parent) {
			_, err := p.lstat(path)
			found = err == nil
		}
		p.known[path] = found
	}
	return found
}

// matches is [matches] with what is remembered.
func (p presence) matches(watched string) []string {
	if dir, name := filepath.Split(watched); !p.has(filepath.Clean(dir)) || !strings.Contains(name, "*") && !p.has(watched) {
		return nil
	}
	return matches(watched)
}
