// Package scope assembles what an action is judged against: the policies in force, the facts that
// their rules ask for, and the machine as the analysis may see it.
//
// The three belong together, because the policies decide which files the analysis must not quote.
// Everything that judges, confines or reports therefore gets them from [Loader.Open].
//
// The layers are, in order: the machine's policy, the user's, each .progent.toml from the project and
// from the working directory upward, the files given with --policy, and the session's task policies.
// A .progent.toml can loosen other rules only once a person has trusted it, which [Loader.Trust] records.
package scope

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/hookpath"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Loader opens scopes in one project. It reads each policy only once, so it
// serves one action or one batch, on one goroutine.
type Loader struct {
	Workspace *workspace.Workspace
	StateDir  string
	// PolicyFiles are the absolute paths given with --policy.
	PolicyFiles []string
	// Person reports that a person acts. If it is nil, an agent does.
	Person func() bool

	baseLayers  lazy.Map[rules.Stack] // by working directory
	layersAbove lazy.Map[rules.Stack] // by folder
	policies    lazy.Map[*rules.Policy]
	folders     *rules.Folders
	// protectsExtended is set once folders has the files that the project's policies extend.
	protectsExtended bool
}

// A Request says which scope to open.
type Request struct {
	// Dirs are the absolute folders in which the action works. With none, no repository's policy is loaded.
	Dirs []string
	// Session is the id of the session whose task policies apply. With none, no task policy is loaded.
	Session string
	// Matched lists the rules that have matched earlier in the session.
	Matched []string
}

// A Scope is all that the analysis and the rules need to judge an action.
type Scope struct {
	Workspace *workspace.Workspace
	World     shellparse.World
	Facts     rules.Facts
	Stack     rules.Stack

	loader *Loader
}

// Open loads the policies of a request. If one cannot be loaded, the error comes with a scope that has
// no layers, and in which every file is confidential.
func (l *Loader) Open(request Request) (*Scope, error) {
	stack, err := l.stack(request)
	return l.newScope(stack, request.Matched, err != nil), err
}

func (l *Loader) newScope(stack rules.Stack, matched []string, broken bool) *Scope {
	facts := facts{l, matched}
	return &Scope{
		Workspace: l.Workspace,
		World:     world{l.Workspace, facts, stack, broken},
		Facts:     facts,
		Stack:     stack,
		loader:    l,
	}
}

// StackIn returns the scope's layers, followed by any others that apply in the absolute folder dir.
func (s *Scope) StackIn(dir string) (rules.Stack, error) {
	local, err := s.loader.repositoryLayers(s.Facts.Resolve(dir))
	return join(s.Stack, local), err
}

// InWorkTree returns a scope with the same layers, whose project is another work tree of the repository.
func (s *Scope) InWorkTree(top string) *Scope {
	loader := *s.loader
	loader.Workspace, loader.folders = workspace.Open(top, s.Workspace.Environ()), nil
	loader.protectsExtended = false
	return loader.newScope(s.Stack, s.Facts.Woken(), false)
}

// Session returns id or, if that is empty, the id of the session that the environment names. It also
// returns the project that the session started in. Either may be empty.
func Session(stateDir, id string, getenv func(string) string) (sessionID, project string) {
	if id = cmp.Or(id, session.FromEnv(getenv)); id == "" {
		return "", ""
	}
	return id, session.In(stateDir).Project(id)
}

// world implements [shellparse.World].
type world struct {
	*workspace.Workspace
	facts facts
	stack rules.Stack
	// broken is set if a policy could not be loaded. It might have restricted any file.
	broken bool
}

func (w world) Lstat(path string) (fs.FileInfo, error) { return w.facts.Lstat(path) }

// OwnSpeller saves the analysis from probing the same folders again.
func (w world) OwnSpeller() *spelling.Speller { return w.Speller }

// Project returns the project's root, with symlinks resolved.
func (w world) Project() string { return w.Root }

// Withheld returns the test for files that a policy's own rules keep from being shown, or nil.
func (w world) Withheld() func(path string) bool { return w.stack.Withheld(w.facts) }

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
func (f facts) Resolve(path string) string                 { return f.Workspace.Resolve(path) }
func (f facts) Lstat(path string) (fs.FileInfo, error)     { return f.Workspace.CachedLstat(path) }
func (f facts) ReadDir(path string) ([]fs.DirEntry, error) { return f.Workspace.ReadDir(path) }

func (f facts) IsLinkedWorkTree(dir string) bool {
	repo := f.Workspace.RepoOf(dir)
	return repo != nil && repo.GitDir != repo.CommonDir && slices.Contains(f.Workspace.Worktrees()[1:], dir)
}

func (f facts) ProgramFolders() []string { return filepath.SplitList(f.Workspace.Getenv("PATH")) }

func (f facts) LayersAbove(path string) ([]rules.Layer, error) {
	return f.repositoryLayers(filepath.Dir(path))
}

func (f facts) Ignored(dir string) bool {
	_, err := f.Workspace.Git(f.Workspace.Root, "check-ignore", "--quiet", "--", filepath.ToSlash(dir))
	return err == nil
}

func (f facts) Folders() rules.Folders {
	if f.folders != nil {
		return *f.folders
	}
	ws := f.Workspace
	f.folders = &rules.Folders{Project: ws.Root, Home: ws.Home, State: ws.Resolve(filepath.Dir(f.StateDir))}
	if config := ws.ConfigDir(); config != "" {
		f.folders.Config = ws.Resolve(config)
	}
	if self, err := os.Executable(); err == nil {
		f.folders.Protected = []string{ws.Resolve(self)}
	}
	for _, link := range hookpath.Entrances() {
		f.folders.Protected = append(f.folders.Protected, link, filepath.Join(ws.Resolve(filepath.Dir(link)), filepath.Base(link)))
	}
	if runtime.GOOS == "windows" { // elsewhere the built-in rules name these
		f.folders.Protected = append(f.folders.Protected, ws.Resolve(machineFolder()))
		if settings := ws.SettingsHome(); settings != "" {
			f.folders.Protected = append(f.folders.Protected, ws.Resolve(filepath.Join(settings, "guard")))
		}
	}
	for _, path := range agents.RelocatedSettings(ws.Getenv) {
		f.folders.Protected = append(f.folders.Protected, ws.Resolve(path))
	}
	f.folders.Moved = agents.MovedFolders(ws.Getenv)
	for name, dir := range f.folders.Moved {
		f.folders.Moved[name] = ws.Resolve(dir)
	}
	return *f.folders
}
