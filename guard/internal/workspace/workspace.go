// Package workspace answers questions about the real machine: where a path lies, and
// whether git could give it back. It changes nothing.
package workspace

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse"
)

// A Workspace is a project and the machine around it. It remembers git's answers,
// so it serves one action, on one goroutine.
type Workspace struct {
	// Root is the project's folder, symlinks resolved: the git work tree, else the starting folder.
	Root string
	// Repo is the repository that holds Root. It is nil without git.
	Repo *Repo
	// Home is the home folder, symlinks resolved. It is empty if HOME is not set.
	Home string
	// IsConfidential backs [Workspace.Confidential].
	IsConfidential func(path string) bool

	environ  []string
	regions  []region
	answers  map[string]answer
	repos    map[string]*Repo // by folder
	surveys  map[*Repo]*survey
	expected []string
	// wanted ends with Abandon.
	wanted  context.Context
	abandon context.CancelFunc
}

var _ shellparse.World = (*Workspace)(nil)

// Open returns the workspace of a session that started in the absolute folder dir.
// It starts no process.
func Open(dir string, environ []string) *Workspace {
	w := &Workspace{
		Root:    Resolve(dir),
		environ: environ,
		answers: map[string]answer{},
		repos:   map[string]*Repo{},
		surveys: map[*Repo]*survey{},
	}
	w.wanted, w.abandon = context.WithCancel(context.Background())
	if home := w.Getenv("HOME"); filepath.IsAbs(home) {
		w.Home = Resolve(home)
	}
	// A repository of dotfiles does not make the whole home folder one project.
	if w.Repo = w.RepoOf(w.Root); w.Repo != nil && !w.tooWide(w.Repo.Top) {
		w.Root = w.Repo.Top
	}
	return w
}

// Abandon kills the git processes that are running, and lets no more start. Any goroutine may call it.
func (w *Workspace) Abandon() { w.abandon() }

func (w *Workspace) tooWide(dir string) bool {
	return dir == "/" || fspath.POSIX.Within(w.Home, dir)
}

// Getenv returns a variable of the environment that the workspace was opened with.
func (w *Workspace) Getenv(name string) string {
	for _, pair := range slices.Backward(w.environ) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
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

// Confidential implements [shellparse.World].
func (w *Workspace) Confidential(path string) bool {
	return w.IsConfidential != nil && w.IsConfidential(path)
}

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

// openRegular looks before it opens, because opening a device or a FIFO can have effects.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Resolve follows the symlinks in as much of an absolute path as exists.
func Resolve(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// A PathSet holds clean absolute paths, each standing for all that lies under it too.
type PathSet map[string]bool

// Covers reports whether path or a folder above it is in the set.
func (s PathSet) Covers(path string) bool {
	for dir := range fspath.POSIX.Upward(path) {
		if s[dir] {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
