package scope

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// world implements [shellparse.World].
type world struct {
	*workspace.Workspace
	facts facts
	stack rules.Stack
	// broken is set if a policy could not be loaded. It might have restricted any file.
	broken bool
}

func (w world) Lstat(path string) (fs.FileInfo, error) { return w.facts.Lstat(path) }

// Project returns the project's root, with symlinks resolved.
func (w world) Project() string { return w.Root }

// Confidential reports whether a policy restricts reading a file.
func (w world) Confidential(path string) bool {
	return w.broken || w.stack.RestrictsRead(w.facts, path)
}

// facts implements [rules.Facts], for a session in which the given rules have matched.
type facts struct {
	*Loader
	matched []string
}

func (f facts) Woken() []string                            { return f.matched }
func (f facts) Place(path string) rules.Place              { return f.Workspace.Place(path) }
func (f facts) Loses(effect shellparse.Effect) bool        { return f.Workspace.Loses(effect) }
func (f facts) Resolve(path string) string                 { return f.resolve(path) }
func (f facts) Lstat(path string) (fs.FileInfo, error)     { return f.lstat(path) }
func (f facts) ReadDir(path string) ([]fs.DirEntry, error) { return f.Workspace.ReadDir(path) }

func (f facts) LayersAbove(path string) ([]rules.Layer, error) {
	return f.repositoryLayers(filepath.Dir(path))
}

func (f facts) Ignored(dir string) bool {
	_, err := f.Workspace.Git(f.Workspace.Root, "check-ignore", "--quiet", "--", dir)
	return err == nil
}

func (f facts) Folders() rules.Folders {
	if f.folders != nil {
		return *f.folders
	}
	ws := f.Workspace
	f.folders = &rules.Folders{Project: ws.Root, Home: ws.Home, State: f.resolve(filepath.Dir(f.StateDir))}
	if config := f.configDir(); config != "" {
		f.folders.Config = f.resolve(config)
	}
	if self, err := os.Executable(); err == nil {
		f.folders.Protected = []string{f.resolve(self)}
	}
	for _, path := range agents.RelocatedSettings(ws.Getenv) {
		f.folders.Protected = append(f.folders.Protected, f.resolve(path))
	}
	return *f.folders
}

// lstat is cached because the analysis and the rules ask about the same few paths many times.
func (l *Loader) lstat(path string) (fs.FileInfo, error) {
	return l.stats.get(path, l.Workspace.Lstat)
}

// resolve is [workspace.Resolve] on top of the caches, so that a folder that paths share is looked up once.
func (l *Loader) resolve(path string) string {
	resolved, _ := l.resolved.get(path, func(path string) (string, error) {
		path = filepath.Clean(path)
		parent := filepath.Dir(path)
		if parent == path {
			return path, nil
		}
		inParent := filepath.Join(l.resolve(parent), filepath.Base(path))
		if info, err := l.lstat(inParent); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return workspace.Resolve(path), nil
		}
		return inParent, nil
	})
	return resolved
}

// configDir returns $XDG_CONFIG_HOME or its default, or "" if there is neither that nor a home folder.
func (l *Loader) configDir() string {
	if dir := l.Workspace.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	if l.Workspace.Home == "" {
		return ""
	}
	return filepath.Join(l.Workspace.Home, ".config")
}
