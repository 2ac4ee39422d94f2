package layers

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// machine holds the answers that all actions of a Finder share.
type machine struct {
	folders  *rules.Folders
	resolved map[string]string
	stats    map[string]stat
}

type stat struct {
	info fs.FileInfo
	err  error
}

// Lstat remembers its answers: the analysis and the rules ask about the same few paths again and again.
func (f *Finder) Lstat(path string) (fs.FileInfo, error) {
	known, ok := f.machine.stats[path]
	if !ok {
		if known.info, known.err = f.Workspace.Lstat(path); f.machine.stats == nil {
			f.machine.stats = map[string]stat{}
		}
		f.machine.stats[path] = known
	}
	return known.info, known.err
}

type facts struct {
	*Finder
	woken []string
}

// Facts answers the rules' questions, for a session in which the given rules have matched.
func (f *Finder) Facts(woken []string) rules.Facts {
	return facts{f, woken}
}

func (f facts) Woken() []string                            { return f.woken }
func (f facts) Place(path string) rules.Place              { return rules.Place(f.Workspace.Place(path)) }
func (f facts) Loses(effect shellparse.Effect) bool        { return f.Workspace.Loses(effect) }
func (f facts) ReadDir(path string) ([]fs.DirEntry, error) { return f.Workspace.ReadDir(path) }

func (f facts) LayersAbove(path string) ([]rules.Layer, error) {
	return f.From(filepath.Dir(path))
}

func (f facts) Ignored(dir string) bool {
	_, err := f.Workspace.Git(f.Workspace.Root, "check-ignore", "--quiet", "--", dir)
	return err == nil
}

func (f facts) Resolve(path string) string {
	known := &f.machine
	if known.resolved == nil {
		known.resolved = map[string]string{}
	}
	resolved, ok := known.resolved[path]
	if !ok {
		resolved = workspace.Resolve(path)
		known.resolved[path] = resolved
	}
	return resolved
}

func (f facts) Folders() rules.Folders {
	known := &f.machine
	if known.folders == nil {
		known.folders = &rules.Folders{Project: f.Workspace.Root, Home: f.Workspace.Home, State: f.Resolve(filepath.Dir(f.StateDir))}
		if config := configDir(f.Workspace); config != "" {
			known.folders.Config = f.Resolve(config)
		}
		if self, err := os.Executable(); err == nil {
			known.folders.Protected = []string{f.Resolve(self)}
		}
		for _, path := range agents.RelocatedSettings(f.Workspace.Getenv) {
			known.folders.Protected = append(known.folders.Protected, f.Resolve(path))
		}
	}
	return *known.folders
}

func configDir(ws *workspace.Workspace) string {
	if dir := ws.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	if ws.Home == "" {
		return ""
	}
	return filepath.Join(ws.Home, ".config")
}
