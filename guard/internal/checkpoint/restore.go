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
	"strings"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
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
		modes[string(folder.Path)] = folder.Mode & modeBits
	}
	for _, n := range slices.Collect(maps.Values(nodes)) {
		for dir := filepath.Dir(n.path); !n.absent && !present.isFolder(dir); dir = filepath.Dir(dir) {
			if above, ok := nodes[dir]; ok && !above.absent {
				break
			}
			info, _ := present.lstat(dir)
			if info != nil && (dir == project || !fspath.POSIX.Within(dir, project)) {
				return nil, fmt.Errorf("%s was a folder and is now a symlink or a file: move it away first", dir)
			}
			nodes[dir] = node{path: dir, mode: fs.ModeDir | cmp.Or(modes[dir], 0o755)}
		}
	}
	var changes []change
	removed := map[string]bool{}
	// Go backward, because a folder is removed only if all its contents are.
	for _, path := range slices.Backward(slices.SortedFunc(maps.Keys(nodes), comparePaths)) {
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

// comparePaths sorts a folder directly before its contents.
func comparePaths(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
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
	if !ok && path != "/" {
		info, _ := known.lstat(path)
		is = info != nil && info.IsDir()
		known[path] = is
	}
	return is || path == "/"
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
	case c.now.Mode()&modeBits != c.mode&modeBits:
		return true
	case c.mode.IsDir():
		return false
	case c.blob != nil:
		return !workspace.HasContent(c.path, c.blob.Object)
	}
	return c.now.Size() != c.content.Size() || !sameContent(c.path, rewound(c.content))
}

func sameContent(path string, saved *io.SectionReader) bool {
	file, err := openFile(path)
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

// A restorer writes files through an open handle on their folder, so that a symlink cannot redirect the write.
type restorer struct {
	folder *os.Root
	// originalMode is set if the open folder was read-only. It is made writable until leave.
	originalMode fs.FileMode
	// temp is the name under which a file is written before it is renamed into place.
	temp string
	// blobs is the scratch folder that checkOutBlobs has filled.
	blobs string
}

func restoreFiles(changes []change, temp, blobs string) error {
	r := &restorer{temp: temp, blobs: blobs}
	defer r.leave()
	for _, c := range changes {
		if !c.absent {
			if err := r.inFolder(c, r.put); err != nil {
				return err
			}
		}
	}
	// Set a folder's mode, or remove it, after its contents.
	for _, c := range slices.Backward(changes) {
		if c.absent || c.mode.IsDir() {
			err := r.inFolder(c, r.finish)
			alreadyGone := c.absent && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotFolder))
			if err != nil && !alreadyGone {
				return err
			}
		}
	}
	return nil
}

var errNotFolder = errors.New("its folder has become a symlink or a file")

func (r *restorer) inFolder(c change, step func(name string, c change) error) error {
	err := r.enter(filepath.Dir(c.path))
	if err == nil {
		err = step(filepath.Base(c.path), c)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	return nil
}

func (r *restorer) enter(dir string) error {
	if r.folder != nil && r.folder.Name() == dir {
		return nil
	}
	r.leave()
	if !(realPaths{}).isFolder(dir) {
		return errNotFolder
	}
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	// Check again, in case the folder was replaced by a symlink before it was opened.
	opened, err := folder.Stat(".")
	named, _ := realPaths{}.lstat(dir)
	if err != nil || !os.SameFile(opened, named) {
		return errors.Join(errNotFolder, folder.Close())
	}
	r.folder, r.originalMode = folder, 0
	if mode := opened.Mode() & modeBits; mode&0o200 == 0 && folder.Chmod(".", mode|0o200) == nil {
		r.originalMode = mode
	}
	return nil
}

func (r *restorer) leave() {
	if r.folder != nil {
		if r.originalMode != 0 {
			_ = r.folder.Chmod(".", r.originalMode)
		}
		_ = r.folder.Close()
		r.folder = nil
	}
}

func (r *restorer) put(name string, c change) error {
	if c.mode.IsDir() {
		return r.putFolder(name, c)
	}
	// An interrupted undo may have left the temporary file behind.
	if err := r.folder.Remove(r.temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := r.writeTemp(c)
	if err == nil && c.replacesFolder() {
		err = r.folder.RemoveAll(name)
	}
	if err == nil {
		err = r.folder.Rename(r.temp, name)
	}
	if err != nil {
		_ = r.folder.Remove(r.temp)
	}
	return err
}

func (r *restorer) putFolder(name string, c change) error {
	if c.now != nil && c.now.IsDir() {
		return r.folder.Chmod(name, c.mode&modeBits|0o700)
	}
	if c.now != nil {
		if err := r.folder.Remove(name); err != nil {
			return err
		}
	}
	if err := r.folder.Mkdir(name, c.mode.Perm()|0o700); err != nil {
		return err
	}
	r.chown(name, c)
	return nil
}

func (r *restorer) writeTemp(c change) error {
	if c.mode.Type() == fs.ModeSymlink {
		defer r.chown(r.temp, c)
		return r.folder.Symlink(c.target, r.temp)
	}
	var content io.Reader
	if c.content != nil {
		content = rewound(c.content)
	} else {
		checkedOut, err := openFile(filepath.Join(r.blobs, c.path))
		if err != nil {
			return err
		}
		defer checkedOut.Close()
		content = checkedOut
	}
	file, err := r.folder.OpenFile(r.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	r.chown(r.temp, c)
	return errors.Join(err, file.Chmod(c.mode&modeBits), file.Close())
}

// chown restores a path's owner. A failure is ignored, since the content matters more.
func (r *restorer) chown(name string, c change) {
	if c.owner != nil && *c.owner != (owner{os.Geteuid(), os.Getegid()}) {
		_ = r.folder.Lchown(name, c.owner.uid, c.owner.gid)
	}
}

func (r *restorer) finish(name string, c change) error {
	if c.absent {
		return r.folder.Remove(name)
	}
	return r.folder.Chmod(name, c.mode&modeBits)
}
