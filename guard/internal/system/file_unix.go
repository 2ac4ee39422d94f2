//go:build unix

package system

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/internal/lazy"
)

// OpenFile is like [os.OpenFile], but does not block on a FIFO. The file may be renamed or removed while it is open.
func OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	// Without O_NONBLOCK, package os also spends four system calls on setting and clearing it.
	return os.OpenFile(path, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, perm)
}

// OpenNoFollow opens a file for reading. It neither follows a symlink nor blocks on a FIFO, in case one has
// replaced the file.
func OpenNoFollow(path string) (*os.File, error) {
	return OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
}

// CreateUnnamed creates a file in dir, or in the temp folder if that is empty, which is gone once it is closed.
func CreateUnnamed(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "guard-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Rename is like [os.Rename], and also replaces a file that is open.
func Rename(from, to string) error { return os.Rename(from, to) }

// Replace renames an entry of a folder over a file or a link, even one that is read-only.
func Replace(folder *os.Root, from, to string) error { return folder.Rename(from, to) }

// Chmod sets the mode of an entry of a folder.
func Chmod(folder *os.Root, name string, mode fs.FileMode) error { return folder.Chmod(name, mode) }

// Symlink makes a link in a folder.
func Symlink(folder *os.Root, target, name string) error { return folder.Symlink(target, name) }

// SyncFile waits until a file's content has reached the disk.
func SyncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncFolder waits until the names in a folder have reached the disk.
func SyncFolder(dir string) error { return SyncFile(dir) }

// Map returns a part of a file, which is valid until release is called. The file may be closed and removed meanwhile.
func Map(file *os.File, offset, length int64) (data []byte, release func(), err error) {
	skip := offset % int64(os.Getpagesize())
	data, err = syscall.Mmap(int(file.Fd()), offset-skip, int(skip+length), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return nil, nil, &fs.PathError{Op: "map", Path: file.Name(), Err: err}
	}
	return data[skip:], func() { _ = syscall.Munmap(data) }, nil
}

// Describe returns the details of what is at a path. It does not follow a symlink.
func Describe(path string) (Details, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return Details{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	//nolint:unconvert // the type of Nlink differs between systems
	return Details{ID: stat.Ino, Links: uint64(stat.Nlink), Used: stat.Blocks * 512}, nil
}

// Owner returns the user and the group of a file.
func Owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// ModesGuardAccess reports that a mode can keep a file's owner out, and says whether a file is executable.
const ModesGuardAccess = true

// CheckReadable fails if this process may not read a file, or list and enter a folder.
func CheckReadable(path string, isFolder bool) error {
	needed := uint32(unix.R_OK)
	if isFolder {
		needed |= unix.X_OK
	}
	if err := unix.Access(path, needed); err != nil {
		return &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return nil
}

var umask = lazy.Value[fs.FileMode]{Make: func() fs.FileMode {
	const strictest = 0o077 // in case another goroutine creates a file meanwhile
	mask := syscall.Umask(strictest)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}}

// CreatedMode returns the permissions of a file that is created with perm.
func CreatedMode(perm fs.FileMode) fs.FileMode { return perm &^ umask.Get() }

// IsDiskFull reports whether an error says that a disk or a quota has no room.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// IsDiskReadOnly reports whether an error says that a whole disk cannot be written to.
func IsDiskReadOnly(err error) bool { return errors.Is(err, syscall.EROFS) }

func tryLock(file *os.File, kind LockKind) error {
	how := syscall.LOCK_SH
	if kind == Exclusive {
		how = syscall.LOCK_EX
	}
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrBusy
	}
	return err
}

func unlock(fd uintptr) { _ = syscall.Flock(int(fd), syscall.LOCK_UN) }
