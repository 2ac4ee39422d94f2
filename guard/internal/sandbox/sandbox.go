// Package sandbox has the kernel hold a running command to the policy's path rules.
//
// A [Request] names the policies, a [Plan] is what they come to for the files that exist now, and
// [Run] starts a command under that plan: mounts in a namespace of its own make paths read-only or
// hide them, and Landlock keeps it from devices, other processes' files and the mounts themselves.
package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// A Request is all that decides the limits of one command.
type Request struct {
	// Project is a folder of the project, and Dirs are where the command works, the first at its start.
	Project string   `json:"project"`
	Dirs    []string `json:"dirs"`
	// Session is empty where the project is the session.
	Session     string   `json:"session,omitempty"`
	PolicyFiles []string `json:"policy_files,omitempty"`
	// Approved are the effects that a person has granted for this run.
	Approved []rules.Approval `json:"approved,omitempty"`
}

// A Sandbox is a request with its policies loaded.
type Sandbox struct {
	rules.Sandbox
	request  Request
	stateDir string
	ws       *workspace.Workspace
	stack    rules.Stack
	facts    rules.Facts
}

// New loads the policies of a request, for a command with the given environment.
func New(request Request, stateDir string, env []string) (*Sandbox, error) {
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
		Sandbox: opened.Stack.Sandbox(), request: request, stateDir: stateDir,
		ws: opened.Workspace, stack: opened.Stack, facts: opened.Facts,
	}, nil
}

// Workspace returns the project that the command is confined to.
func (s *Sandbox) Workspace() *workspace.Workspace { return s.ws }

// madeOnFirstUse names the programs whose caches have no folder above them until then.
func madeOnFirstUse() map[string]string {
	return map[string]string{".npm": "npm", "go/pkg": "go", ".m2/repository": "mvn"}
}

// makeCaches makes the caches that an installed tool could not make for itself in a read-only folder.
// Where that fails, the tool says so if it needs one.
func (s *Sandbox) makeCaches(installed func(program string) bool) {
	owners := madeOnFirstUse()
	for _, dir := range s.ws.Folders(rules.Cache) {
		if exists(dir) {
			continue
		}
		rel, _ := filepath.Rel(s.ws.Home, dir)
		parent := filepath.Dir(dir)
		if rel == ".cache" || parent != s.ws.Home && exists(parent) || owners[rel] != "" && installed(owners[rel]) {
			_ = os.MkdirAll(dir, 0o700)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
