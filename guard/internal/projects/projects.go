// Package projects gives each project a folder in guard's state folder, which follows the project if it is renamed.
//
// A folder is named after the project's path, and holds a record of that path and of the identity of the project's
// directory. A project with no folder under its path takes over one that has its identity.
package projects

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	recordName = "project.json"
	lockName   = ".lock"
)

// A Folder holds what guard has saved of one project.
type Folder struct {
	Dir string
	// Root is the project's present path, as far as it is known.
	Root string
}

// A record says whose a folder is. Paths are bytes, since JSON would alter a string that is not UTF-8.
type record struct {
	Root     []byte   `json:"root"`
	Identity identity `json:"identity"`
}

// An identity tells a directory from all others, whatever its path. An inode number alone is soon reused.
// It is zero where the disk keeps no birth time.
type identity struct {
	Inode uint64 `json:"inode"`
	Born  int64  `json:"born"`
}

func newIdentity(inode uint64, born int64) identity {
	if born <= 0 {
		return identity{}
	}
	return identity{inode, born}
}

func recordIn(dir string) state.Record[record] {
	return state.Record[record]{Path: filepath.Join(dir, recordName), Version: 1, NoSync: true}
}

func parentDir(stateDir string) string { return filepath.Join(stateDir, "projects") }

func byPath(stateDir, root string) Folder {
	return Folder{Dir: filepath.Join(parentDir(stateDir), state.Key(root)), Root: root}
}

// Find returns the folder of the project at root, or the one that Make would create. It changes nothing.
func Find(stateDir, root string) (folder Folder, exists bool) {
	folder = byPath(stateDir, root)
	if _, err := os.Lstat(folder.Dir); err == nil {
		return folder, true
	}
	if dir, ok := findRenamed(stateDir, identify(root)); ok {
		return Folder{Dir: dir, Root: root}, true
	}
	return folder, false
}

// findRenamed returns the folder of a directory that is no longer at its recorded path.
func findRenamed(stateDir string, wanted identity) (dir string, ok bool) {
	if wanted == (identity{}) {
		return "", false
	}
	entries, _ := os.ReadDir(parentDir(stateDir))
	for _, entry := range entries {
		dir := filepath.Join(parentDir(stateDir), entry.Name())
		if r, err := recordIn(dir).Read(); err == nil && r.Identity == wanted && identify(string(r.Root)) != wanted {
			return dir, true
		}
	}
	return "", false
}

// Make returns the folder of the project at root. It takes over the one from before a rename, or creates one.
func Make(stateDir, root string) (Folder, error) {
	folder, present := byPath(stateDir, root), identify(root)
	r, err := recordIn(folder.Dir).Read()
	if err == nil && string(r.Root) == root && r.Identity == present {
		return folder, nil
	}
	unlock, lockErr := state.Lock(filepath.Join(parentDir(stateDir), lockName))
	if lockErr != nil {
		return Folder{}, lockErr
	}
	defer unlock()
	if found, _ := Find(stateDir, root); found.Dir != folder.Dir {
		if err := system.Rename(found.Dir, folder.Dir); err != nil {
			return Folder{}, err
		}
	}
	if err != nil {
		// The record says nothing that cannot be found out again.
		_ = recordIn(folder.Dir).Remove()
	}
	return folder, recordIn(folder.Dir).Update(func(r *record) error {
		r.Root, r.Identity = []byte(root), present
		return nil
	})
}

// All returns every project's folder. Root is empty where a folder's record cannot be read.
func All(stateDir string) ([]Folder, error) {
	entries, err := os.ReadDir(parentDir(stateDir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	var folders []Folder
	for _, entry := range entries {
		if entry.IsDir() {
			dir := filepath.Join(parentDir(stateDir), entry.Name())
			r, _ := recordIn(dir).Read()
			folders = append(folders, Folder{Dir: dir, Root: string(r.Root)})
		}
	}
	return folders, err
}

// Prune removes the folders that hold nothing and have not changed since cutoff.
func Prune(stateDir string, cutoff time.Time) {
	folders, _ := All(stateDir)
	for _, folder := range folders {
		unused := true
		_ = filepath.WalkDir(folder.Dir, func(_ string, entry fs.DirEntry, err error) error {
			if unused = err == nil && isLeftover(entry, cutoff); !unused {
				return fs.SkipAll
			}
			return nil
		})
		if unused {
			_ = os.RemoveAll(folder.Dir)
		}
	}
}

func isLeftover(entry fs.DirEntry, cutoff time.Time) bool {
	info, err := entry.Info()
	return err == nil && info.ModTime().Before(cutoff) &&
		(entry.IsDir() || entry.Name() == recordName || entry.Name() == lockName)
}
