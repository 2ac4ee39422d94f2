//go:build linux

package helper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A mount is a region that is ready to be attached.
type mount struct {
	step
	isDir bool
	// tree is a copy of what the path held before anything was changed. A hidden path has none.
	tree int
}

// applyMounts lays the regions over this process's own view of the file system.
func applyMounts(s Setup) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot mount in a user namespace: %w", err)
	}
	mounts, err := copyRegions(s[1:])
	if err != nil {
		return err
	}
	// A path that is a mount point anywhere in the namespace cannot be renamed or removed. Pins are mounted
	// first, so that the regions cover them: a visible mount point would stop files being moved across it.
	for _, path := range s.args(Pin) {
		if err := mountAt(path, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return &fs.PathError{Op: "pin", Path: path, Err: err}
		}
	}
	if s[0].op != Writable {
		if err := restrict(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, 0); err != nil {
			return fmt.Errorf("cannot make the file system read-only: %w", err)
		}
	}
	var covers []string
	for _, m := range mounts {
		if err := m.attach(covers); err != nil {
			return &fs.PathError{Op: "mount", Path: m.arg, Err: err}
		}
		if m.op == Hide && m.isDir {
			covers = append(covers, m.arg)
		}
	}
	for _, path := range s.args(Stub) {
		if err := makeNode(path, unix.S_IFSOCK); err != nil && !errors.Is(err, fs.ErrExist) {
			return &fs.PathError{Op: "hide", Path: path, Err: err}
		}
	}
	for _, path := range covers {
		if err := closeCover(path); err != nil {
			return &fs.PathError{Op: "hide", Path: path, Err: err}
		}
	}
	for pair := range slices.Chunk(s.args(Link), 2) {
		if err := mountAt(pair[1], pair[0]); err != nil {
			return &fs.PathError{Op: "mount", Path: pair[0], Err: err}
		}
	}
	for pair := range slices.Chunk(s.args(Overlay), 2) {
		if err := overlay(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// copyRegions prepares a mount for each region. It skips paths that were removed after the plan was made.
func copyRegions(s Setup) (mounts []mount, err error) {
	for _, one := range s {
		if one.op != Writable && one.op != ReadOnly && one.op != Hide {
			continue
		}
		m := mount{step: one}
		if err := m.copy(); err == nil {
			mounts = append(mounts, m)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, &fs.PathError{Op: "mount", Path: one.arg, Err: err}
		}
	}
	return mounts, nil
}

func (m *mount) copy() error {
	// Another confined command could have put a symlink into the path since the plan was made.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	at, err := unix.Openat2(unix.AT_FDCWD, m.arg, &how)
	if err != nil {
		return err
	}
	defer unix.Close(at)
	var stat unix.Stat_t
	if err := unix.Fstat(at, &stat); err != nil {
		return err
	}
	if m.isDir = stat.Mode&unix.S_IFMT == unix.S_IFDIR; m.op == Hide {
		return nil
	}
	if m.tree, err = cloneTree(at, ""); err != nil || m.op == Writable {
		return err
	}
	return restrict(m.tree, "", unix.AT_RECURSIVE, 0)
}

// attach mounts the region. covers are the empty file systems that hide folders so far.
func (m mount) attach(covers []string) (err error) {
	if m.op != Hide && len(covers) > 0 && isMissing(m.arg) {
		// The path is visible inside a hidden folder, so it needs a mount point there.
		if m.isDir {
			err = os.MkdirAll(m.arg, 0o700)
		} else {
			err = makeNode(m.arg, unix.S_IFREG)
		}
	}
	switch {
	case err != nil:
		return err
	case m.op != Hide:
		return moveTree(m.tree, m.arg)
	case m.isDir:
		return unix.Mount("guard", m.arg, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "mode=0700")
	}
	// Hide a file under /dev/null on a nodev mount, which not even root can open.
	null, err := cloneTree(unix.AT_FDCWD, os.DevNull)
	if err != nil {
		return err
	}
	if err := restrict(null, "", 0, unix.MOUNT_ATTR_NODEV); err != nil {
		return err
	}
	return moveTree(null, m.arg)
}

// closeCover makes the file system that hides a folder read-only, and also unreadable if it is empty.
func closeCover(dir string) error {
	if entries, err := os.ReadDir(dir); err != nil || len(entries) == 0 {
		if err := unix.Chmod(dir, 0); err != nil {
			return err
		}
	}
	return restrict(unix.AT_FDCWD, dir, 0, 0)
}

// overlay mounts a read-only file with the given text over a file.
func overlay(file, text string) error {
	dir := filepath.Dir(file)
	// The folder is mounted again over the scratch file system, since unmounting that would wait for the kernel.
	folder, err := cloneTree(unix.AT_FDCWD, dir)
	if err != nil {
		return &fs.PathError{Op: "mount", Path: dir, Err: err}
	}
	if err := unix.Mount("guard", dir, "tmpfs", 0, "mode=0700"); err != nil {
		return &fs.PathError{Op: "mount", Path: dir, Err: err}
	}
	if err := os.WriteFile(file, []byte(text), 0o444); err != nil {
		return err
	}
	tree, err := cloneTree(unix.AT_FDCWD, file)
	if err == nil {
		err = errors.Join(restrict(tree, "", 0, 0), moveTree(folder, dir), moveTree(tree, file))
	}
	if err != nil {
		return &fs.PathError{Op: "mount", Path: file, Err: err}
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return err != nil
}

// mountAt shows one path at another. It follows no symlink at the end of either.
func mountAt(from, to string) error {
	tree, err := cloneTree(unix.AT_FDCWD, from)
	if err != nil {
		return err
	}
	return moveTree(tree, to)
}

func makeNode(path string, kind uint32) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return unix.Mknod(path, kind, 0)
}

func cloneTree(at int, path string) (int, error) {
	const lookup = unix.AT_RECURSIVE | unix.AT_EMPTY_PATH | unix.AT_SYMLINK_NOFOLLOW
	return unix.OpenTree(at, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|lookup)
}

func moveTree(tree int, to string) error {
	defer unix.Close(tree)
	return unix.MoveMount(tree, "", unix.AT_FDCWD, to, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// restrict makes a mount read-only, and sets any further attributes.
func restrict(at int, path string, flags uint, more uint64) error {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | more}
	return unix.MountSetattr(at, path, flags|unix.AT_EMPTY_PATH, &attr)
}
