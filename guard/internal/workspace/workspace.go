// Package workspace answers questions about the real machine: which project a folder belongs to, what class of
// location a path is in, and whether git could restore it.
//
// Repositories are found by reading .git directly, and locations by comparing path prefixes
// (place.go). A file's [Status] comes from git's listing of the work tree (listing.go) and, for ignored files,
// from tables of names (names.go). git runs only when an answer needs it, with hooks, filters and other
// configured programs disabled (git.go). Only a [Runner] can change anything.
//
// Paths are compared exactly. [Resolve] spells them as the disk does, and case.go does so with git's output.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/internal/spelling"
)

// A Workspace is a project and the machine around it. It caches git's answers and resolved paths, so use it for
// one action only, and from one goroutine.
type Workspace struct {
	// Root is the project's folder, symlinks resolved: the git work tree, else the starting folder.
	Root string
	// Repo is the repository that holds Root. It is nil without git.
	Repo *Repo
	// Home is the home folder, symlinks resolved. It is empty if HOME is not set.
	Home string
	// Speller knows which names are the same file.
	Speller *spelling.Speller

	environ  []string
	regions  func() []region
	stats    lazy.Map[fs.FileInfo]
	resolved lazy.Map[string]
	answers  map[string]answer // by query
	repos    map[string]*Repo  // by folder
	listings map[*Repo]*listing
	expected []string // paths announced by Expect
	reviving []Repo   // work trees announced by Revive
	// ctx is cancelled by Abandon.
	ctx     context.Context
	abandon context.CancelFunc
}

// Open returns the workspace of a session that started in the absolute folder dir.
// It starts no process.
func Open(dir string, environ []string) *Workspace {
	w := &Workspace{
		environ:  environ,
		answers:  map[string]answer{},
		repos:    map[string]*Repo{},
		listings: map[*Repo]*listing{},
	}
	w.Speller = spelling.New(cachedDisk{w}, fspath.Host())
	w.Root = w.Resolve(dir)
	w.regions = sync.OnceValue(w.findRegions)
	w.ctx, w.abandon = context.WithCancel(context.Background())
	if home := w.Getenv(system.HomeVariable); filepath.IsAbs(home) {
		w.Home = w.Resolve(home)
	}
	// A repository of dotfiles does not make the whole home folder one project.
	if w.Repo = w.RepoOf(w.Root); w.Repo != nil && !w.containsHome(w.Repo.Top) {
		w.Root = w.Repo.Top
	}
	return w
}

// Abandon kills any running git processes and prevents new ones. Any goroutine may call it.
func (w *Workspace) Abandon() { w.abandon() }

// containsHome reports whether dir is the root, the home folder or above it, and so too wide to be a project.
func (w *Workspace) containsHome(dir string) bool {
	return system.Paths().IsRoot(dir) || system.Paths().Within(w.Home, dir)
}

// Getenv returns a variable of the environment that the workspace was opened with.
func (w *Workspace) Getenv(name string) string { return Getenv(w.environ, name) }

// Getenv returns the last value of a variable in a list of NAME=value, or "".
func Getenv(environ []string, name string) string {
	name = system.VariableName(name)
	for _, pair := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(pair, "="); system.VariableName(key) == name {
			return value
		}
	}
	return ""
}

// Environ implements [shellparse.World].
func (w *Workspace) Environ() []string { return w.environ }

// Lstat implements [shellparse.World].
func (w *Workspace) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// Readlink implements [shellparse.World].
func (w *Workspace) Readlink(path string) (string, error) { return os.Readlink(path) }

// ReadDir implements [shellparse.World].
func (w *Workspace) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// ReadFile implements [shellparse.World].
func (w *Workspace) ReadFile(path string, limit int64) ([]byte, error) { return readFile(path, limit) }

func readFile(path string, limit int64) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return data[:limit], fmt.Errorf("%s is larger than %d bytes", path, limit)
	}
	return data, err
}

// openRegular checks the type before opening, because opening a device or a FIFO can have side effects.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return system.OpenFile(path, os.O_RDONLY, 0)
}

// A PathSet is a set of clean absolute paths, each of which covers everything under it.
type PathSet map[string]bool

// Everything is the member of a [PathSet] that covers every path, on any drive.
const Everything = "/"

// Covers reports whether path or a folder above it is in the set.
func (s PathSet) Covers(path string) bool {
	for dir := range system.Paths().Upward(path) {
		if s[dir] {
			return true
		}
	}
	return s[Everything] && filepath.IsAbs(path)
}

