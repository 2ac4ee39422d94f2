package githooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
)

// backupDir returns the folder for hooks that guard cannot add lines to: symlinks, scripts in other languages
// and disabled hooks. A hook may depend on its own name and find files relative to itself. So the folder is a
// sibling of dir, the hook keeps its name there, and each neighbouring file gets a symlink.
func backupDir(dir string) string { return dir + ".before-guard" }

// wrap moves a hook to the backup folder, and replaces it with script followed by a call of the original.
func wrap(file, script string) error {
	dir, name := filepath.Dir(file), filepath.Base(file)
	backup := backupDir(dir)
	kept := filepath.Join(backup, name)
	if _, err := os.Lstat(kept); err == nil {
		return fmt.Errorf("%s holds an earlier hook: remove it, or move it back", kept)
	}
	neighbours, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(backup, 0o755); err != nil {
		return err
	}
	for _, entry := range neighbours {
		other := entry.Name()
		if strings.HasSuffix(other, ".sample") || slices.Contains(hookNames, strings.TrimSuffix(other, ".legacy")) {
			continue
		}
		err := os.Symlink(neighbourLink(dir, other), filepath.Join(backup, other))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := os.Rename(file, kept); err != nil {
		return err
	}
	if err := state.WriteFile(file, []byte(script+chain(backup, name)), 0o755); err != nil {
		return errors.Join(err, os.Rename(kept, file))
	}
	return nil
}

func neighbourLink(dir, name string) string {
	return filepath.Join("..", filepath.Base(dir), name)
}

// wrappedHook returns the original hook if script, with guard's block removed, is one that wrap wrote.
// Otherwise it returns "".
func wrappedHook(file, script string) string {
	backup, name := backupDir(filepath.Dir(file)), filepath.Base(file)
	// The pre-commit tool renames an existing hook to NAME.legacy, and renames it back when it is uninstalled.
	plain := strings.TrimSuffix(name, ".legacy")
	for _, name := range []string{plain, plain + ".legacy"} {
		if script == ownHeader+chain(backup, name) {
			return filepath.Join(backup, name)
		}
	}
	return ""
}

func unwrap(file, kept string) error {
	if err := os.Rename(kept, file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Remove(file)
}

// removeEmptyBackup removes the backup folder, if it holds only the symlinks that wrap made.
func (f folder) removeEmptyBackup() {
	dir := filepath.Dir(f.scriptFor(PreCommit))
	backup := backupDir(dir)
	entries, err := os.ReadDir(backup)
	if err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		target, _ := os.Readlink(filepath.Join(backup, entry.Name()))
		return target != neighbourLink(dir, entry.Name())
	}) {
		_ = os.RemoveAll(backup) // what is left does no harm
	}
}
