// Package sandbox has the kernel hold a running command to the policy's path rules.
//
// A [Request] names the policies. A [Plan] is what they mean for the files that exist now: a list of
// writable, read-only and hidden paths. A [Backend] enforces a plan with one system's features; package
// linux is the only one so far. This package is portable, and also does what no kernel can: after the
// command has ended, it renames the protected files that the command created.
package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// A Request is all that decides the limits of one command.
type Request struct {
	// Project is a folder of the project, and Dirs are where the command works. It starts in the first.
	Project string   `json:"project"`
	Dirs    []string `json:"dirs"`
	// Session is empty if the session has no id, and goes by its project.
	Session     string   `json:"session,omitempty"`
	PolicyFiles []string `json:"policy_files,omitempty"`
	// Approved are the effects that a person has granted for this run.
	Approved []rules.Approval `json:"approved,omitempty"`
}

// A Sandbox is a request with its policies loaded.
type Sandbox struct {
	rules.Sandbox
	backend  Backend
	request  Request
	stateDir string
	ws       *workspace.Workspace
	stack    rules.Stack
	facts    rules.Facts
}

// New loads the policies of a request, for a command with the given environment.
// The back end is nil on a system that has none.
func New(backend Backend, request Request, stateDir string, env []string) (*Sandbox, error) {
	if len(request.Dirs) == 0 {
		return nil, errors.New("the request names no working directory")
	}
	ws := workspace.Open(request.Project, env)
	current, err := session.In(stateDir).Read(cmp.Or(request.Session, ws.Root))
	if err != nil {
		return nil, err
	}
	loader := &scope.Loader{Workspace: ws, StateDir: stateDir, PolicyFiles: request.PolicyFiles}
	opened, err := loader.Open(scope.Request{Dirs: request.Dirs, Session: current.ID, Matched: current.Matched})
	if err != nil {
		return nil, err
	}
	// Only one of a repository's work trees is searched for protected files, so only that one is writable.
	repo := ws.RepoOf(workspace.Resolve(request.Dirs[0]))
	if repo != nil && repo.Top != ws.Root && slices.Contains(ws.Worktrees(), repo.Top) {
		opened = opened.InWorkTree(repo.Top)
	}
	return &Sandbox{
		Sandbox: opened.Stack.Sandbox(), backend: backend, request: request, stateDir: stateDir,
		ws: opened.Workspace, stack: opened.Stack, facts: opened.Facts,
	}, nil
}

// Workspace returns the project that the command is confined to.
func (s *Sandbox) Workspace() *workspace.Workspace { return s.ws }

// makeCaches creates the cache folders that a tool could not create for itself, because their parent
// will be read-only. Errors are ignored: a tool that needs the folder will report it.
func (s *Sandbox) makeCaches() {
	// These tools create the parent of their cache too, on first use.
	tools := map[string]string{".npm": "npm", "go/pkg": "go", ".m2/repository": "mvn"}
	for _, dir := range s.ws.Folders(rules.Cache) {
		if exists(dir) {
			continue
		}
		rel, _ := filepath.Rel(s.ws.Home, dir)
		parent := filepath.Dir(dir)
		if rel == ".cache" || parent != s.ws.Home && exists(parent) || tools[rel] != "" && isInstalled(tools[rel]) {
			_ = os.MkdirAll(dir, 0o700)
		}
	}
}

func isInstalled(program string) bool {
	_, err := launch.Find(program)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
