package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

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
