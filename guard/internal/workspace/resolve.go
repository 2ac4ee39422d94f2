package workspace

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/progent-guard/guard/internal/spelling"
)

// Resolve resolves the symlinks in the longest existing prefix of an absolute path, and spells that as the disk does.
func Resolve(path string) string { return spelling.OnHost().Path(followLinks(path)) }

func followLinks(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

// Resolve is [Resolve] on top of the workspace's caches, so that a folder that paths share is looked up once.
func (w *Workspace) Resolve(path string) string {
	resolved, _ := w.resolved.Get(path, func(path string) (string, error) {
		path = filepath.Clean(path)
		parent := filepath.Dir(path)
		if parent == path {
			return followLinks(path), nil // which spells a drive's letter
		}
		parent = w.Resolve(parent)
		inParent := filepath.Join(parent, w.Speller.Name(parent, filepath.Base(path)))
		if info, err := w.CachedLstat(inParent); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return Resolve(path), nil
		}
		return inParent, nil
	})
	return resolved
}

// CachedLstat is for the analysis and the rules, which ask about the same few paths many times.
func (w *Workspace) CachedLstat(path string) (fs.FileInfo, error) { return w.stats.Get(path, os.Lstat) }

// cachedDisk implements [spelling.Disk].
type cachedDisk struct{ *Workspace }

func (d cachedDisk) Lstat(path string) (fs.FileInfo, error) { return d.CachedLstat(path) }

// Forget has [Workspace.Resolve] and [Workspace.CachedLstat] look again, so that they see a new folder.
// What is known of repositories and of spellings stays.
func (w *Workspace) Forget() { w.stats, w.resolved = nil, nil }
