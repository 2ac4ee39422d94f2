package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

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
