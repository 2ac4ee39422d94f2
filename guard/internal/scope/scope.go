// Package scope assembles what an action is judged against: the policies in force, the facts that
// their rules ask for, and the machine as the analysis may see it.
//
// The three belong together, because the policies decide which files the analysis must not quote.
// Everything that judges, confines or reports therefore gets them from [Loader.Open].
//
// The layers are, in order: the machine's policy, the user's, each .progent.toml from the project and
// from the working directory upward, the files given with --policy, and the session's task policies.
package scope

import (
	"cmp"
	"io/fs"

	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Loader opens scopes in one project. It reads each policy and looks up each path only once, so it
// serves one action or one batch, on one goroutine.
type Loader struct {
	Workspace *workspace.Workspace
	StateDir  string
	// PolicyFiles are the absolute paths given with --policy.
	PolicyFiles []string

	baseLayers  cache[rules.Stack] // by working directory
	layersAbove cache[rules.Stack] // by folder
	policies    cache[*rules.Policy]
	stats       cache[fs.FileInfo]
	resolved    cache[string]
	folders     *rules.Folders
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

// A cache remembers the results of a lookup by path, errors included. Its zero value is empty.
type cache[T any] map[string]cached[T]

type cached[T any] struct {
	value T
	err   error
}

func (c *cache[T]) get(path string, lookup func(string) (T, error)) (T, error) {
	entry, ok := (*c)[path]
	if !ok {
		if entry.value, entry.err = lookup(path); *c == nil {
			*c = cache[T]{}
		}
		(*c)[path] = entry
	}
	return entry.value, entry.err
}
