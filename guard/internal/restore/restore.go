// Package restore writes files, symlinks and folders back to a saved state.
//
// [Apply] works through an open handle on each folder, so that a symlink cannot redirect a write (folder.go). It
// writes each file under a temporary name and renames it into place, so a file is always whole, and an
// interrupted run can be repeated. The caller decides what to restore, and saves what will be overwritten.
package restore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/system"
)

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".guard-undo-"

// ModeBits are the bits of a mode that are restored, besides the type.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// A File is the state that a path is to be restored to.
type File struct {
	// Path is absolute and clean, and has no symlink above its last element.
	Path string
	// Absent says that the path is removed. A folder that is not empty is left alone.
	Absent bool
	// Mode has the type and the permissions.
	Mode fs.FileMode
	// Target is where a symlink points.
	Target string
	// Open returns a regular file's content. If it is nil, the file keeps its content and only the mode is set.
	Open func() (io.ReadCloser, error)
	// Owner, if set, is given to what is created, where the system permits it.
	Owner *Owner
}

// An Owner is a user and a group.
type Owner struct{ UID, GID int }

// ComparePaths sorts a folder directly before its contents.
func ComparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case os.IsPathSeparator(a[i]):
			return -1
		case os.IsPathSeparator(b[i]):
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// Apply restores files, given in any order, and stops at the first error. A file or symlink replaces a folder with
// all its contents. A missing parent that is not listed is made with mode 0755.
//
// temp is the name under which each file is written in its folder. It should start with [TempPrefix], and be the
// same when an interrupted run is repeated, so that a leftover is removed.
func Apply(files []File, temp string) error {
	for _, f := range files {
		if !filepath.IsAbs(f.Path) || filepath.Clean(f.Path) != f.Path || filepath.Dir(f.Path) == f.Path {
			return fmt.Errorf("bad path %q", f.Path)
		}
	}
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b File) int { return ComparePaths(a.Path, b.Path) })
	r := &restorer{temp: temp}
	defer r.leave("")
	files, err := r.clearRespelled(files)
	if err != nil {
		return err
	}
	// Links come last, since Windows makes one kind for a target that is a folder, and another for a file.
	for _, links := range []bool{false, true} {
		for _, f := range files {
			if f.Absent || links != (f.Mode.Type() == fs.ModeSymlink) {
				continue
			}
			if err := r.put(f); err != nil {
				return fmt.Errorf("%s: %w", f.Path, err)
			}
		}
	}
	// Set a folder's mode, or remove it, after its contents.
	for _, f := range slices.Backward(files) {
		var err error
		switch {
		case f.Absent:
			err = r.remove(f.Path)
		case f.Mode.IsDir():
			err = r.setMode(f)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return nil
}

type restorer struct {
	cursor
	temp string
}

func (r *restorer) put(f File) error {
	if f.Mode.IsRegular() && f.Open == nil {
		return r.setMode(f)
	}
	if err := r.enterOrMake(filepath.Dir(f.Path)); err != nil {
		return err
	}
	name := filepath.Base(f.Path)
	now, err := r.folder.Lstat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if f.Mode.IsDir() {
		return r.putFolder(name, f, now)
	}
	// An interrupted run may have left the temporary file behind.
	if err := r.folder.Remove(r.temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = r.writeTemp(f)
	if err == nil && now != nil && now.IsDir() {
		err = removeTree(r.folder, name)
	}
	if err == nil {
		err = system.Replace(r.folder, r.temp, name)
	}
	if err != nil {
		_ = r.folder.Remove(r.temp)
	}
	return err
}

// putFolder makes a folder that is no more open to others than it will be in the end.
func (r *restorer) putFolder(name string, f File, now fs.FileInfo) error {
	switch {
	case now == nil:
	case now.IsDir() && now.Mode()&ModeBits == f.Mode&ModeBits:
		return nil
	case now.IsDir():
		return system.Chmod(r.folder, name, f.Mode&ModeBits|ownerAll)
	default:
		if err := r.folder.Remove(name); err != nil {
			return err
		}
	}
	if err := r.folder.Mkdir(name, f.Mode.Perm()|ownerAll); err != nil {
		return err
	}
	r.chown(name, f.Owner)
	return nil
}

func (r *restorer) writeTemp(f File) error {
	if f.Mode.Type() == fs.ModeSymlink {
		defer r.chown(r.temp, f.Owner)
		return system.Symlink(r.folder, f.Target, r.temp)
	}
	if !f.Mode.IsRegular() {
		return errors.New("only files, symlinks and folders can be restored")
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	file, err := r.folder.OpenFile(r.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return errors.Join(err, content.Close())
	}
	_, err = io.Copy(file, content)
	r.chown(r.temp, f.Owner)
	return errors.Join(err, content.Close(), file.Chmod(f.Mode&ModeBits), file.Close())
}

// chown ignores a failure, since the content matters more.
func (r *restorer) chown(name string, owner *Owner) {
	if owner != nil && *owner != (Owner{os.Geteuid(), os.Getegid()}) {
		_ = r.folder.Lchown(name, owner.UID, owner.GID)
	}
}

func (r *restorer) setMode(f File) error {
	if err := r.enter(filepath.Dir(f.Path)); err != nil {
		return err
	}
	name := filepath.Base(f.Path)
	now, err := r.folder.Lstat(name)
	switch {
	case err != nil:
		return err
	case now.Mode().Type() != f.Mode.Type():
		return errors.New("it has become another kind of file")
	case now.Mode()&ModeBits == f.Mode&ModeBits:
		return nil
	}
	return system.Chmod(r.folder, name, f.Mode&ModeBits)
}

func (r *restorer) remove(path string) error {
	err := r.enter(filepath.Dir(path))
	if err == nil {
		err = r.folder.Remove(filepath.Base(path))
	}
	gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotFolder)
	notEmpty := errors.Is(err, fs.ErrExist)
	if gone || notEmpty {
		return nil
	}
	return err
}
