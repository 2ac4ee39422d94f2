package checkpoint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// A change is a path whose present state differs from its node.
type change struct {
	node
	// now is the present state, or nil if the path is missing. A path behind a symlink counts as missing.
	now fs.FileInfo
}

func (c change) replacesFolder() bool {
	return c.now != nil && c.now.IsDir() && !c.absent && !c.mode.IsDir()
}

// planFiles returns the changes needed to restore nodes, each folder directly before its contents.
func planFiles(saved manifest, nodes map[string]node) ([]change, error) {
	present, project := realPaths{}, string(saved.Project)
	modes := map[string]fs.FileMode{}
	for _, folder := range saved.Parents {
		modes[string(folder.Path)] = folder.Mode & restore.ModeBits
	}
	for _, n := range slices.Collect(maps.Values(nodes)) {
		for dir := filepath.Dir(n.path); !n.absent && !present.isFolder(dir); dir = filepath.Dir(dir) {
			if above, ok := nodes[dir]; ok && !above.absent {
				break
			}
			info, _ := present.lstat(dir)
			if info != nil && (dir == project || !system.Paths().Within(dir, project)) {
				return nil, fmt.Errorf("%s was a folder and is now a symlink or a file: move it away first", dir)
			}
			nodes[dir] = node{path: dir, mode: fs.ModeDir | cmp.Or(modes[dir], 0o755)}
		}
	}
	var changes []change
	removed := map[string]bool{}
	// Go backward, because a folder is removed only if all its contents are.
	for _, path := range slices.Backward(slices.SortedFunc(maps.Keys(nodes), restore.ComparePaths)) {
		now, err := present.lstat(path)
		if err != nil {
			return nil, err
		}
		c := change{nodes[path], now}
		if c.needed(removed) {
			changes = append(changes, c)
			removed[path] = c.absent
		}
	}
	slices.Reverse(changes)
	return changes, nil
}

// realPaths examines paths without following a symlink in any element. It caches which paths are folders.
type realPaths map[string]bool

func (known realPaths) lstat(path string) (fs.FileInfo, error) {
	if !known.isFolder(filepath.Dir(path)) {
		return nil, nil
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

func (known realPaths) isFolder(path string) bool {
	is, ok := known[path]
	isRoot := filepath.Dir(path) == path
	if !ok && !isRoot {
		info, _ := known.lstat(path)
		is = info != nil && info.IsDir()
		known[path] = is
	}
	return is || isRoot
}

// needed reports whether the path differs from its node. removed holds the paths that the undo removes.
func (c change) needed(removed map[string]bool) bool {
	switch {
	case c.now == nil:
		return !c.absent
	case c.absent && c.now.IsDir():
		entries, err := os.ReadDir(c.path)
		return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			return !removed[filepath.Join(c.path, entry.Name())]
		})
	case c.absent, c.now.Mode().Type() != c.mode.Type():
		return true
	case c.mode.Type() == fs.ModeSymlink:
		target, err := os.Readlink(c.path)
		return err != nil || target != c.target
	case c.now.Mode()&restore.ModeBits != c.mode&restore.ModeBits:
		return true
	case c.mode.IsDir():
		return false
	case c.blob != nil:
		return !workspace.HasContent(c.path, c.blob.Object)
	}
	return c.now.Size() != c.content.Size() || !sameContent(c.path, rewound(c.content))
}

func sameContent(path string, saved *io.SectionReader) bool {
	file, err := system.OpenNoFollow(path)
	if err != nil {
		return false
	}
	defer file.Close()
	size := min(saved.Size(), bufferSize)
	ours, theirs := make([]byte, size), make([]byte, size)
	for {
		n, err := saved.Read(ours)
		if n == 0 {
			return errors.Is(err, io.EOF)
		}
		if _, err := io.ReadFull(file, theirs[:n]); err != nil || !bytes.Equal(ours[:n], theirs[:n]) {
			return false
		}
	}
}

// restoreFiles applies the changes. blobs is the scratch folder that checkOutBlobs has filled.
func restoreFiles(changes []change, temp, blobs string) error {
	files := make([]restore.File, len(changes))
	for i, c := range changes {
		open := func() (io.ReadCloser, error) {
			if c.content == nil {
				return system.OpenNoFollow(inScratch(blobs, c.path))
			}
			return io.NopCloser(rewound(c.content)), nil
		}
		files[i] = restore.File{Path: c.path, Absent: c.absent, Mode: c.mode, Target: c.target, Open: open, Owner: c.owner}
	}
	return restore.Apply(files, temp)
}
