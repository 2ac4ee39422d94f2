// Package system holds what guard does differently on Unix and on Windows: files and their locks, child
// processes, the terminal, and the user's folders.
//
// Each function has one meaning on all systems, which its Unix version documents. The Windows version says how it
// gets there.
package system

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// Details are what [fs.FileInfo] does not tell of a file.
type Details struct {
	// ID is the same for all names of a file, and differs from that of any other on the disk.
	ID    uint64
	Links uint64
	// Used is the number of bytes that the file takes on the disk.
	Used int64
}

// HasOtherLinks reports whether a file has more names than this one.
func HasOtherLinks(path string) bool {
	details, err := Describe(path)
	return err == nil && details.Links > 1
}

// A LockKind says whether others may hold a lock too.
type LockKind int

// The kinds of lock.
const (
	Shared LockKind = iota
	Exclusive
)

// ErrBusy says that another process holds a lock.
var ErrBusy = errors.New("another guard process is using it")

// Lock locks a file until [Unlock], or until the process ends. It polls while keepWaiting says so, since the
// blocking calls have no time limit, and then fails with [ErrBusy].
func Lock(file *os.File, kind LockKind, keepWaiting func(waited time.Duration) bool) error {
	start := time.Now()
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		err := tryLock(file, kind)
		if err == nil {
			return nil
		}
		if !errors.Is(err, ErrBusy) || !keepWaiting(time.Since(start)) {
			return &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
		time.Sleep(pause)
	}
}

// AtMost returns a limit on waiting, for [Lock].
func AtMost(limit time.Duration) func(waited time.Duration) bool {
	return func(waited time.Duration) bool { return waited < limit }
}

// Unlock releases a file's lock and closes it. Closing alone would not release it at once: on Unix a child that is
// being started shares the file, and Windows takes its time.
func Unlock(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(unlock)
	}
	file.Close()
}