// Exists reports whether anything is at path, even a dangling symlink.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A Repo is one work tree of a git repository.
type Repo struct {
	// Top is the work tree's folder.
	Top string
	// GitDir holds this work tree's index and HEAD.
	GitDir string
	// CommonDir holds what all work trees share: objects, refs and configuration.
	CommonDir string
}

// Rel returns git's name for a path, which must be in the work tree.
func (r *Repo) Rel(path string) string {
	rel, _ := system.Paths().Rel(path, r.Top)
	return filepath.ToSlash(rel)
}

// Env returns the variables that make git read pathspecs literally and use exactly this work tree.
func (r *Repo) Env() []string {
	return []string{"GIT_LITERAL_PATHSPECS=1", "GIT_WORK_TREE=" + r.Top}
}

// RepoOf returns the innermost work tree that is or holds dir, or nil. It starts no process.
func (w *Workspace) RepoOf(dir string) *Repo {
	repo, known := w.repos[dir]
	if known {
		return repo
	}
	if repo = w.repoAt(dir); repo == nil && filepath.Dir(dir) != dir {
		repo = w.RepoOf(filepath.Dir(dir))
	}
	w.repos[dir] = repo
	return repo
}

func (w *Workspace) repoAt(top string) *Repo {
	gitDir := filepath.Join(top, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return nil
	}
	if !info.IsDir() {
		gitDir = readPointer(gitDir, "gitdir: ")
	}
	if gitDir == "" || !Exists(filepath.Join(gitDir, "HEAD")) {
		return nil
	}
	repo := &Repo{Top: top, GitDir: w.Resolve(gitDir)}
	if repo.CommonDir = readPointer(filepath.Join(repo.GitDir, "commondir"), ""); repo.CommonDir == "" {
		repo.CommonDir = repo.GitDir
	}
	return repo
}

// readPointer returns the path stored in one of git's one-line files, or "".
func readPointer(file, prefix string) string {
	data, err := readFile(file, 8<<10)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return Resolve(target)
}

// Worktrees returns the project's folder and its repository's other work trees.
func (w *Workspace) Worktrees() []string {
	tops := []string{w.Root}
	if w.Repo == nil || w.Repo.Top != w.Root {
		return tops
	}
	candidates := []string{filepath.Dir(w.Repo.CommonDir)}
	linked, _ := os.ReadDir(filepath.Join(w.Repo.CommonDir, "worktrees")) // most repositories have none
	for _, entry := range linked {
		pointer := filepath.Join(w.Repo.CommonDir, "worktrees", entry.Name(), "gitdir")
		if dotGit := readPointer(pointer, ""); dotGit != "" {
			candidates = append(candidates, filepath.Dir(dotGit))
		}
	}
	for _, top := range candidates {
		if top == w.Root || w.containsHome(top) {
			continue
		}
		// The folder must point back, or a stale or forged entry would widen the project.
		if other := w.repoAt(top); other != nil && other.CommonDir == w.Repo.CommonDir {
			tops = append(tops, top)
		}
	}
	for _, removed := range w.reviving {
		if removed.CommonDir == w.Repo.CommonDir && !w.containsHome(removed.Top) && removed.isVacant() {
			tops = append(tops, removed.Top)
		}
	}
	return tops
}

// Revive announces removed work trees that are about to be restored. Those of the project's repository count as
// the project again, unless something else has taken their place. Call it before asking about any place.
func (w *Workspace) Revive(removed []Repo) { w.reviving = removed }

// isVacant reports whether a removed work tree's folder is missing, empty or partly restored.
func (r *Repo) isVacant() bool {
	entries, err := os.ReadDir(r.Top)
	if Resolve(r.Top) != r.Top || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	return len(entries) == 0 || readPointer(filepath.Join(r.Top, ".git"), "gitdir: ") == r.GitDir
}

// SettingsHome returns the folder that holds guard's own settings for the user. It differs from
// [Workspace.ConfigDir] on Windows, where the default is %APPDATA%.
func (w *Workspace) SettingsHome() string {
	for _, dir := range []string{w.Getenv("XDG_CONFIG_HOME"), system.ConfigHome(w.Home, w.Getenv)} {
		if filepath.IsAbs(dir) {
			return dir
		}
	}
	return ""
}

// ConfigDir returns $XDG_CONFIG_HOME or its default, or "" if there is neither that nor a home folder.
func (w *Workspace) ConfigDir() string {
	if dir := w.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	if w.Home == "" {
		return ""
	}
	return filepath.Join(w.Home, ".config")
}
