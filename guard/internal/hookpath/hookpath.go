// Package hookpath finds the path by which hooks call guard, which must outlast an upgrade.
//
// Homebrew and Scoop keep each version in a folder of its own, and a link to the current one, so hooks call the
// link. npm has no such link to the binary: npx, pnpm and nvm move or discard its folder, and an agent may replace
// a project's packages. So `guard install` copies a guard from npm to the home folder, for hooks to call.
package hookpath

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// npmPackage holds the script that starts a binary, and the packages of npmScope hold the binaries.
const npmPackage, npmScope = "progent-guard", "@progent-guard"

// Find returns the path for hooks, and whether the name guard on PATH leads to the same file.
// The path may be that of a [Copy] that is yet to be made.
func Find(home string) (path string, onPath bool, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", false, err
	}
	if kept := copyOf(self, home); kept != "" {
		found, _ := exec.LookPath("guard")
		return kept, sameFile(found, kept), nil
	}
	if found, err := exec.LookPath("guard"); err == nil && sameFile(found, self) {
		return found, true, nil
	}
	return currentLink(self), false, nil
}

// currentLink returns the path that a package manager keeps for the current version of a binary, or else the binary.
func currentLink(binary string) string {
	versions, name := filepath.Dir(filepath.Dir(binary)), filepath.Base(binary)
	links := []string{filepath.Join(versions, "current", name)}     // Scoop
	if prefix, _, found := strings.Cut(binary, "/Cellar/"); found { // Homebrew
		links = append(links, filepath.Join(prefix, "bin", name))
	}
	if i := slices.IndexFunc(links, func(link string) bool { return sameFile(link, binary) }); i >= 0 {
		return links[i]
	}
	return binary
}

// IsSelf reports whether path leads to the running guard.
func IsSelf(path string) bool {
	self, err := os.Executable()
	return err == nil && workspace.Resolve(self) == workspace.Resolve(path)
}

// Entrances returns the other paths by which hooks and people reach guard, and which must be protected as its
// binary is: the link that it was started by, the one on PATH, and the npm package that this may lead to.
func Entrances() (paths []string) {
	self, _ := os.Executable() // without it, no file is the same
	for _, name := range slices.Compact([]string{os.Args[0], "guard"}) {
		path, err := exec.LookPath(name)
		if err != nil || !filepath.IsAbs(path) || path == self {
			continue
		}
		if sameFile(path, self) {
			paths = append(paths, path)
		} else if script, _ := filepath.EvalSymlinks(path); filepath.Base(filepath.Dir(script)) == npmPackage {
			paths = append(paths, path, filepath.Dir(script))
		}
	}
	return paths
}

func sameFile(a, b string) bool {
	one, errA := os.Stat(a)
	other, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(one, other)
}

// Copy returns where this guard's copy belongs, or "" if it needs none. The built-in rules protect that folder.
func Copy(home string) string {
	self, _ := os.Executable() // Find reports the error
	return copyOf(self, home)
}

func copyOf(binary, home string) string {
	if !filepath.IsAbs(home) || !slices.Contains(strings.Split(filepath.ToSlash(binary), "/"), npmScope) {
		return ""
	}
	return filepath.Join(home, ".local", "share", "guard", "bin", filepath.Base(binary))
}

// WriteCopy puts this guard at path. A hook that starts meanwhile gets the whole of the old file or of the new.
func WriteCopy(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return state.WriteFile(path, binary, 0o755)
}

// VersionOf returns the version of the guard at path, or "damaged" if it gives none.
func VersionOf(path string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, _ := exec.CommandContext(ctx, path, "--version").Output()
	if version, ok := strings.CutPrefix(strings.TrimSpace(string(out)), "guard version "); ok {
		return version
	}
	return "damaged"
}

// Differs reports whether there is a file at path with other content than this guard.
func Differs(path string) bool {
	kept, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return false
	}
	self, _ := os.Executable() // what cannot be read differs
	binary, _ := os.ReadFile(self)
	return err != nil || !bytes.Equal(kept, binary)
}
