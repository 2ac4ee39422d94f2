// Package state reads and writes the files in guard's state folder. Many guard processes may run at once, so
// files are replaced by an atomic rename and updated under a lock. Only their owner can read them. [Record] adds
// a versioned JSON format on top.
package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	// lockWait is how long to wait for a lock. It is short because some agents run an action if its hook times out.
	lockWait = 5 * time.Second
	// queueWait is the longer limit that applies while the lock's folder keeps changing. That shows that other
	// processes are making progress, as when many of them queue on a slow disk.
	queueWait = 15 * time.Second
)

// Dir returns the state folder, $XDG_STATE_HOME/guard or else ~/.local/state/guard or %LOCALAPPDATA%\guard,
// without making it.
func Dir(getenv func(string) string) (string, error) {
	if base := getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "guard"), nil
	}
	if base := system.StateHome(getenv); filepath.IsAbs(base) {
		return filepath.Join(base, "guard"), nil
	}
	return "", errors.New("no state folder: set " + system.HomeVariable + " or XDG_STATE_HOME to an absolute path")
}

// Key hashes arbitrary strings into a file name.
func Key(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// MkdirAll creates a folder and its parents, accessible only to their owner.
func MkdirAll(dir string) error {
	return os.MkdirAll(dir, 0o700)
}

// Open opens a regular file for reading. Anything else is an error, since reading a FIFO or a device may never end.
func Open(path string) (*os.File, error) {
	file, err := system.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	if _, err := Size(file); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Size returns the size of a regular file, and an error for anything else.
func Size(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file: remove it", file.Name())
	}
	return info.Size(), nil
}

// ReadFile returns the content of a regular file.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// OpenFile opens a file that only its owner can access, creating it and its folder if necessary.
func OpenFile(path string, flag int) (*os.File, error) {
	flag |= os.O_CREATE
	file, err := system.OpenFile(path, flag, 0o600)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return system.OpenFile(path, flag, 0o600)
}

// AppendLine adds a line to a file, which it creates if necessary. It first terminates a previous line that a crash
// or a full disk cut short. The caller keeps other writers out.
func AppendLine(path string, line []byte) error {
	file, err := OpenFile(path, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return err
	}
	size, err := Size(file)
	if err == nil {
		var last [1]byte
		if _, err := file.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
			line = append([]byte{'\n'}, line...)
		}
		_, err = file.Write(line)
	}
	return errors.Join(err, file.Close())
}

// WriteFile atomically replaces path with data, and syncs it to disk. The file's folder must exist.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return replace(path, data, perm, true)
}

func replace(path string, data []byte, perm fs.FileMode, sync bool) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	return Commit(temp, path, sync, func() error {
		_, err := temp.Write(data)
		return errors.Join(err, temp.Chmod(perm))
	})
}

// Commit calls fill to write a temporary file, and then closes the file and renames it to path. If that fails, it
// removes the file. With sync, the content reaches the disk before the name, and both before Commit returns.
func Commit(temp *os.File, path string, sync bool, fill func() error) error {
	err := fill()
	if err == nil && sync {
		err = temp.Sync()
	}
	if err = cmp.Or(err, temp.Close()); err == nil {
		err = system.Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
		return err
	}
	if !sync {
		return nil
	}
	return system.SyncFolder(filepath.Dir(path))
}

// Lock takes an exclusive lock on the file at path, waiting a few seconds at most. The lock is released by
// unlock, or when the process ends.
func Lock(path string) (unlock func(), err error) {
	file, err := OpenFile(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	err = system.Lock(file, system.Exclusive, func(waited time.Duration) bool {
		return waited <= lockWait || waited <= queueWait && changedRecently(filepath.Dir(path))
	})
	if errors.Is(err, system.ErrBusy) {
		err = fmt.Errorf("lock %s: another process has held it for %v", path, time.Since(start).Round(time.Second))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return func() { system.Unlock(file) }, nil
}

func changedRecently(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && time.Since(info.ModTime()) < lockWait
}

// A Record is a JSON file that holds one T and the version of its format.
type Record[T any] struct {
	Path    string
	Version int
	// NoSync makes Update return without waiting for the disk.
	NoSync bool
}

type envelope struct {
	Version int             `json:"version"`
	Data    json.RawMessage `json:"data"`
}

// Read returns the stored value, or the zero T if there is no file. It takes no lock and changes nothing. A
// damaged file, or one of another version, is an error.
//
// Every format is still at version 1. When one changes, Read is the place to convert the older envelope's Data,
// since all access goes through it.
func (r Record[T]) Read() (T, error) {
	var value, zero T
	text, err := ReadFile(r.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return zero, nil
	}
	if err != nil {
		return zero, err
	}
	var stored envelope
	if err = json.Unmarshal(text, &stored); err == nil {
		if stored.Version != r.Version {
			return zero, fmt.Errorf("%s has format version %d, and this guard reads version %d: "+
				"upgrade guard, or remove the file", r.Path, stored.Version, r.Version)
		}
		err = json.Unmarshal(stored.Data, &value)
	}
	if err != nil {
		return zero, fmt.Errorf("%s is damaged (%w): remove the file", r.Path, err)
	}
	return value, nil
}

// Update reads the value, calls change and writes the result, all under a lock on the file's folder. Nothing is
// written if change fails or leaves the value as it was.
func (r Record[T]) Update(change func(*T) error) error {
	unlock, err := r.lock()
	if err != nil {
		return err
	}
	defer unlock()
	value, err := r.Read()
	if err != nil {
		return err
	}
	before, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := change(&value); err != nil {
		return err
	}
	after, err := json.Marshal(value)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return replace(r.Path, fmt.Appendf(nil, "{\"version\":%d,\"data\":%s}\n", r.Version, after), 0o600, !r.NoSync)
}

// Remove deletes the file, even if it is damaged. A missing file is not an error.
func (r Record[T]) Remove() error {
	unlock, err := r.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.Remove(r.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (r Record[T]) lock() (unlock func(), err error) {
	return Lock(filepath.Join(filepath.Dir(r.Path), ".lock"))
}
