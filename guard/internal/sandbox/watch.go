package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/phrase"
)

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
		if matched, _ := filepath.Match(pattern, entry.Name()); matched {
			paths = append(paths, dir+entry.Name())
		}
	}
	return paths
}

// setAside renames the watched paths that the command has created, so that no program loads them.
func (s *Sandbox) setAside(watched []Region, notify Notifier) {
	for _, w := range created(watched) {
		if !exists(w.Path) {
			continue // a symlink above it has been renamed already
		}
		name := phrase.Path(s.ws, w.Path)
		if w.Rule == policyRule {
			// The user may have written it meanwhile, and a policy can only restrict until it is trusted.
			notify("%s was created while this command ran; the user should read it before trusting it", name)
			continue
		}
		path := firstLink(w.Path)
		aside := fmt.Sprintf("%s.set-aside-%d", path, time.Now().UnixNano())
		if err := os.Rename(path, aside); err != nil {
			notify("%s was created against rule %s, and cannot be set aside: %v", name, w.Rule, err)
		} else {
			notify("%s was created against rule %s, and has been set aside as %s", name, w.Rule, phrase.Path(s.ws, aside))
		}
	}
}

// firstLink returns the first symlink in a path, or else the path itself. The path had none when the
// plan was made, and following one would rename a file of the command's choosing.
func firstLink(path string) string {
	for end := 1; end < len(path); end++ {
		if path[end] != '/' {
			continue
		}
		if info, err := os.Lstat(path[:end]); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return path[:end]
		}
	}
	return path
}

func created(watched []Region) (found []Region) {
	for _, w := range watched {
		for _, path := range matches(w.Path) {
			found = append(found, Region{path, w.Access, w.Rule})
		}
	}
	return found
}
