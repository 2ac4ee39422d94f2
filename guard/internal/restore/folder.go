package restore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	ownerAll    fs.FileMode = 0o700
	ownerSearch fs.FileMode = 0o100
	parentMode  fs.FileMode = 0o755
)

var errNotFolder = errors.New("its folder has become a symlink or a file")

// A cursor holds one folder open for writing. While it is there, that folder and those above it have the
// permissions that their owner needs.
type cursor struct {
	folder *os.Root
	// unlocked are the folders whose modes it has changed, in that order.
	unlocked []unlockedFolder
}

type unlockedFolder struct {
	path     string
	original fs.FileMode
}

// enter opens dir. It fails if any element of the path is a symlink.
func (c *cursor) enter(dir string) error {
	if c.folder != nil && c.folder.Name() == dir {
		return nil
	}
	c.leave(dir)
	named, err := c.reach(dir, ownerAll)
	if err != nil {
		return err
	}
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	// The folder may have been replaced by a symlink before it was opened.
	if opened, err := folder.Stat("."); err != nil || !os.SameFile(opened, named) {
		return errors.Join(errNotFolder, folder.Close())
	}
	// So may one above it, before the folder was examined.
	if again, err := c.reach(dir, ownerAll); err != nil || !os.SameFile(again, named) {
		return errors.Join(errNotFolder, folder.Close())
	}
	c.folder = folder
	return nil
}

// enterOrMake is like enter, but makes the folders that are missing.
func (c *cursor) enterOrMake(dir string) error {
	if err := c.enter(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := c.enterOrMake(filepath.Dir(dir)); err != nil {
		return err
	}
	name := filepath.Base(dir)
	if err := c.folder.Mkdir(name, parentMode); err != nil {
		return err
	}
	if err := c.folder.Chmod(name, parentMode); err != nil { // whatever the umask
		return err
	}
	return c.enter(dir)
}

// reach checks that dir and all above it are folders, and gives the owner the needed permissions on dir.
func (c *cursor) reach(dir string, needed fs.FileMode) (fs.FileInfo, error) {
	if parent := filepath.Dir(dir); parent != dir {
		if _, err := c.reach(parent, ownerSearch); err != nil {
			return nil, err
		}
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, errNotFolder
	}
	uid, _ := system.Owner(info)
	mode, own := info.Mode()&ModeBits, system.ModesGuardAccess && uid == os.Geteuid()
	if own && mode&needed != needed && os.Chmod(dir, mode|needed) == nil {
		c.unlocked = append(c.unlocked, unlockedFolder{dir, mode})
	}
	return info, nil
}

// leave closes the folder, and puts back the modes of those that are not on the way to next.
func (c *cursor) leave(next string) {
	if c.folder != nil {
		_ = c.folder.Close()
		c.folder = nil
	}
	for i, folder := range slices.Backward(c.unlocked) {
		if next == "" || !system.Paths().Within(next, folder.path) {
			_ = os.Chmod(folder.path, folder.original)
			c.unlocked = slices.Delete(c.unlocked, i, i+1)
		}
	}
}

// RemoveTree removes what is at a path, with all its contents. The path is as in a [File].
func RemoveTree(path string) error {
	var c cursor
	defer c.leave("")
	if err := c.enter(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return removeTree(c.folder, filepath.Base(path))
}

// removeTree removes a folder with its contents, even if some of its folders are read-only or unreadable.
func removeTree(parent *os.Root, name string) error {
	if err := parent.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	unlockTree(parent, name)
	return parent.RemoveAll(name)
}

// unlockTree ignores errors, since the removal that follows reports them.
func unlockTree(parent *os.Root, name string) {
	_ = system.Chmod(parent, name, ownerAll)
	folder, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer folder.Close()
	entries, _ := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlockTree(folder, entry.Name())
		}
	}
}
