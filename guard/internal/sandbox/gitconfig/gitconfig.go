// Package gitconfig lets a confined command change a repository's settings, but none that would run code later.
//
// The real file stays read-only. The command sees a symlink to a [Copy] in its place, which git follows when it
// writes. When the command has ended, [Copy.Keep] carries the harmless changes over. So a command that outlives
// or kills guard loses its changes, and gains nothing.
package gitconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// A Copy stands in for a file of settings.
type Copy struct {
	// File is the real file, and Link a symlink to the copy.
	File, Link string

	path     string
	original []byte
}

// NewCopy copies a file to a path in a temp folder.
func NewCopy(file, path string) (Copy, error) {
	c := Copy{File: file, Link: path + ".link", path: path}
	var err error
	if c.original, err = state.ReadFile(file); err != nil {
		return c, err
	}
	return c, errors.Join(os.WriteFile(path, c.original, 0o600), os.Symlink(path, c.Link))
}

// InUse reports whether a process still sees the copy in place of the file.
func (c Copy) InUse() bool {
	processes, _ := os.ReadDir("/proc")
	return slices.ContainsFunc(processes, func(process fs.DirEntry) bool {
		target, _ := os.Readlink("/proc/" + process.Name() + "/root" + c.File)
		return target == c.path
	})
}

// A Filter decides which changes are kept.
type Filter struct {
	Workspace *workspace.Workspace
	Admitted  Admitted
	// Scratch is a folder in which no confined command can write.
	Scratch string
}

// Keep applies the copy's harmless changes to the real file, and returns the keys of the others.
func (c Copy) Keep(f Filter) (dropped []string, err error) {
	text, err := readPlain(c.path)
	if err != nil || bytes.Equal(text, c.original) {
		return nil, err
	}
	before, err := f.parse(c.original)
	if err != nil {
		return nil, err
	}
	after, err := f.parse(text)
	if err != nil {
		return nil, err
	}
	kept, dropped := f.sort(change{file: c.File, before: before, after: after})
	if len(kept) == 0 {
		return dropped, nil
	}
	return dropped, rewrite(c.File, func(present []byte) ([]byte, error) {
		if len(dropped) == 0 && bytes.Equal(present, c.original) {
			return text, nil
		}
		return f.edit(present, kept, after)
	})
}

// Objections returns the keys that a file which the command has created must not have.
func (f Filter) Objections(file string) ([]string, error) {
	text, err := readPlain(file)
	if err != nil {
		return nil, err
	}
	after, err := f.parse(text)
	_, dropped := f.sort(change{file: file, after: after})
	return dropped, err
}

// readPlain follows no symlink, since the command could aim one at a file that it may not read.
func readPlain(path string) ([]byte, error) {
	if workspace.Resolve(path) != path {
		return nil, fmt.Errorf("%s is behind a symlink", path)
	}
	return state.ReadFile(path)
}

// settings are the values of each key, in order.
type settings map[string][]string

func (f Filter) parse(text []byte) (settings, error) {
	out, err := f.Workspace.GitIn("/").WithInput(bytes.NewReader(text)).Run("config", "--file", "-", "--no-includes", "--list", "-z")
	parsed := settings{}
	for _, record := range workspace.Records(out) {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		parsed[key] = append(parsed[key], value)
	}
	return parsed, err
}

// A change is what a command has done to a file. For a new file, before is nil.
type change struct {
	file          string
	before, after settings
}

// sort divides the keys whose values have changed.
func (f Filter) sort(c change) (kept, dropped []string) {
	all := maps.Clone(c.after)
	maps.Copy(all, c.before)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch {
		case slices.Equal(c.before[key], c.after[key]):
		case f.permits(c, key):
			kept = append(kept, key)
		default:
			dropped = append(dropped, key)
		}
	}
	return kept, dropped
}

// edit has git give some keys of a text their new values.
func (f Filter) edit(text []byte, keys []string, values settings) ([]byte, error) {
	dir, err := os.MkdirTemp(f.Scratch, "config")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file, git := filepath.Join(dir, "config"), f.Workspace.GitIn("/")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}
	const wasNotSet = 5
	for _, key := range keys {
		_, err := git.Run("config", "--file", file, "--unset-all", "--", key)
		if failed, ok := errors.AsType[*workspace.GitError](err); err != nil && (!ok || failed.Code != wasNotSet) {
			return nil, err
		}
		for _, value := range values[key] {
			if _, err := git.Run("config", "--file", file, "--add", "--", key, value); err != nil {
				return nil, err
			}
		}
	}
	return os.ReadFile(file)
}

// rewrite changes a file under git's lock. It writes in place, since replacing the file would free it from the
// mounts of the other confined commands. If that fails, the lock file stays and holds the whole text.
func rewrite(file string, edit func(present []byte) ([]byte, error)) error {
	lock, err := takeLock(file + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	text, err := readPlain(file)
	if err == nil {
		text, err = edit(text)
	}
	if err == nil {
		_, err = lock.Write(text)
	}
	var target *os.File
	if err == nil {
		target, err = os.OpenFile(file, os.O_WRONLY, 0)
	}
	if err != nil {
		return errors.Join(err, os.Remove(lock.Name()))
	}
	_, err = target.Write(text)
	if err = errors.Join(err, target.Truncate(int64(len(text))), target.Close()); err != nil {
		return fmt.Errorf("%w; the whole text is in %s", err, lock.Name())
	}
	return os.Remove(lock.Name())
}

func takeLock(path string) (*os.File, error) {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(10 * time.Millisecond) {
		lock, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) || time.Now().After(deadline) {
			return lock, err
		}
	}
}
