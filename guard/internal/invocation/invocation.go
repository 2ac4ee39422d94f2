// Package invocation describes one run of the guard command: its environment, its working directory
// and its global flags.
//
// The packages behind the subcommands take a [Context] instead of asking package os, and derive the
// state folder, the workspace, the policies and the engine from it. A test can therefore run them in-process.
package invocation

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/hookpath"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// A Context is what guard was started with.
type Context struct {
	// Env is the environment, as NAME=value.
	Env []string
	// Getwd returns the working directory. It is a function because many commands work without one.
	Getwd func() (string, error)
	// Warn shows a message to the user. Any goroutine may call it.
	Warn func(format string, args ...any)

	// PolicyFiles are the absolute paths given with --policy.
	PolicyFiles []string
	// Sandbox is set by --sandbox.
	Sandbox bool
	// Person reports that the command acts for a person. If it is nil, it acts for an agent.
	Person func() bool
}

// Getenv returns a variable of Env, or "".
func (c *Context) Getenv(name string) string { return workspace.Getenv(c.Env, name) }

// Abs returns a clean absolute path. A relative one starts from the working directory.
func (c *Context) Abs(path string) (string, error) {
	if path = system.NativePath(path, c.Getenv); filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	dir, err := c.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot tell the working directory: %w", err)
	}
	return filepath.Join(dir, path), nil
}

// Operand returns the path by which to open a file that the user has named. Messages quote that path,
// so it stays as typed if the working directory is the process's own.
func (c *Context) Operand(name string) string {
	dir, err := c.Getwd()
	if own, _ := os.Getwd(); err != nil || dir == own || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// StateDir returns guard's state folder.
func (c *Context) StateDir() (string, error) { return state.Dir(c.Getenv) }

// Workspace returns the working directory and the workspace around it.
func (c *Context) Workspace() (dir string, ws *workspace.Workspace, err error) {
	if dir, err = c.Abs("."); err != nil {
		return "", nil, err
	}
	return dir, workspace.Open(dir, c.Env), nil
}

// Here is the working directory, with its workspace, the state folder and the policies.
type Here struct {
	*scope.Loader
	Dir string
	// Session is the id of the session that guard was started in. By default that is the project's path.
	Session string
}

// Here describes the working directory. It reads no policy yet.
func (c *Context) Here() (Here, error) {
	dir, ws, err := c.Workspace()
	if err != nil {
		return Here{}, err
	}
	stateDir, err := c.StateDir()
	loader := &scope.Loader{Workspace: ws, StateDir: stateDir, PolicyFiles: c.PolicyFiles, Person: c.Person}
	return Here{loader, dir, cmp.Or(session.FromEnv(c.Getenv), ws.Root)}, err
}

// Policies returns the layers in force in the working directory, without any task policy.
func (h Here) Policies() (rules.Stack, error) {
	opened, err := h.Open(scope.Request{Dirs: []string{h.Dir}})
	return opened.Stack, err
}

// Engine returns an engine that applies PolicyFiles. The context supplies the defaults for Dir and Env.
func (c *Context) Engine(options guard.Options) (engine *guard.Engine, err error) {
	if options.Dir, err = c.Abs(options.Dir); err != nil {
		return nil, err
	}
	if options.Env == nil {
		options.Env = c.Env
	}
	options.PolicyFiles, options.Person = c.PolicyFiles, c.Person
	return guard.New(options)
}

// Site returns the place where guard is registered with agents. A project's settings are shared with
// other people, so they call guard by its bare name if PATH leads to this guard.
func (c *Context) Site(ws *workspace.Workspace, level agents.Scope) (agents.Site, error) {
	site := agents.Site{Home: ws.Home, Project: ws.Root, Getenv: c.Getenv, OnWindows: runtime.GOOS == "windows"}
	if !filepath.IsAbs(site.Home) {
		return site, errors.New("no home folder: set " + system.HomeVariable + " to an absolute path")
	}
	program, onPath, err := hookpath.Find(site.Home)
	if site.Program = program; onPath && level == agents.ProjectScope {
		site.Program = "guard"
	}
	return site, err
}
