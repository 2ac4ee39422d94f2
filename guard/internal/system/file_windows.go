package system

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// patience is how long to wait for a program that has a file open, such as a virus scanner or another guard.
const patience = 2 * time.Second

// patiently repeats an operation while it fails with one of the given errors.
func patiently(operation func() error, passing ...error) error {
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err, passes := operation(), false
		for _, cause := range passing {
			passes = passes || errors.Is(err, cause)
		}
		if !passes || time.Since(start) > patience {
			return err
		}
		time.Sleep(pause)
	}
}

// create opens a handle that lets others rename and remove the file. Those of package os do not.
func create(path string, access, disposition, flags uint32) (*os.File, error) {
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var handle windows.Handle
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		handle, err = windows.CreateFile(name, access, sharing, nil, disposition, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// OpenFile leaves permissions to the folder, whose access list a new file inherits.
func OpenFile(path string, flag int, _ fs.FileMode) (file *os.File, err error) {
	var access uint32
	if flag&os.O_WRONLY == 0 {
		access = windows.FILE_GENERIC_READ
	}
	if flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		access |= windows.FILE_GENERIC_WRITE | windows.FILE_READ_ATTRIBUTES
	}
	if flag&os.O_APPEND != 0 {
		access &^= windows.FILE_WRITE_DATA
	}
	disposition := uint32(windows.OPEN_EXISTING)
	switch flag & (os.O_CREATE | os.O_EXCL) {
	case os.O_CREATE:
		disposition = windows.OPEN_ALWAYS
	case os.O_CREATE | os.O_EXCL:
		disposition = windows.CREATE_NEW
	}
	err = patiently(func() (err error) {
		file, err = create(path, access, disposition, 0)
		return err
	}, windows.ERROR_SHARING_VIOLATION)
	if err == nil && flag&os.O_TRUNC != 0 {
		if err := file.Truncate(0); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, err
}

// OpenNoFollow looks before it opens. Opening the reparse point itself would also bypass the drivers that supply
// the content of deduplicated and cloud files.
func OpenNoFollow(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("it has become a link")}
	}
	return create(path, windows.FILE_GENERIC_READ, windows.OPEN_EXISTING, 0)
}

// CreateUnnamed has Windows delete the file with its last handle.
func CreateUnnamed(dir string) (*os.File, error) {
	return create(filepath.Join(cmp.Or(dir, os.TempDir()), "guard-"+rand.Text()),
		windows.GENERIC_READ|windows.GENERIC_WRITE, windows.CREATE_NEW,
		windows.FILE_ATTRIBUTE_TEMPORARY|windows.FILE_FLAG_DELETE_ON_CLOSE)
}

// Rename goes through an [os.Root] where it can, since only that asks for POSIX semantics. Without them, or if
// the other program has not allowed it, an open file is in the way until it is closed.
func Rename(from, to string) error {
	rename := func() error { return os.Rename(from, to) }
	if dir := filepath.Dir(from); dir == filepath.Dir(to) {
		if folder, err := os.OpenRoot(dir); err == nil {
			defer folder.Close()
			rename = func() error { return folder.Rename(filepath.Base(from), filepath.Base(to)) }
		}
	}
	return patiently(rename, windows.ERROR_SHARING_VIOLATION, windows.ERROR_ACCESS_DENIED)
}

// Replace first clears away what a rename cannot replace: the read-only attribute, and links, which may be folders.
func Replace(folder *os.Root, from, to string) error {
	next, err := folder.Lstat(from)
	if err != nil {
		return err
	}
	old, err := folder.Lstat(to)
	switch {
	case err != nil:
	case (old.Mode()|next.Mode())&fs.ModeSymlink != 0:
		if err := folder.Remove(to); err != nil {
			return err
		}
	case old.Mode()&0o200 == 0:
		if err := Chmod(folder, to, 0o666); err != nil {
			return err
		}
	}
	return patiently(func() error { return folder.Rename(from, to) },
		windows.ERROR_SHARING_VIOLATION, windows.ERROR_ACCESS_DENIED)
}

// Chmod goes by the path, which does not follow a link either. Through a handle, Wine cannot change a read-only file.
func Chmod(folder *os.Root, name string, mode fs.FileMode) error {
	return os.Chmod(filepath.Join(folder.Name(), name), mode)
}

// SyncFile needs a handle that may write.
func SyncFile(path string) error {
	file, err := OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncFolder flushes the folder where the disk allows that. NTFS journals names in any case.
func SyncFolder(dir string) error {
	_ = SyncFile(dir)
	return nil
}

// Map reads the data, since Windows cannot remove a file that is mapped.
func Map(file *os.File, offset, length int64) (data []byte, release func(), err error) {
	data = make([]byte, length)
	_, err = file.ReadAt(data, offset)
	return data, func() {}, err
}

// OpenAttributes opens what is at a path, and not what it links to, only to ask about it. No program can be in the way.
func OpenAttributes(path string) (*os.File, error) {
	return create(path, windows.FILE_READ_ATTRIBUTES, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
}

// Describe takes a file's size for the space that it uses.
func Describe(path string) (Details, error) {
	file, err := OpenAttributes(path)
	if err != nil {
		return Details{}, err
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info); err != nil {
		return Details{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Details{
		ID: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), Links: uint64(info.NumberOfLinks),
		Used: int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
	}, nil
}

// Owner has no numbers to give.
func Owner(fs.FileInfo) (uid, gid int) { return -1, -1 }

// ModesGuardAccess is false: a mode only shows the read-only attribute, which means nothing on a folder.
const ModesGuardAccess = false

// CheckReadable tries it, which also finds a file that another program keeps to itself.
func CheckReadable(path string, _ bool) error {
	file, err := create(path, windows.FILE_GENERIC_READ, windows.OPEN_EXISTING, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// CreatedMode keeps only whether the owner may write.
func CreatedMode(perm fs.FileMode) fs.FileMode {
	if perm&0o200 == 0 {
		return 0o444
	}
	return 0o666
}

// IsDiskFull knows Windows' three codes.
func IsDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}

// IsDiskReadOnly knows Windows' code.
func IsDiskReadOnly(err error) bool { return errors.Is(err, windows.ERROR_WRITE_PROTECT) }

// lockedByte lies far beyond any content, since a lock on Windows also keeps readers and writers out.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

func tryLock(file *os.File, kind LockKind) error {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if kind == Exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, lockedByte())
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrBusy
	}
	return err
}

func unlock(fd uintptr) { _ = windows.UnlockFileEx(windows.Handle(fd), 0, 1, 0, lockedByte()) }
